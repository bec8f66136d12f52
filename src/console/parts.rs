//! Small pieces that many pages show. Each escapes its own text.

use std::fmt::{self, Display};

use askama::Template;
use askama::filters::HtmlSafe;
use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::Value;

use crate::engine::answer::Difference;
use crate::engine::names::EnvName;
use crate::engine::node::FactChange;
use crate::formats::text::one_line;
use crate::formats::wording::{time, words};
use crate::service::{Error, ErrorKind};

const LONGEST_TEXT: usize = 1000;
const MOST_DIFF_LINES: usize = 1000;
const MOST_CHANGES: usize = 50;

/// Someone else's text, cut to a bearable length, in which nothing is invisible or reorders the line.
pub fn tamed(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", one_line(&text[..end])),
        None => one_line(text),
    }
}

pub fn tamed_value(value: &Value) -> String {
    tamed(&value.to_string())
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .collect()
}

/// `12,345`.
#[derive(Debug, Clone, Copy)]
pub struct Number(pub u64);

impl Number {
    /// `1 node`, `12,345 nodes`.
    pub fn of(self, noun: &str) -> String {
        format!("{self} {noun}{}", if self.0 == 1 { "" } else { "s" })
    }
}

impl Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            small @ ..1000 => write!(formatter, "{small}"),
            large => write!(formatter, "{},{:03}", Self(large / 1000), large % 1000),
        }
    }
}

/// An environment, in the colour that it has on every page.
#[derive(Clone, Template)]
#[template(
    ext = "html",
    source = r#"<span class="env {{ colour }}">{{ name }}</span>"#
)]
pub struct Env {
    pub name: String,
    pub colour: String,
}

impl HtmlSafe for Env {}

impl Env {
    pub fn of(name: Option<&EnvName>) -> Self {
        let Some(name) = name.map(EnvName::as_str) else {
            return Self::grey("no environment");
        };
        // The usual names keep apart from each other and from the rest, which share the other colours.
        let colour = match name {
            "production" | "prod" => 0,
            "canary" => 1,
            "staging" | "stage" => 2,
            "development" | "dev" => 3,
            "base" => 4,
            _ => {
                5 + name
                    .bytes()
                    .fold(0_u32, |hash, byte| hash.wrapping_mul(33) ^ u32::from(byte))
                    % 5
            }
        };
        Self {
            name: name.to_owned(),
            colour: format!("c{colour}"),
        }
    }

    pub fn grey(label: impl Display) -> Self {
        Self {
            name: label.to_string(),
            colour: "grey".to_owned(),
        }
    }
}

/// A time as an age, with the exact time behind it.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ stamp }}" title="{{ exact }}">{{ relative }}</time>"#
)]
pub struct When {
    stamp: String,
    pub exact: String,
    relative: String,
}

impl HtmlSafe for When {}

impl When {
    pub fn new(at: DateTime<Utc>, now: DateTime<Utc>) -> Self {
        Self {
            stamp: at.to_rfc3339_opts(SecondsFormat::Secs, true),
            exact: time::exact(at),
            relative: time::relative(at, now),
        }
    }
}

/// A message as a sentence, in which what stood in backticks is code.
#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for piece in pieces %}{% if loop.index0 % 2 == 1 %}<code>{{ piece }}</code>{% else %}{{ piece }}{% endif %}{% endfor %}"
)]
pub struct Sentence {
    pieces: Vec<String>,
}

impl HtmlSafe for Sentence {}

impl Sentence {
    pub fn new(message: &str) -> Self {
        let stop = if message.ends_with(['?', '.']) {
            ""
        } else {
            "."
        };
        let text = if message.starts_with("holdfast") {
            message.to_owned()
        } else {
            capitalised(message)
        };
        Self {
            pieces: format!("{text}{stop}").split('`').map(tamed).collect(),
        }
    }
}

/// An error, with what to do about it.
#[derive(Template)]
#[template(path = "notice.html", config = "src/console/askama.toml")]
pub struct Notice {
    lines: Vec<Sentence>,
    pointer: Option<String>,
    remedy: Option<Sentence>,
}

impl HtmlSafe for Notice {}

impl Notice {
    pub fn of(error: &Error) -> Self {
        let (detail, remedy) = match error.kind {
            ErrorKind::Internal => ("holdfast failed", Some("the server's log has the cause")),
            _ => (error.detail.as_str(), error.remedy.as_deref()),
        };
        Self {
            lines: detail.lines().map(Sentence::new).collect(),
            pointer: error.pointer.clone(),
            remedy: remedy.map(Sentence::new),
        }
    }
}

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
            (class, tamed(&line.replace('\t', "    ")))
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
        let shown = |value: &Value| (!value.is_null()).then(|| tamed_value(value));
        Self {
            what: tamed(&change.path),
            before: shown(&change.old),
            after: shown(&change.new),
        }
    }

    pub fn of_item(change: &Difference) -> Self {
        use crate::engine::answer::ItemKind::{Class, State};
        let shown = |value: &Value| match change.item.kind {
            Class | State => "included".to_owned(),
            _ => tamed_value(value),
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

/// Links through a list that is read by cursor.
#[derive(Template)]
#[template(path = "pager.html", config = "src/console/askama.toml")]
pub struct Pager {
    first: Option<String>,
    next: Option<String>,
}

impl HtmlSafe for Pager {}

impl Pager {
    pub fn new(path: &str, kept: &[(&str, &str)], is_later_page: bool, next: Option<&str>) -> Self {
        let link = |cursor| super::fields::link(path, &[kept, &[("cursor", cursor)]].concat());
        Self {
            first: is_later_page.then(|| link("")),
            next: next.map(link),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped() {
        let shown = [0, 999, 1000, 100_005, 1_020_300].map(|number| Number(number).to_string());
        assert_eq!(shown, ["0", "999", "1,000", "100,005", "1,020,300"]);
    }

    #[test]
    fn a_sentence_marks_code_and_nothing_else() {
        assert_eq!(
            Sentence::new("no <b> in `<i>`").to_string(),
            "No &#60;b&#62; in <code>&#60;i&#62;</code>."
        );
    }
}
