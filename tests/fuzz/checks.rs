//! What must hold for any input to our own parsers. The fuzzer and `tests/integration/fuzzed.rs` share it.

use chrono::DateTime;
use holdfast::engine::rule::{Operand, Path, Rule, Symbols, Truth, Usage};
use holdfast::formats::{document, enc_output, json, policy, saved_facts, yaml};
use serde_json::{Value, json};

pub type Check = fn(&[u8]);

pub const PARSERS: [(&str, Check); 3] = [("rules", rules), ("yaml", documents), ("json", repair)];

fn rules(input: &[u8]) {
    let (text, now) = (String::from_utf8_lossy(input), DateTime::UNIX_EPOCH);
    for usage in [Usage::Policy, Usage::Search { now }] {
        let mut symbols = Symbols::default();
        let paths = match Rule::parse(&text, usage, &mut symbols) {
            Ok(rule) => {
                assert_consistent(&rule, symbols.paths().len());
                symbols.paths().to_vec()
            }
            Err(error) => {
                assert_eq!(error.pointer.split('\n').count(), 2);
                assert!(!error.message.contains(char::is_control), "{error:?}");
                Path::parse_list(&text, usage).unwrap_or_default()
            }
        };
        for path in paths {
            assert_eq!(Path::parse(&path.to_string(), usage), Ok(path));
        }
    }
}

/// What a rule says without facts must stay true with any.
fn assert_consistent(rule: &Rule, slots: usize) {
    let truth = |operand| rule.evaluate(&vec![operand; slots], &mut |_| {});
    let without_facts = truth(Operand::Unknown);
    let values = [
        json!("8.10"),
        json!(-1.5),
        json!(true),
        json!(["a", 1]),
        json!({"a": null}),
    ];
    for operand in values
        .iter()
        .map(Operand::Present)
        .chain([Operand::Missing])
    {
        assert_ne!(truth(operand), Truth::Unknown);
        assert!([Truth::Unknown, truth(operand)].contains(&without_facts));
    }
}

fn documents(input: &[u8]) {
    let written = document::parse::<Value>(&String::from_utf8_lossy(input)).ok();
    for value in written
        .into_iter()
        .chain(enc_output::read(input))
        .filter(Value::is_object)
    {
        let text = yaml::to_readable(&value);
        assert_eq!(
            document::parse::<Value>(&text).as_ref(),
            Ok(&value),
            "{text}"
        );
    }
    if let Ok(facts) = saved_facts::parse(input) {
        assert_storable(facts.values.get());
    }
    if let Ok(file) = policy::read(input) {
        assert!(policy::read(file.text.as_bytes()).is_ok_and(|again| again.text == file.text));
    }
}

fn repair(input: &[u8]) {
    let Ok(text) = json::repair(input, 100) else {
        return;
    };
    assert!(!text.contains('\0'));
    if serde_json::from_slice::<serde::de::IgnoredAny>(input).is_ok() {
        assert_storable(&text);
    }
}

/// Postgres refuses NUL, half a surrogate pair, and a number with a huge exponent.
fn assert_storable(text: &str) {
    fn is_storable(value: &Value) -> bool {
        match value {
            Value::String(text) => !text.contains('\0'),
            Value::Number(number) => {
                (number.as_str().split_once(['e', 'E'])).is_none_or(|(_, exponent)| {
                    exponent.parse::<i32>().is_ok_and(|it| it.abs() <= 400)
                })
            }
            Value::Array(items) => items.iter().all(is_storable),
            Value::Object(map) => map
                .iter()
                .all(|(key, it)| !key.contains('\0') && is_storable(it)),
            _ => true,
        }
    }
    // serde_json gives such keys a meaning of its own, which the store undoes as it reads.
    let parsed = serde_json::from_str(&text.replace("$serde_json", "_"));
    assert!(parsed.is_ok_and(|value| is_storable(&value)), "{text}");
}
