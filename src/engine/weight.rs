//! How much memory JSON takes once it is parsed. A tree of small maps takes 90 times its text, so limits count this.

use serde_json::Value;

/// What a map that is not empty takes, beside its keys and values.
pub(crate) const MAP: usize = 640;
/// What a key or a value takes, beside its text.
pub(crate) const ITEM: usize = 48;

/// The weight of JSON text, found without parsing it.
pub(crate) fn of_text(json: &str) -> usize {
    let (mut weight, mut bytes) = (json.len() + ITEM, json.bytes());
    let mut has_opened_map = false;
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                weight += usize::from(has_opened_map) * (MAP + ITEM);
                while let Some(inner) = bytes.next().filter(|inner| *inner != b'"') {
                    if inner == b'\\' {
                        bytes.next();
                    }
                }
            }
            b',' | b':' | b'[' => weight += ITEM,
            b' ' | b'\n' | b'\r' | b'\t' => continue,
            _ => {}
        }
        has_opened_map = byte == b'{';
    }
    weight
}

pub(crate) fn of(value: &Value) -> usize {
    ITEM + match value {
        Value::String(text) => text.len(),
        Value::Number(number) => number.as_str().len(),
        Value::Array(items) => items.iter().map(of).sum(),
        Value::Object(map) if !map.is_empty() => {
            let entries = map.iter().map(|(key, item)| ITEM + key.len() + of(item));
            MAP + entries.sum::<usize>()
        }
        _ => 0,
    }
}

/// The value, or only its size if its text is longer than `most_bytes`.
pub(crate) fn abridged(value: &Value, most_bytes: usize) -> Value {
    match value.to_string().len() {
        size if size > most_bytes => format!("(a value of {size} bytes)").into(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_weighs_about_as_much_as_its_value_and_never_less() {
        for value in [
            json!([{"a": 0}, {"a": {"b": [1, 2]}}, {}]),
            json!({"text": "{\"not\": [a, map]} \\", "none": null}),
            json!([[], [[]], 1.5]),
        ] {
            for text in [value.to_string(), format!("{value:#}")] {
                let (exact, estimate) = (of(&value), of_text(&text));
                assert!((exact..exact * 2).contains(&estimate), "{text}");
            }
        }
    }
}
