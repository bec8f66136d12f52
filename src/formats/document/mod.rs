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

/// Text from a web page has no-break spaces, which look right and break the line or the next one.
fn with_hidden_cause(mut error: Error, text: &str) -> Error {
    let is_near = |number| {
        error
            .line
            .is_some_and(|line| line == number || line == number + 1)
    };
    let mut lines = (1_u64..).zip(text.lines());
    if let Some((number, _)) =
        lines.find(|(number, line)| is_near(*number) && line.contains('\u{a0}'))
    {
        error.message +=
            &format!(" (line {number} has a no-break space, which does not count as a space)");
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
