//! The title and the tabs above each of the policy's pages.

use askama::Template;
use askama::filters::HtmlSafe;

use crate::console::fields::link;
use crate::console::parts::Tabs;
use crate::engine::names::PartName;

#[derive(Template)]
#[template(path = "policy_heading.html", config = "src/console/askama.toml")]
pub struct Heading {
    version: i64,
    part: Option<PartName>,
    tabs: Tabs,
}

impl HtmlSafe for Heading {}

impl Heading {
    pub fn new(open: &'static str, version: i64, part: Option<&PartName>) -> Self {
        let of_part = |path| link(path, &[("part", part.map_or("", PartName::as_str))]);
        let all = vec![
            ("Groups", "/console/policy".to_owned()),
            ("Edit", of_part("/console/policy/edit")),
            ("History", of_part("/console/policy/history")),
        ];
        Self {
            version,
            part: part.cloned(),
            tabs: Tabs { all, open },
        }
    }
}
