//! A JSON or YAML document that a person wrote, such as a policy.
//!
//! Unquoted YAML is a number only if JSON would spell it so, and a boolean only if it is `true` or `false`.
//! So `0755`, `yes`, `12:30` and `2026_01` are strings.

pub(crate) mod deferred;
mod deserializer;
#[cfg(test)]
mod tests;

use serde::de::{DeserializeOwned, IgnoredAny};

pub use super::tree::Error;
use super::tree::{self, Author};
use crate::engine::weight;

/// Reads one document. Every error about a value has that value's position.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    parse_within(text, usize::MAX).map(|(document, _)| document)
}

/// Also returns the document's [`weight`]. One that weighs more than `limit` is refused before it takes that memory.
pub(crate) fn parse_within<T: DeserializeOwned>(
    text: &str,
    limit: usize,
) -> Result<(T, usize), Error> {
    read(text.trim_start_matches('\u{feff}'), limit).map_err(|error| with_hidden_cause(error, text))
}

/// A bound on the document's [`weight`], found without parsing it.
pub(crate) fn most_weight(text: &str) -> usize {
    match is_json(text) {
        true => weight::of_text(text),
        false if text.contains('&') => usize::MAX,
        false => text.len().saturating_mul(weight::MAP / 2),
    }
}

/// A no-break space from a web page, or a tab, looks right, and the parser may notice only on another line.
fn with_hidden_cause(mut error: Error, text: &str) -> Error {
    let Some(noticed) = error
        .line
        .filter(|_| !is_json(text) || error.message.contains("JSON"))
    else {
        return error;
    };
    let is_syntax = error.message.starts_with("invalid ");
    let near = (1_u64..)
        .zip(text.lines())
        .filter(|(number, _)| number.abs_diff(noticed) <= 1);
    let mut causes = near.filter_map(|(number, line)| {
        let indent = line.chars().take_while(|c| c.is_whitespace());
        let tab = indent
            .clone()
            .position(|c| c == '\t')
            .filter(|_| error.message.starts_with("invalid YAML"));
        // Within text, a no-break space may be meant.
        let marks = std::iter::once(' ').chain(line.chars()).zip(line.chars());
        let space = marks.clone().position(|(before, c)| {
            c == '\u{a0}' && (is_syntax || number == noticed || matches!(before, ' ' | ':' | '-'))
        });
        match (space, tab) {
            (Some(place), _) if number <= noticed => Some((
                number,
                place,
                "a no-break space, which does not count as a space",
            )),
            (_, Some(place)) if number >= noticed => {
                Some((number, place, "a tab, and YAML is indented with spaces"))
            }
            _ => None,
        }
    });
    if let Some((number, place, cause)) = causes.next() {
        error.message += &format!(" (line {number} has {cause})");
        (error.line, error.column) = (Some(number), Some(place as u64 + 1));
    }
    error
}

fn read<T: DeserializeOwned>(text: &str, limit: usize) -> Result<(T, usize), Error> {
    let (root, weight) = match is_json(text).then(|| weight::of_text(text)) {
        Some(weight) if weight > limit => return Err(tree::too_heavy(limit)),
        Some(weight) => (tree::from_json(text)?, weight),
        None => tree::from_yaml_within(text, Author::Person, limit)?,
    };
    if deserializer::is_null(&root) {
        return Err(Error::new("the document is empty"));
    }
    let document = T::deserialize(&root).map_err(|error| error.at(root.position))?;
    Ok((document, weight))
}

/// Whether the text is meant as JSON. Broken JSON counts, because YAML would read some of it as something else.
pub fn is_json(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    text.starts_with(['{', '['])
        && (text
            .trim_start_matches(['{', '[', ' ', '\t', '\r', '\n'])
            .starts_with('"')
            || serde_json::from_str::<IgnoredAny>(text).is_ok())
}
