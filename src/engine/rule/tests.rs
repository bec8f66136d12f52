use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

fn holds(rule: &str, facts: &Value) -> bool {
    let mut symbols = Symbols::default();
    let parsed = Rule::parse(rule, Usage::Policy, &mut symbols)
        .unwrap_or_else(|error| panic!("{rule}: {error}"));
    let operands: Vec<Operand<'_>> = symbols
        .paths()
        .iter()
        .map(|path| path.follow(facts).into())
        .collect();
    parsed.matches(&operands)
}

fn error(rule: &str) -> RuleError {
    Rule::parse(rule, Usage::Policy, &mut Symbols::default()).unwrap_err()
}

fn facts() -> Value {
    let text = r#"{"major": "12", "count": 8, "load": 1.5, "virtual": "true", "on": true, "none": null, "os": "Debian",
        "padded": "012", "spaced": " 12", "serial": 123456789012345678901234567890, "list": ["a", 2, {"k": "v"}],
        "odd key": {"a.b": 1}, "with-dash": "x", "path": "C:\\x"}"#;
    serde_json::from_str(text).unwrap()
}

#[test]
fn comparisons_that_hold() {
    for rule in [
        "facts.major = 12",
        "facts.major >= 9",
        "facts.major < \"9\"",
        "facts.count = '8'",
        "facts.count = 8.0",
        "facts.load > 1",
        "facts.load < 2e0",
        "facts.virtual = true",
        "facts.on = \"true\"",
        "facts.on != false",
        "facts.os != 'RedHat'",
        "facts.os ~ 'ebi'",
        "facts.os !~ '^ebi'",
        "facts.count ~ '^8$'",
        "facts.on ~ 'true'",
        "facts.major in [11, 12]",
        "facts.list contains 'a'",
        "facts.list contains '2'",
        "facts.os contains 'ebi'",
        "facts.list[2].k = 'v'",
        "facts.\"odd key\".'a.b' = 1",
        "facts.with-dash = 'x'",
        "facts.none is null",
        "facts.absent.deeper is null",
        "facts.list is not null",
        "not facts.absent = 1",
        "facts.serial > 123456789012345678901234567889",
        r#"facts.path = 'C:\x' and facts.path = "C:\\x" and facts.os = "\u0044ebian""#,
        "facts.count = 1 and facts.count = 2 or facts.count = 8",
        "NOT(facts.count=1)AND facts.count>-1",
    ] {
        assert!(holds(rule, &facts()), "{rule}");
    }
}

#[test]
fn mismatched_and_missing_values_make_any_comparison_false() {
    for rule in [
        "facts.absent != 1",
        "facts.none != 1",
        "facts.absent !~ 'x'",
        "facts.os != 12",
        "facts.os != true",
        "facts.on = 1",
        "facts.on > false",
        "facts.list != 'a'",
        "facts.list ~ 'a'",
        "facts.list !~ 'z'",
        "facts.padded = 12",
        "facts.spaced = 12",
        "facts.major = '12.0'",
        "facts.os = 'debian'",
        "facts.absent in [1]",
        "facts.count in []",
        "facts.count contains 8",
        "facts.list.0 = 'a'",
        "facts.list[9] is not null",
        "facts.serial = 123456789012345678901234567891",
        "facts.count = 1 and (facts.count = 2 or facts.count = 8)",
    ] {
        assert!(!holds(rule, &facts()), "{rule}");
    }
}

#[test]
fn errors_point_at_the_spot() {
    for (rule, column, words) in [
        ("facts.os == 'x'", 10, "did you mean `=`"),
        ("facts.os = Debian", 12, "text needs quotes"),
        ("fact.os = 'x'", 1, "did you mean `facts`"),
        ("kernel = 'x'", 1, "did you mean `facts.kernel`"),
        ("name = 'é' and", 15, "found the end of the rule"),
        ("name ~ '('", 8, "unclosed group"),
        (r#"name ~ "\d""#, 8, "single quotes"),
        ("name = 'x", 8, "no closing quote"),
        ("(name = 'x'", 12, "`)`"),
        ("name = null", 8, "is null"),
        ("environment = 'x'", 1, "only a search"),
        ("facts = 1", 1, "needs a key"),
        ("name ~ '(a{1000}){1000}'", 8, "limit"),
        ("", 1, "expected a path"),
    ] {
        let error = error(rule);
        assert_eq!(error.column, column, "{rule}: {error}");
        assert!(error.message.contains(words), "{rule}: {error}");
    }
    let error = error("name = 'a' or\n  name 'b'");
    assert_eq!(
        (error.line, error.pointer.as_str()),
        (2, "  name 'b'\n       ^")
    );
}

#[test]
fn a_search_for_a_word_that_no_node_can_have_is_refused() {
    let usage = Usage::Search {
        now: DateTime::UNIX_EPOCH,
    };
    let parse = |rule| Rule::parse(rule, usage, &mut Symbols::default());
    for (rule, words) in [
        (
            "status = 'silnet'",
            "`status` is never `silnet`; use one of `expected`, `active`, `silent`, `destroyed`",
        ),
        ("source != 'held'", "`hold`"),
        ("source in ['pin', 1]", "never `1`"),
        ("warning contains 'nope'", "`no_facts`"),
    ] {
        let error = parse(rule).unwrap_err();
        assert!(error.message.contains(words), "{rule}: {error}");
    }
    assert!(parse("warning = 'held' or status contains 'act' or group = 'any'").is_ok());
}

#[test]
fn limits_are_named_and_long_chains_need_no_stack() {
    let nested = |depth| format!("{}facts.count = 8{}", "(".repeat(depth), ")".repeat(depth));
    assert!(holds(&nested(64), &facts()));
    assert!(error(&nested(65)).message.contains("64 levels"));
    assert!(error(&"not ".repeat(100_000)).message.contains("64 levels"));
    assert!(
        error(&" ".repeat(MAX_RULE_BYTES + 1))
            .message
            .contains("1 MiB")
    );
    assert!(holds(
        &format!("{}facts.count = 8", "facts.count = 1 or ".repeat(50_000)),
        &facts()
    ));
}

#[test]
fn times_are_read_as_people_write_them() {
    let now = "2026-03-10T12:00:00Z".parse().unwrap();
    for (text, expected) in [
        ("2d", "2026-03-08T12:00:00+00:00"),
        ("90 min ago", "2026-03-10T10:30:00+00:00"),
        ("2026-01-05", "2026-01-05T00:00:00+00:00"),
        ("2026-01-05 10:30", "2026-01-05T10:30:00+00:00"),
        ("2026-01-05T10:30:00+02:00", "2026-01-05T08:30:00+00:00"),
    ] {
        assert_eq!(parse_time(text, now).unwrap().to_rfc3339(), expected);
    }
    assert!(parse_time("01/02/2026", now).is_err());
    assert!(parse_time("99999years", now).is_err());
}

/// A rule over three facts, with its result for each of their eight combinations.
fn formula() -> impl Strategy<Value = (String, u8)> {
    let leaf = prop::sample::select(vec![
        ("facts.a = 1", 0xAA),
        ("facts.b = 1", 0xCC),
        ("facts.c = 1", 0xF0),
    ]);
    leaf.prop_map(|(text, table)| (text.to_owned(), table))
        .prop_recursive(5, 32, 2, |inner| {
            prop_oneof![
                inner
                    .clone()
                    .prop_map(|(text, table)| (format!("not {text}"), !table)),
                (inner.clone(), inner.clone())
                    .prop_map(|(l, r)| (format!("({} and {})", l.0, r.0), l.1 & r.1)),
                (inner.clone(), inner.clone(), inner).prop_map(|(l, m, r)| (
                    format!("({} or {} and {})", l.0, m.0, r.0),
                    l.1 | (m.1 & r.1)
                )),
            ]
        })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8144), failure_persistence: None, ..Config::default() })]

    #[test]
    fn logic_agrees_with_a_truth_table((rule, table) in formula()) {
        for row in 0..8 {
            let facts = json!({"a": row & 1, "b": row >> 1 & 1, "c": row >> 2 & 1});
            prop_assert_eq!(holds(&rule, &facts), table >> row & 1 == 1);
        }
    }

    #[test]
    fn a_result_that_is_certain_without_facts_holds_with_any((rule, table) in formula()) {
        let mut symbols = Symbols::default();
        let parsed = Rule::parse(&rule, Usage::Policy, &mut symbols).unwrap();
        let one = json!(1);
        let operand = |path: &Path| if path.to_string() == "facts.a" { Operand::Present(&one) } else { Operand::Unknown };
        let operands: Vec<_> = symbols.paths().iter().map(operand).collect();
        match parsed.evaluate(&operands, &mut |_| {}) {
            Truth::True => prop_assert_eq!(table & 0xAA, 0xAA),
            Truth::False => prop_assert_eq!(table & 0xAA, 0),
            Truth::Unknown => prop_assert!(rule.contains("facts.b") || rule.contains("facts.c")),
        }
    }

    #[test]
    fn any_key_and_string_survive_quoting(key in any::<String>(), text in any::<String>()) {
        let path = Path { root: Root::Facts, steps: vec![Step::Key(key.clone())] };
        prop_assert_eq!(Path::parse(&path.to_string(), Usage::Policy), Ok(path.clone()));
        let (rule, facts) = (format!("{path} = {}", json!(text)), json!({key: text}));
        prop_assert!(holds(&rule, &facts));
    }

    #[test]
    fn garbage_is_refused_at_a_place_inside_it(rule in r#"(facts|name|\.|é|\[|\]|\(|\)|"|'|\\|=|~|!| |in|not|and|1|,){0,12}"#) {
        if let Err(error) = Rule::parse(&rule, Usage::Policy, &mut Symbols::default()) {
            prop_assert!(error.column <= rule.chars().count() + 1);
        }
    }
}
