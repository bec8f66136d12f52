//! A node's record as stored JSON. Fields that a later release has added survive this one's writes.

use serde_json::Value;
use utoipa::PartialSchema;
use utoipa::openapi::{RefOr, Schema};

use crate::engine::node::{Assignment, Node, Pin};
use crate::engine::values;
use crate::store::Result;

pub(crate) fn decode(text: &str) -> Result<Node> {
    // An error in the strict reading has its position in the stored text.
    serde_json::from_str(text).or_else(|error| {
        let lenient = known_parts(text).and_then(|known| serde_json::from_str(&known.to_string()));
        lenient.map_err(|_| error.into())
    })
}

/// Pins and assignments refuse unknown fields, because people write them too.
fn known_parts(text: &str) -> serde_json::Result<Value> {
    let mut record: Value = serde_json::from_str(text)?;
    for (part, known) in [("pin", Pin::schema()), ("assignment", Assignment::schema())] {
        if let (Some(Value::Object(fields)), RefOr::T(Schema::Object(known))) =
            (record.get_mut(part), known)
        {
            fields.retain(|name, _| known.properties.contains_key(name));
        }
    }
    Ok(record)
}

/// `previous` is the stored text, and what was decoded from it.
pub(crate) fn encode(node: &Node, previous: Option<(&str, &Node)>) -> Result<String> {
    let text = serde_json::to_string(node)?;
    let Some((stored, old)) = previous else {
        return Ok(text);
    };
    let known = serde_json::to_string(old)?;
    if known == stored {
        return Ok(text);
    }
    let [stored, known, new] = [stored, &known, &text].map(serde_json::from_str::<Value>);
    let (mut stored, mut new) = (stored?, new?);
    // A pin that replaces another inherits none of its fields.
    if let Some(fields) = stored.as_object_mut().filter(|_| node.pin != old.pin) {
        fields.shift_remove("pin");
    }
    keep_unknown(stored, &known?, &mut new);
    Ok(new.to_string())
}

/// Copies into `new` what `stored` has beyond `known`, unless the part that held it is gone.
fn keep_unknown(stored: Value, known: &Value, new: &mut Value) {
    match (stored, new) {
        (stored, new) if values::same(new, known) => *new = stored,
        (Value::Object(stored), Value::Object(new)) => {
            for (name, value) in stored {
                match (known.get(&name), new.get_mut(&name)) {
                    (Some(known), Some(new)) => keep_unknown(value, known, new),
                    (None, None) => new.extend([(name, value)]),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}
