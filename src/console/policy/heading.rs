//! The title and the tabs above each of the policy's pages.

use askama::Template;
use askama::filters::HtmlSafe;

#[derive(Template)]
#[template(path = "policy_heading.html", config = "src/console/askama.toml")]
pub struct Heading {
    pub version: i64,
    /// Each with its address, and whether it is open.
    tabs: [(&'static str, &'static str, bool); 3],
}

impl HtmlSafe for Heading {}

impl Heading {
    pub fn new(open: &str, version: i64) -> Self {
        let tabs = [
            ("Groups", "/console/policy"),
            ("Edit", "/console/policy/edit"),
            ("History", "/console/policy/history"),
        ];
        Self {
            version,
            tabs: tabs.map(|(name, address)| (name, address, name == open)),
        }
    }
}
