//! The name and the tabs above each of a node's pages.

use askama::Template;
use askama::filters::HtmlSafe;

use crate::engine::names::NodeName;
use crate::wire::nodes::NodeSummary;

#[derive(Template)]
#[template(path = "node_heading.html", config = "src/console/askama.toml")]
pub struct Heading {
    pub name: NodeName,
    status: &'static str,
    is_facts: bool,
}

impl HtmlSafe for Heading {}

impl Heading {
    pub fn new(node: &NodeSummary, is_facts: bool) -> Self {
        Self {
            name: node.name.clone(),
            status: node.status.as_str(),
            is_facts,
        }
    }
}
