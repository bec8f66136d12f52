//! Seeded, awkward values for the property tests of this folder.

use std::io::{Seek, Write};
use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

/// Strings that some YAML reader takes for something else, separated by `¦`.
const LOOKALIKES: &str = "yes¦No¦on¦y¦~¦null¦true¦0755¦08¦1e3¦1.0e3¦1.10¦12:30¦80,443¦1_000¦0x1f¦0x_¦2026_01¦\
    2026-01-05¦2024-01-02 03:04:05¦::1¦:sym¦.inf¦.nan¦<<¦=¦¦ ¦- a¦a: b¦a:¦a #b¦---¦...¦? a¦*a¦&a¦!a¦%a¦|¦>¦\
    a\u{85}b¦a\u{2028} b¦\u{7f}¦\u{feff}a¦\u{fffe}¦😀¦a\tb¦a\n\nb\n¦\\/¦it's \"so\"";

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(8144),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn string() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => prop::sample::select(LOOKALIKES.split('¦').collect::<Vec<_>>()).prop_map(String::from),
        6 => "[ -~]{0,8}",
        6 => prop::collection::vec(any::<char>().prop_filter("NUL", |c| *c != '\0'), 0..6).prop_map(String::from_iter),
        1 => "[k😀\u{1}]".prop_map(|text| text.repeat(1100)),
    ]
}

pub fn value() -> impl Strategy<Value = Value> {
    let number = r"-?[1-9][0-9]{0,30}|-?[0-9](\.[0-9]{1,5})?([eE][-+]?[0-9]{1,2})?";
    let scalar = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::Bool),
        3 => number.prop_map(|text| Value::Number(text.parse().unwrap())),
        6 => string().prop_map(Value::String),
    ];
    scalar.prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::Array),
            prop::collection::vec((string(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

/// A batch of maps, for tests that start one Ruby process for all their cases.
pub fn maps(count: u32) -> Vec<Value> {
    let mut runner = TestRunner::new(seeded(count));
    let strategy = value();
    let random = (0..count)
        .map(|_| Value::from_iter([("v", strategy.new_tree(&mut runner).unwrap().current())]));
    let fixed = LOOKALIKES
        .split('¦')
        .map(|text| serde_json::json!({ text: {text: text}, "list": [text] }));
    random.chain(fixed).collect()
}

/// Evaluates a Ruby expression over `input`, and returns its result.
pub fn ruby(expression: &str, input: &Value) -> Value {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.to_string().as_bytes()).unwrap();
    stdin.rewind().unwrap();
    let script = format!("input = JSON.parse($stdin.read); puts JSON.generate(({expression}))");
    let output = Command::new("ruby")
        .args(["-Eutf-8", "-ryaml", "-rjson", "-e", &script])
        .stdin(stdin)
        .output()
        .expect("these tests need `ruby`");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}
