//! What another ENC prints, read as Puppet reads it.
//!
//! Puppet's YAML is Ruby's: unquoted, `yes` is true, `0755` is 493 and `80,443` is 80443.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Number, Value, json};

use super::saved_facts::psych;
use super::tree::{self, Author, Content, Node, Style};
use crate::engine::names::quoted;
use crate::engine::values;

/// The answer in the shape of holdfast's own: `classes` and `parameters` are maps, and `environment` may be absent.
pub fn read(output: &[u8]) -> Result<Value, String> {
    let mut answer = top_level(output, Author::Psych, scalar)?;
    // To Puppet, `false` is as good as nothing.
    let mut take = |key| {
        answer
            .remove(key)
            .filter(|it| *it != false)
            .unwrap_or_default()
    };
    let mut parameters = named(take("parameters"), "`parameters`")?;
    // Puppet overwrites this one with the node's environment.
    parameters.shift_remove("environment");
    let mut shaped = Value::from_iter([
        ("classes", classes(take("classes"))?),
        ("parameters", parameters),
    ]);
    if let Some(name) = environment(take("environment"))? {
        shaped["environment"] = name.into();
    }
    Ok(shaped)
}

pub(super) fn top_level(
    output: &[u8],
    author: Author,
    plain: fn(&str) -> Value,
) -> Result<Map<String, Value>, String> {
    let text = super::text::decode(output).map_err(|_| "its output is not UTF-8 text")?;
    if text.trim().is_empty() {
        return Err("it printed nothing".to_owned());
    }
    let root = tree::first_of_yaml(&text, author).and_then(|root| {
        refuse_infinities(&root)?;
        psych::value(&root, plain)
    });
    match root.map_err(|error| error.to_string())? {
        Value::Object(answer) => Ok(answer),
        _ => Err("its output is not a YAML map".to_owned()),
    }
}

/// An answer cannot hold these, and as text they would be something else.
fn refuse_infinities(node: &Node<'_>) -> Result<(), tree::Error> {
    match &node.content {
        Content::Scalar(text, Style::Plain)
            if [".inf", "+.inf", "-.inf", ".nan"]
                .iter()
                .any(|it| text.eq_ignore_ascii_case(it)) =>
        {
            Err(node.error(format!("`{text}` is not a finite number")))
        }
        Content::Scalar(..) => Ok(()),
        Content::List(items) => items.iter().try_for_each(refuse_infinities),
        Content::Map(entries) => entries.iter().try_for_each(|(_, it)| refuse_infinities(it)),
    }
}

/// A map whose keys are names, and so text.
pub(super) fn named(written: Value, what: &str) -> Result<Map<String, Value>, String> {
    match written {
        Value::Object(mut map) => {
            values::name_keys(&mut map);
            Ok(map)
        }
        Value::Null | Value::Bool(false) => Ok(Map::new()),
        empty if empty == json!([]) || empty == "" => Ok(Map::new()),
        _ => Err(format!("{what} is not a map")),
    }
}

pub(super) fn environment(written: Value) -> Result<Option<String>, String> {
    match written {
        Value::Null => Ok(None),
        Value::String(name) => Ok(Some(name)),
        Value::Number(name) => Ok(Some(name.to_string())),
        _ => Err("`environment` is not a name".to_owned()),
    }
}

/// Puppet finds a class whatever its case, and with or without `::` in front.
pub(super) fn class_name(written: &str) -> String {
    written.trim_start_matches("::").to_lowercase()
}

fn classes(written: Value) -> Result<Map<String, Value>, String> {
    let written: Vec<(String, Value)> = match written {
        Value::Null => Vec::new(),
        Value::String(name) => vec![(name, Value::Null)],
        Value::Object(classes) => classes.into_iter().collect(),
        Value::Array(names) => {
            let names = names
                .iter()
                .map(|it| Some((it.as_str()?.to_owned(), Value::Null)));
            let names = names.collect::<Option<_>>();
            names.ok_or("the list `classes` holds something that is not a name")?
        }
        _ => return Err("`classes` is neither a list nor a map".to_owned()),
    };
    let mut classes = Map::new();
    for (name, given) in written {
        let given = named(given, &format!("what the class {} is given", quoted(&name)))?;
        // Under two spellings, the one with parameters declares the class.
        let known = classes.entry(class_name(&name)).or_insert(json!({}));
        if !given.is_empty() {
            *known = given.into();
        }
    }
    Ok(classes)
}

fn scalar(text: &str) -> Value {
    spelled_number(text).map_or_else(|| psych::unquoted(text), Value::Number)
}

/// The spellings of numbers that Psych reads, but never writes.
pub(super) fn spelled_number(text: &str) -> Option<Number> {
    static FORMS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r"(?x)^[-+]?(?: 0b(?<binary>[01_,]+) | 0x(?<hex>[0-9a-fA-F_,]+) | 0(?<octal>[0-7_,]+)
            | (?<decimal>0|[1-9](?:[,_]?[0-9])*) | (?<clock>[0-9][0-9_]*(?::[0-5]?[0-9]){1,2})(?<fraction>\.[0-9_]*)?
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
        let Some(fraction) = digits("fraction") else {
            return Number::from_i128(seconds?);
        };
        let unit = if clock.matches(':').count() == 1 {
            60.0
        } else {
            1.0
        };
        return Number::from_f64(
            seconds? as f64 + unit * format!("0{fraction}").parse::<f64>().ok()?,
        );
    }
    if let Some(decimal) = digits("decimal").filter(|it| it != "0") {
        return format!("{}{decimal}", if sign < 0 { "-" } else { "" })
            .parse()
            .ok();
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
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::formats::generated;

    #[test]
    fn text_that_ends_the_output_gains_no_line_break() {
        for end in ["", "\n"] {
            let answer = read(format!("parameters:\n  motd: |\n    hi{end}").as_bytes()).unwrap();
            assert_eq!(answer["parameters"]["motd"], format!("hi{end}"));
        }
    }

    #[test]
    fn a_whole_number_tagged_as_a_float_is_one() {
        let answer = read(b"parameters: {ratio: !!float 1, mode: !!float 0755}").unwrap();
        assert_eq!(answer["parameters"]["mode"].as_f64(), Some(493.0));
        assert_eq!(answer["parameters"]["ratio"], json!(1.0));
    }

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
            ("parameters: {a: .inf}", "not a finite number"),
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

    #[test]
    fn generated_scalars_are_read_as_ruby_reads_them() {
        let mut runner = TestRunner::new(generated::seeded(1));
        let scalar = "[-+]?(0[bx]?)?[0-9][0-9_,.:aeE+-]{0,6}[0-9]";
        let texts = (0..3000).map(|_| scalar.new_tree(&mut runner).unwrap().current());
        let texts = Vec::from_iter(texts);
        let script = "input.map { |text| [YAML.safe_load(text)].each(&:to_json) rescue [] }";
        let theirs = generated::ruby(script, &json!(texts));
        for (text, theirs) in texts.iter().zip(theirs.as_array().unwrap()) {
            // Ruby refuses dates, and reads too large a float as infinite, which JSON refuses.
            let Some(theirs) = theirs.get(0) else {
                continue;
            };
            let ours = super::scalar(text);
            let is_same_float =
                theirs.is_f64() && ours.is_f64() && ours.as_f64() == theirs.as_f64();
            assert!(
                ours == *theirs || is_same_float,
                "{text}: {ours}, not {theirs}"
            );
        }
    }

    proptest! {
        #![proptest_config(generated::seeded(128))]

        #[test]
        fn a_scalar_with_a_letter_that_no_number_has_stays_text(text in "[0-9_,.:+-]{0,45}z") {
            prop_assert!(scalar(&text).is_string());
        }
    }
}
