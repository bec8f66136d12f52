//! How two values compare, given that Facter reports many numbers and booleans as strings.

use std::cmp::Ordering;

use serde_json::{Number, Value};

/// A scalar as a regex sees it.
pub fn scalar_text(value: &Value) -> Option<&str> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(number) => Some(number.as_str()),
        Value::Bool(true) => Some("true"),
        Value::Bool(false) => Some("false"),
        _ => None,
    }
}

/// Whether the values are equal, or nothing if their types do not fit.
pub(super) fn equal(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left == right),
        (Value::Bool(_), _) | (_, Value::Bool(_)) => Some(boolean(left)? == boolean(right)?),
        _ => order(left, right).map(Ordering::is_eq),
    }
}

pub(super) fn order(left: &Value, right: &Value) -> Option<Ordering> {
    if let (Value::String(left), Value::String(right)) = (left, right) {
        return Some(left.cmp(right));
    }
    let (left, right) = (number_text(left)?, number_text(right)?);
    // Serial numbers and byte counts exceed what a float holds exactly.
    match (left.parse::<i128>(), right.parse::<i128>()) {
        (Ok(left), Ok(right)) => Some(left.cmp(&right)),
        _ => left.parse::<f64>().ok()?.partial_cmp(&right.parse().ok()?),
    }
}

fn boolean(value: &Value) -> Option<bool> {
    scalar_text(value)?.parse().ok()
}

fn number_text(value: &Value) -> Option<&str> {
    match value {
        Value::Number(number) => Some(number.as_str()),
        Value::String(text) if is_json_number(text) => Some(text),
        _ => None,
    }
}

fn is_json_number(text: &str) -> bool {
    let is_plain_integer = text.bytes().all(|byte| byte.is_ascii_digit()) && !text.starts_with('0');
    text.ends_with(|c: char| c.is_ascii_digit())
        && (is_plain_integer || text.parse::<Number>().is_ok())
}
