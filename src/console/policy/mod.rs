//! The policy: its groups, its history, and changing it by way of a plan.

mod change;
mod groups;
mod history;

use askama::Template;
use askama::filters::HtmlSafe;
pub use change::{apply, edit, plan};
pub use groups::groups;
pub use history::history;

/// The title and the tabs above each of the policy's pages.
#[derive(Template)]
#[template(path = "policy_heading.html", config = "src/console/askama.toml")]
struct Heading {
    version: i64,
    /// Each with its address, and whether it is open.
    tabs: [(&'static str, &'static str, bool); 3],
}

impl HtmlSafe for Heading {}

impl Heading {
    fn new(open: &str, version: i64) -> Self {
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
