//! A number that leads to the very things that it counts.

use askama::Template;
use askama::filters::HtmlSafe;

use super::Number;
use crate::console::fields::link;

/// The count of a search, and the address of that search.
#[derive(Clone, Template)]
#[template(
    ext = "html",
    source = r#"<a class="figure{% if count.0 == 0 %} zero{% endif %}" href="{{ href }}" data-count="{{ count.0 }}">{{ count }}</a>"#
)]
pub struct Figure {
    pub count: Number,
    pub href: String,
}

impl HtmlSafe for Figure {}

impl Figure {
    /// `count` must come from running `rule`.
    pub fn of(rule: &str, count: u64) -> Self {
        let href = link("/console/nodes", &[("query", rule), ("count", "1")]);
        Self {
            count: Number(count),
            href,
        }
    }
}
