//! The links between the pages of one section.

use askama::Template;
use askama::filters::HtmlSafe;

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<nav class="tabs" aria-label="Pages of this section">{% for (name, address) in all %}<a href="{{ address }}"{% if *name == open %} aria-current="page"{% endif %}>{{ name }}</a>{% endfor %}</nav>"#
)]
pub struct Tabs {
    pub all: Vec<(&'static str, String)>,
    pub open: &'static str,
}

impl HtmlSafe for Tabs {}
