//! Links through a list that is read by cursor.

use askama::Template;
use askama::filters::HtmlSafe;

use crate::console::fields::link;

#[derive(Template)]
#[template(path = "pager.html", config = "src/console/askama.toml")]
pub struct Pager {
    first: Option<String>,
    next: Option<String>,
}

impl HtmlSafe for Pager {}

impl Pager {
    pub fn new(
        path: &str,
        kept: &[(&str, &str)],
        is_later_page: bool,
        next: Option<String>,
    ) -> Self {
        let from = |cursor: &str| link(path, &[kept, &[("cursor", cursor)]].concat());
        Self {
            first: is_later_page.then(|| from("")),
            next: next.as_deref().map(from),
        }
    }
}
