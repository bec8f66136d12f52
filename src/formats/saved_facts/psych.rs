//! YAML as Ruby's Psych writes it.
//!
//! Psych quotes each string that it would itself read as another type, and no others: the string `1e3` is bare.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Number, Value};

use crate::engine::values;
use crate::formats::tree::{self, Content, Node, Style};

/// `plain` reads the scalars that are not quoted. Keys keep their types.
pub(in crate::formats) fn value(
    node: &Node<'_>,
    plain: fn(&str) -> Value,
) -> Result<Value, tree::Error> {
    match &node.content {
        Content::Scalar(text, Style::Plain) => Ok(plain(text)),
        Content::Scalar(text, Style::Binary) => {
            let encoded: String = text.split_ascii_whitespace().collect();
            let bytes = STANDARD
                .decode(encoded)
                .map_err(|_| node.error("a `!binary` value is not base64"))?;
            Ok(String::from_utf8_lossy(&bytes).into())
        }
        Content::Scalar(text, _) => Ok(text.as_ref().into()),
        Content::List(items) => items.iter().map(|item| value(item, plain)).collect(),
        Content::Map(entries) => entries
            .iter()
            .map(|(name, item)| Ok((key(name, plain)?, value(item, plain)?)))
            .collect(),
    }
}

fn key(node: &Node<'_>, plain: fn(&str) -> Value) -> Result<String, tree::Error> {
    Ok(match value(node, plain)? {
        Value::String(text) => text,
        other => values::typed_key(&other.to_string()).unwrap_or_default(),
    })
}

pub(in crate::formats) fn unquoted(text: &str) -> Value {
    let is_any = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_any(&["", "~", "null"]) {
        Value::Null
    } else if is_any(&["true", "yes", "on"]) {
        Value::Bool(true)
    } else if is_any(&["false", "no", "off"]) {
        Value::Bool(false)
    } else if let Some(number) = number(text) {
        Value::Number(number)
    } else {
        // A symbol becomes its name. Times and `.inf`, which JSON lacks, stay as written.
        let symbol = text.strip_prefix(':').filter(|name| !name.is_empty());
        let within = |quote| symbol?.strip_prefix(quote)?.strip_suffix(quote);
        within('"')
            .or(within('\''))
            .or(symbol)
            .unwrap_or(text)
            .into()
    }
}

fn number(text: &str) -> Option<Number> {
    match text.split_once(['e', 'E']) {
        Some((mantissa, exponent))
            if !mantissa.contains('.') || !exponent.starts_with(['+', '-']) =>
        {
            None
        }
        _ => text.parse().ok(),
    }
}
