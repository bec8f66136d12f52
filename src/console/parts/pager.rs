//! Links through a list that is read by cursor.

use askama::Template;
use askama::filters::HtmlSafe;

use crate::console::fields::link;

#[derive(Template)]
#[template(path = "pager.html", config = "src/console/askama.toml")]
pub struct Pager {
    links: Vec<(&'static str, String)>,
    form: Option<&'static str>,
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
        let first = is_later_page.then(|| ("First page", from("")));
        let next = next.map(|cursor| ("Next page", from(&cursor)));
        Self {
            links: first.into_iter().chain(next).collect(),
            form: None,
        }
    }

    /// Has each turn of the page send the form with this id.
    pub fn submitting(self, form: Option<&'static str>) -> Self {
        Self { form, ..self }
    }
}
