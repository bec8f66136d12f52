//! The fleet as Ansible and Prometheus read it.

pub mod ansible;
pub mod prometheus;

use serde_json::Value;

use crate::engine::redact::REDACTED;

/// Both tools take only letters, digits and `_` in a name.
fn word(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The text of a scalar, or of each scalar in a list. Maps and hidden values have none.
fn scalars(value: &Value) -> Vec<String> {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let text = |item: &Value| match item {
        Value::String(text) if text != REDACTED => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(item.to_string()),
        _ => None,
    };
    items.iter().filter_map(text).collect()
}

fn entries(map: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    map.and_then(Value::as_object).into_iter().flatten()
}
