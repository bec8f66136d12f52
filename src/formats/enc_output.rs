//! What another ENC prints, read as Puppet reads it.
//!
//! Puppet's YAML is Ruby's: unquoted, `yes` is true, `0755` is 493 and `80,443` is 80443.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Number, Value, json};

use super::saved_facts::psych;
use super::tree::{self, Author};
use crate::engine::names::quoted;

/// The answer in the shape of holdfast's own: `classes` and `parameters` are maps, and `environment` may be absent.
pub fn read(output: &[u8]) -> Result<Value, String> {
    let text = super::text::decode(output).map_err(|_| "its output is not UTF-8 text")?;
    if text.trim().is_empty() {
        return Err("it printed nothing".to_owned());
    }
    let root = tree::from_yaml(&text, Author::Psych).and_then(|root| psych::value(&root, scalar));
    let Value::Object(mut answer) = root.map_err(|error| error.to_string())? else {
        return Err("its output is not a YAML map".to_owned());
    };
    let mut take = |key| answer.remove(key).unwrap_or_default();
    let mut parameters = match take("parameters") {
        Value::Null => Map::new(),
        Value::Object(parameters) => parameters,
        _ => return Err("`parameters` is not a map".to_owned()),
    };
    // Puppet overwrites this one with the node's environment.
    parameters.remove("environment");
    let mut shaped = json!({"classes": classes(take("classes"))?, "parameters": parameters});
    match take("environment") {
        Value::Null => {}
        Value::String(name) => shaped["environment"] = name.into(),
        Value::Number(name) => shaped["environment"] = name.to_string().into(),
        _ => return Err("`environment` is not a name".to_owned()),
    }
    Ok(shaped)
}

/// Puppet finds a class whatever its case, and with or without `::` in front.
pub(super) fn class_name(written: &str) -> String {
    written.trim_start_matches("::").to_lowercase()
}

fn classes(written: Value) -> Result<Map<String, Value>, String> {
    let class = |(name, parameters): (String, Value)| match parameters {
        Value::Null => Ok((class_name(&name), json!({}))),
        Value::Object(_) => Ok((class_name(&name), parameters)),
        _ => Err(format!(
            "the parameters of the class {} are not a map",
            quoted(&name)
        )),
    };
    match written {
        Value::Null => Ok(Map::new()),
        Value::String(name) => [(name, Value::Null)].into_iter().map(class).collect(),
        Value::Object(classes) => classes.into_iter().map(class).collect(),
        Value::Array(names) => names
            .into_iter()
            .map(|name| match name {
                Value::String(name) => class((name, Value::Null)),
                _ => Err("the list `classes` holds something that is not a name".to_owned()),
            })
            .collect(),
        _ => Err("`classes` is neither a list nor a map".to_owned()),
    }
}

fn scalar(text: &str) -> Value {
    spelled_number(text).map_or_else(|| psych::unquoted(text), Value::Number)
}

/// The spellings of numbers that Psych reads, but never writes.
fn spelled_number(text: &str) -> Option<Number> {
    static FORMS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r"(?x)^[-+]?(?: 0b(?<binary>[01_,]+) | 0x(?<hex>[0-9a-fA-F_,]+) | 0(?<octal>[0-7_,]+)
            | (?<decimal>0|[1-9](?:[,_]?[0-9])*) | (?<clock>[0-9][0-9_]*(?::[0-5]?[0-9]){1,2})
            | (?<float>(?:[0-9][0-9_,]*)?\.[0-9]*(?:[eE][-+][0-9]+)?) )$",
        )
        .ok()
    });
    let found = FORMS.as_ref()?.captures(text)?;
    let digits = |form| Some(found.name(form)?.as_str().replace(['_', ','], ""));
    let sign: i8 = if text.starts_with('-') { -1 } else { 1 };
    if let Some(float) = digits("float") {
        return Number::from_f64(f64::from(sign) * float.parse::<f64>().ok()?);
    }
    if let Some(clock) = digits("clock") {
        // Psych applies the sign only to the first part of a number such as `-1:30`.
        let mut parts = clock.split(':').zip([3600 * i128::from(sign), 60, 1]);
        let seconds = parts.try_fold(0_i128, |sum, (part, unit)| {
            sum.checked_add(part.parse::<i128>().ok()?.checked_mul(unit)?)
        });
        return Number::from_i128(seconds?);
    }
    let radixes = [("binary", 2), ("octal", 8), ("decimal", 10), ("hex", 16)];
    let mut integers = radixes.into_iter();
    let integer =
        integers.find_map(|(form, radix)| i128::from_str_radix(&digits(form)?, radix).ok());
    Number::from_i128(i128::from(sign) * integer?)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;
    use crate::formats::generated;

    #[test]
    fn every_layout_gives_the_same_answer() {
        let wanted = json!({"environment": "test", "classes": {"ntp": {}}, "parameters": {}});
        for output in [
            "---\nenvironment: test\nclasses:\n  - ntp\n",
            ":environment: test\n:classes:\n  '::NTP':\n:parameters: {environment: x}\nname: web1\n",
            "{\"environment\": \"test\", \"classes\": {\"ntp\": null}, \"parameters\": null}\r\n",
        ] {
            assert_eq!(read(output.as_bytes()).unwrap(), wanted, "{output}");
        }
    }

    #[test]
    fn output_that_is_no_answer_is_refused() {
        for (output, complaint) in [
            ("\n", "printed nothing"),
            ("no such node", "not a YAML map"),
            ("classes: [{a: 1}]", "not a name"),
            ("classes: {a: 1}", "class `a`"),
            ("parameters: [a]", "not a map"),
            ("classes: [a", "invalid YAML"),
        ] {
            assert!(
                read(output.as_bytes()).unwrap_err().contains(complaint),
                "{output}"
            );
        }
    }

    #[test]
    fn unquoted_values_are_read_as_ruby_reads_them() {
        let scalars = "yes Off ~ 0755 089 00 0x1F 0b11 -0 +7 1_000 80,443 1, 12:30 -1:30:05 1:60 1.10 1. .5 -.5 . 1e3 1.0e+3 1.2.3 10.0.0.1";
        let items = scalars.split(' ').map(|text| format!("  - {text}\n"));
        let yaml = format!("parameters:\n  all:\n{}", items.collect::<String>());
        let script = "puts YAML.safe_load(ARGV[0])['parameters']['all'].to_json";
        let ruby = Command::new("ruby")
            .args(["-ryaml", "-rjson", "-e", script, &yaml])
            .output();
        let theirs: Value = serde_json::from_slice(&ruby.unwrap().stdout).unwrap();
        assert_eq!(read(yaml.as_bytes()).unwrap()["parameters"]["all"], theirs);
    }

    proptest! {
        #![proptest_config(generated::seeded(128))]

        #[test]
        fn a_scalar_with_a_letter_that_no_number_has_stays_text(text in "[0-9_,.:+-]{0,45}z") {
            prop_assert!(scalar(&text).is_string());
        }
    }
}
