//! What Salt's commands and classifiers print.

pub(crate) mod ext_nodes;
pub(crate) mod grains;
mod nested;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Number, Value};

use super::enc_output::spelled_number;

/// Unquoted YAML as Salt reads it: `yes` is true, but `0755` is 755, and `80,443` and `:a` are text.
fn scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    static FORMS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r"(?x)^(?: (?<zeros>0[0-7_]+) | (?<sign>[-+]?)(?<clock>[0-9][0-9_]*(?::[0-5]?[0-9])+)(?:\.[0-9_]*)?
            | [-+]?(?:0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]* | [1-9][0-9_]* | [0-9][0-9_]*\.[0-9_]*(?:[eE][-+][0-9]+)?)
            | \.[0-9][0-9_]*(?:[eE][-+][0-9]+)? )$",
        )
        .ok()
    });
    let found = FORMS.as_ref()?.captures(text)?;
    let digits = text.replace('_', "");
    if found.name("zeros").is_some() {
        return Number::from_u128(digits.parse().ok()?);
    }
    let Some(clock) = found.name("clock") else {
        return spelled_number(&digits);
    };
    let sum = clock
        .as_str()
        .replace('_', "")
        .split(':')
        .try_fold(0_i128, |sum, part| {
            sum.checked_mul(60)?.checked_add(part.parse().ok()?)
        })?;
    let sign: i8 = if &found["sign"] == "-" { -1 } else { 1 };
    match digits.split_once('.') {
        None if clock.as_str().starts_with('0') => None,
        None => Number::from_i128(i128::from(sign) * sum),
        Some((_, fraction)) => {
            Number::from_f64(f64::from(sign) * format!("{sum}.{fraction}0").parse::<f64>().ok()?)
        }
    }
}
