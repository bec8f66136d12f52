//! The service's messages, which are written for a terminal, as a page shows them.

use askama::Template;
use askama::filters::HtmlSafe;
use indexmap::IndexMap;

use super::{Number, printable};
use crate::service::Error;

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .collect()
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
            pieces: format!("{text}{stop}").split('`').map(printable).collect(),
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

/// A refusal of many nodes has a line for each, which names its node first. Lines that differ only there become one.
fn without_repeats(detail: &str) -> Vec<String> {
    let mut kinds = IndexMap::<_, (&str, u64)>::new();
    for line in detail.lines() {
        let mut pieces = line.splitn(3, '`');
        kinds
            .entry((pieces.next(), pieces.nth(1)))
            .or_insert((line, 0))
            .1 += 1;
    }
    let line = |(first, count): (&str, u64)| match count - 1 {
        0 => first.to_owned(),
        more => format!("{first}; likewise for {}", Number(more).of("other")),
    };
    kinds.into_values().map(line).collect()
}

/// Names the page's own way where a remedy names the command line's.
fn for_pages(remedy: &str) -> String {
    const WAYS: [(&str, &str); 6] = [
        ("add `--allow-unknown`", "tick the box below"),
        ("add `--allow-new`", "tick the box below"),
        (
            "replace it with `--replace`",
            "tick the box below to replace it",
        ),
        (
            "name one of them with `--part`",
            "edit one of them from the policy's groups",
        ),
        (
            "`holdfast rollout resume` lets it go on",
            "use one of the controls below",
        ),
        (
            "`holdfast rollout restart` begins it again",
            "use one of the controls below",
        ),
    ];
    (WAYS.iter()).fold(remedy.to_owned(), |text, (flag, way)| {
        text.replace(flag, way)
    })
}

impl Notice {
    pub fn of(error: &Error) -> Self {
        let (detail, remedy) = error.for_caller();
        Self {
            lines: without_repeats(detail)
                .iter()
                .map(|it| Sentence::new(it))
                .collect(),
            pointer: error.pointer.clone(),
            remedy: remedy.map(|it| Sentence::new(&for_pages(it))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_marks_code_and_nothing_else() {
        assert_eq!(
            Sentence::new("no <b> in `<i>`").to_string(),
            "No &#60;b&#62; in <code>&#60;i&#62;</code>."
        );
    }
}
