//! Salt's usual layout for people. It shows no types, so only `True`, `False` and `None` are read as other than text.

use serde_json::Value;

use crate::wire::nodes::classify::MAX_REPORT_DEPTH;

const MAP: &str = "----------";
const NESTED_ITEM: &str = "|_";

/// Splits the lines at each that is indented by exactly `indent`.
fn parts<'a>(
    lines: &'a [&'a str],
    indent: usize,
) -> impl Iterator<Item = (&'a str, &'a [&'a str])> {
    let goes_on = move |line: &str| {
        line.get(indent..)
            .is_none_or(|it| it.is_empty() || it.starts_with(' '))
    };
    let parts = lines.chunk_by(move |_, next| goes_on(next));
    parts.map(move |part| (part[0].get(indent..).unwrap_or_default(), &part[1..]))
}

/// Copying from a terminal pads the lines, so spaces at their ends are dropped.
fn scalar(lines: impl Iterator<Item = impl AsRef<str>>) -> Value {
    let lines = Vec::from_iter(lines.map(|it| it.as_ref().trim_end().to_owned()));
    match lines.join("\n").as_str() {
        "True" => true.into(),
        "False" => false.into(),
        "None" => Value::Null,
        text => text.into(),
    }
}

pub(super) fn value(lines: &[&str], indent: usize, depth: usize) -> Result<Value, String> {
    if depth > MAX_REPORT_DEPTH {
        return Err(format!(
            "the grains are nested more than {MAX_REPORT_DEPTH} levels deep"
        ));
    }
    let from = |line: &&str, indent: usize| line.get(indent..).unwrap_or_default().to_owned();
    let first = lines.first().map(|it| from(it, indent)).unwrap_or_default();
    if first.trim_end() == MAP {
        let entries = parts(&lines[1..], indent).map(|(key, inner)| {
            Ok((
                key.trim_end().strip_suffix(':').unwrap_or(key),
                value(inner, indent + 4, depth + 1)?,
            ))
        });
        return entries.collect();
    }
    if first.trim_end() != NESTED_ITEM && !first.starts_with("- ") {
        return Ok(scalar(lines.iter().map(|it| from(it, indent))));
    }
    let items = parts(lines, indent).map(|(head, rest)| match head.strip_prefix("- ") {
        Some(text) => Ok(scalar(
            std::iter::once(text.to_owned()).chain(rest.iter().map(|it| from(it, indent + 2))),
        )),
        None => value(rest, indent + 2, depth + 1),
    });
    items.collect()
}
