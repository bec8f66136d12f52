use proptest::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{is_json, parse};
use crate::formats::generated;

#[derive(Debug, Deserialize, PartialEq)]
#[serde(try_from = "String")]
struct Word(String);

impl TryFrom<String> for Word {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains('/') {
            Err(format!("`{text}` has a slash"))
        } else {
            Ok(Self(text))
        }
    }
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct Group {
    name: Option<Word>,
    percent: f64,
    groups: Vec<Group>,
}

fn refusal(text: &str) -> String {
    parse::<Value>(text).unwrap_err().to_string()
}

#[test]
fn lookalikes_stay_strings() {
    for text in [
        "yes",
        "off",
        "0755",
        "2026_01",
        "12:30",
        "80,443",
        "2026-01-05",
        "::1",
        "0x1f",
        "1.2.3",
    ] {
        assert_eq!(parse(&format!("a: {text}")), Ok(json!({"a": text})));
    }
}

#[test]
fn numbers_keep_their_digits() {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Buffered {
        Any(Value),
    }
    for text in ["123456789012345678901234567890", "1e21", "1.10", "-7"] {
        let expected: Value = serde_json::from_str(text).unwrap();
        assert_eq!(
            parse::<Value>(&format!("a: {text}")).unwrap()["a"],
            expected
        );
        let Buffered::Any(buffered) = parse(&format!("a: {text}")).unwrap();
        assert_eq!(buffered["a"], expected);
    }
}

#[test]
fn the_target_type_guides_unquoted_values() {
    let expected = Group {
        name: Some(Word("2026".into())),
        percent: 0.5,
        groups: vec![],
    };
    assert_eq!(parse("name: 2026\npercent: 0.50\ngroups:\n"), Ok(expected));
}

#[test]
fn errors_point_at_the_value() {
    for (text, expected) in [
        (
            "groups:\n  - percent: 1\n    name: a/b\n",
            "line 3, column 11: `a/b` has a slash",
        ),
        (
            "{\"groups\": [\n {\"name\": \"a/b\"\n}]}",
            "line 2, column 11: `a/b` has a slash",
        ),
        (
            "name: a\ngruops: []",
            "line 2, column 1: unknown field `gruops`; did you mean `groups`?",
        ),
        (
            "groups: [[a]]",
            "line 1, column 10: expected a map, found a list",
        ),
        ("name: \"/\\n\"", "line 1, column 7: `/\\n` has a slash"),
    ] {
        assert_eq!(parse::<Group>(text).unwrap_err().to_string(), expected);
    }
}

#[test]
fn doubtful_documents_are_refused() {
    for (text, expected) in [
        ("a: 1\n'a': 2", "line 2, column 1: duplicate key `a`"),
        (
            r#"{"a": 1, "\u0061": 2}"#,
            "line 1, column 10: duplicate key `a`",
        ),
        ("a: 1\n---\nb: 2", "line 3, column 1: a second document"),
        ("a: -.inf", "not a finite number"),
        ("a: .NaN", "not a finite number"),
        ("a: 1234e567", "out of range"),
        ("a: !secret b", "the tag `!secret`"),
        ("a: \"\\0\"", "NUL"),
        ("a: &a [*a]", "inside the value"),
        ("<<: 1", "merges a map"),
        ("a: [", "invalid YAML"),
        ("a:\u{a0}1\nb: 2", "line 1 has a no-break space"),
        ("{\"a\":\n\u{a0}1}", "line 2 has a no-break space"),
        (r#"{"é": [1 2]}"#, "line 1, column 10: invalid JSON"),
        (r#"{"a": "\ud800"}"#, "line 1, column 7: invalid JSON"),
        ("# nothing\n", "empty"),
        ("---\n", "empty"),
    ] {
        assert!(
            refusal(text).contains(expected),
            "{text}: {}",
            refusal(text)
        );
    }
}

#[test]
fn merge_keys_work() {
    let text = "a: &a {x: 1, y: 1}\nb: {y: 2, <<: [*a, {x: 3, z: 3}], '<<': 4}\n---\n";
    assert_eq!(
        parse::<Value>(text).unwrap()["b"],
        json!({"x": 1, "y": 2, "z": 3, "<<": 4})
    );
}

#[test]
fn bombs_are_refused() {
    let wide: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect();
    assert!(refusal(&format!("a0: &a0 x\n{wide}")).contains("aliases expand"));
    let deep: String = (1..200)
        .map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1))
        .collect();
    assert!(refusal(&format!("a0: &a0 x\n{deep}")).contains("levels deep"));
    assert!(refusal(&("[".repeat(9999) + &"]".repeat(9999))).contains("levels deep"));
    assert!(refusal(&"- ".repeat(9999)).contains("levels deep"));
}

#[test]
fn the_largest_policy_fits() {
    let branch = (0..32).fold(
        json!([]),
        |groups, _| json!([{"name": "g", "groups": groups}]),
    );
    let policy = json!({"groups": vec![branch[0].clone(); 625]});
    for text in [
        policy.to_string(),
        crate::formats::yaml::to_readable(&policy),
    ] {
        assert_eq!(parse::<Group>(&text).unwrap().groups.len(), 625);
    }
}

#[test]
fn flow_style_yaml_is_not_json() {
    assert!(is_json("\u{feff} {\n\"a\": 1,}") && is_json("{}") && is_json("[1]"));
    assert!(!is_json("{a: 1}") && !is_json("\"a\": 1"));
}

proptest! {
    #![proptest_config(generated::seeded(256))]

    #[test]
    fn json_reads_as_serde_json_reads_it(value in generated::value()) {
        let value = json!([value]);
        prop_assert_eq!(parse(&format!("{value:#}")), Ok(value));
    }

    #[test]
    fn any_error_is_one_line(text in r#"([\[\]{}:,"'&*!|>?#\\ \n\ta1é-]|<<|: ){0,24}"#) {
        if let Err(error) = parse::<Value>(&text) {
            prop_assert!(!error.to_string().contains('\n'));
        }
    }
}
