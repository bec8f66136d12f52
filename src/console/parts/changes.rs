//! What changed: the lines of a document, or values side by side.

use askama::Template;
use askama::filters::HtmlSafe;
use serde_json::Value;

use super::{printable, printable_value};
use crate::engine::answer::Difference;
use crate::engine::cause::FactChange;
use crate::wording::words;

const MOST_DIFF_LINES: usize = 1000;
const MOST_CHANGES: usize = 50;

#[derive(Template)]
#[template(path = "diff.html", config = "src/console/askama.toml")]
pub struct Diff {
    /// Each with its class.
    lines: Vec<(&'static str, String)>,
    left_out: usize,
}

impl HtmlSafe for Diff {}

impl Diff {
    pub fn of(unified: &str) -> Self {
        let heading_lines = if unified.starts_with("--- ") { 2 } else { 0 };
        let mut all = unified.lines().skip(heading_lines);
        let classed = |line: &str| {
            let class = match line.chars().next() {
                Some('+') => "added",
                Some('-') => "removed",
                Some('@' | '\\') => "hunk",
                _ => "same",
            };
            (class, printable(&line.replace('\t', "    ")))
        };
        Self {
            lines: all.by_ref().take(MOST_DIFF_LINES).map(classed).collect(),
            left_out: all.count(),
        }
    }
}

pub struct Change {
    pub what: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    pub fn of_fact(change: &FactChange) -> Self {
        let shown = |value: &Value| (!value.is_null()).then(|| printable_value(value));
        Self {
            what: printable(&change.path),
            before: shown(&change.old),
            after: shown(&change.new),
        }
    }

    pub fn of_item(change: &Difference) -> Self {
        let shown = |value: &Value| match change.item.has_value() {
            false => "included".to_owned(),
            true => printable_value(value),
        };
        Self {
            what: words::item(&change.item),
            before: change.old.as_ref().map(shown),
            after: change.new.as_ref().map(shown),
        }
    }
}

/// Values before and after, side by side.
#[derive(Template)]
#[template(path = "changes.html", config = "src/console/askama.toml")]
pub struct Changes {
    pub rows: Vec<Change>,
    left_out: usize,
}

impl HtmlSafe for Changes {}

impl FromIterator<Change> for Changes {
    fn from_iter<I: IntoIterator<Item = Change>>(changes: I) -> Self {
        let mut all = changes.into_iter();
        Self {
            rows: all.by_ref().take(MOST_CHANGES).collect(),
            left_out: all.count(),
        }
    }
}
