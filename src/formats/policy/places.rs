//! Finds the line of a policy's file that a fault is on.

use crate::engine::policy::{Fault, PolicyError};
use crate::formats::document;
use crate::formats::tree::{self, Author};

/// The line of a key, in the group that `trail` leads to or else at the top.
pub(super) fn line_of(
    text: &str,
    trail: &[usize],
    key: &str,
    line_in_value: Option<usize>,
) -> Option<usize> {
    let text = text.trim_start_matches('\u{feff}');
    let root = match document::is_json(text) {
        true => tree::from_json(text),
        false => tree::from_yaml(text, Author::Person),
    };
    let root = root.ok()?;
    let map = (trail.iter()).try_fold(&root, |at, index| {
        at.entry("groups")?.1.one_or_many().get(*index)
    })?;
    let (key, value) = map.entry(key)?;
    // Only in a literal block is each line of the value a line of the file.
    let first_line = value
        .text()
        .and_then(|it| it.lines().next())
        .unwrap_or_default();
    let is_literal = (text.lines().nth(value.line().saturating_sub(1)))
        .is_some_and(|it| it.trim() == first_line.trim());
    Some(match line_in_value {
        Some(line) if is_literal => value.line() + line - 1,
        _ => key.line(),
    })
}

/// The fault's error, with its line in front.
pub(super) fn located(text: &str, fault: Fault) -> PolicyError {
    let line = line_of(text, &fault.trail, fault.key, fault.line_in_rule);
    let mut error = fault.into_error();
    if let Some(line) = line {
        error.place.insert_str(0, &format!("line {line}: "));
    }
    error
}
