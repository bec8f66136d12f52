//! Joins a visitor's edit of a text with the one that someone else saved meanwhile.

use similar::TextMerge;

use super::parts::printable;
use crate::service::{Error, Result};
use crate::wording::text::one_line;

/// Merging takes some 100 bytes a line.
const MOST_LINES: usize = 300_000;

pub enum Merged {
    /// Where the edits collide, it has both, between marks that say whose they are.
    Text(String),
    Impossible,
}

/// `author` names the other edit, as in `version 5, by alice`.
pub fn merge(base: &str, yours: &str, theirs: &str, author: &str) -> Merged {
    if [base, yours, theirs]
        .iter()
        .map(|it| it.lines().count())
        .sum::<usize>()
        > MOST_LINES
    {
        return Merged::Impossible;
    }
    // Otherwise adding a line to the end would also count as changing the last one.
    let [base, yours, theirs] =
        [base, yours, theirs].map(|it| String::from_iter(it.lines().flat_map(|line| [line, "\n"])));
    let mut merge = TextMerge::from_lines(&base, &yours, &theirs);
    Merged::Text(merge.labels("", "yours", &one_line(author)).to_string())
}

pub fn require_settled(text: &str) -> Result<()> {
    let is_mark = |line: &str| line.starts_with("<<<<<<< yours") || line.starts_with(">>>>>>> ");
    match text.lines().position(is_mark) {
        Some(index) => Err(
            Error::conflict(format!("line {}: two edits collide here", index + 1))
                .remedy("keep what should stay of each, and delete the lines of `<`, `=` and `>`"),
        ),
        None => Ok(()),
    }
}

/// A text area has no line numbers, so this points at the line that an error names, and those around it.
pub fn with_excerpt(text: &str, error: Error) -> Error {
    let excerpt = || {
        let mut digits = error
            .detail
            .split_once("line ")?
            .1
            .split(|it: char| !it.is_ascii_digit());
        let named: usize = digits.next()?.parse().ok()?;
        let collision = text.lines().skip(named.checked_sub(1)?).take(40);
        let collision = collision
            .clone()
            .next()
            .filter(|it| it.starts_with("<<<<<<< "))
            .and(collision.clone().position(|it| it.starts_with(">>>>>>> ")));
        let lines = (1..=named + collision.unwrap_or(0))
            .zip(text.lines())
            .skip(named.saturating_sub(3));
        let shown = Vec::from_iter(
            lines.map(|(number, line)| format!("{number:>4} | {}", printable(line))),
        );
        (!shown.is_empty()).then(|| shown.join("\n"))
    };
    Error {
        pointer: error.pointer.clone().or_else(excerpt),
        ..error
    }
}
