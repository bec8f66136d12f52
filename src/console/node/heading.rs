//! The name and the tabs above each of a node's pages.

use askama::Template;
use askama::filters::HtmlSafe;

use crate::console::parts::Tabs;
use crate::engine::names::NodeName;
use crate::wire::nodes::NodeSummary;

#[derive(Template)]
#[template(path = "node_heading.html", config = "src/console/askama.toml")]
pub struct Heading {
    pub name: NodeName,
    status: &'static str,
    tabs: Tabs,
}

impl HtmlSafe for Heading {}

impl Heading {
    pub fn new(node: &NodeSummary, open: &'static str) -> Self {
        let name = &node.name;
        let all = vec![
            ("Classification", format!("/console/nodes/{name}")),
            ("Facts", format!("/console/nodes/{name}/facts")),
            ("Assignment", format!("/console/nodes/{name}/assignment")),
            ("Events", format!("/console/audit?node={name}")),
        ];
        Self {
            name: name.clone(),
            status: node.status.as_str(),
            tabs: Tabs { all, open },
        }
    }
}
