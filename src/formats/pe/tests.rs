use proptest::prelude::*;

use super::*;
use crate::engine::classify::{Rules, Subject};
use crate::engine::node::{Node, Reported, Tool};
use crate::formats::generated;

fn group(id: &str, parent: &str, more: Value) -> Value {
    let mut group = json!({"id": id, "parent": parent, "name": id, "environment": "production"});
    let keys = more.as_object().unwrap().clone();
    group.as_object_mut().unwrap().extend(keys);
    group
}

fn under_root(groups: impl IntoIterator<Item = Value>) -> Result<Conversion, Error> {
    let all = [group("root", "root", json!({}))].into_iter().chain(groups);
    convert(all.collect::<Value>().to_string().as_bytes())
}

fn compiled(conversion: &Conversion) -> Rules {
    Rules {
        policy: crate::formats::policy::read(conversion.policy.as_bytes())
            .unwrap()
            .policy,
        deployed: Default::default(),
    }
}

fn answer(rules: &Rules, name: &str, facts: Value) -> Value {
    let (name, node) = (name.parse().unwrap(), Node::default());
    let reported = Reported {
        puppet: Some(facts),
        salt: None,
    };
    let subject = Subject::new(&name, &node, &reported);
    rules.answer(&subject, &rules.decide(&subject, Tool::Puppet))
}

#[test]
fn rules_read_as_a_person_would_write_them() {
    for (theirs, ours) in [
        (
            json!([">=", ["fact", "disks", 0, "size mb"], "08"]),
            r#"facts.disks[0]."size mb" >= 8"#,
        ),
        (
            json!(["=", ["trusted", "certname"], "Web1"]),
            r#"name = "web1""#,
        ),
        (
            json!(["=", ["trusted", "extensions", "pp_role"], "a\" or \"b"]),
            r#"trusted.extensions.pp_role = "a\" or \"b""#,
        ),
        (json!(["~", "name", r"\Qa.b\E\<\Z"]), r"name ~ 'a\.b<\n?\z'"),
        (
            json!(["~", ["fact", "a"], r"it's\d"]),
            r#"facts.a ~ "it's\\d""#,
        ),
        (
            json!([
                "and",
                ["or", ["=", "name", "a"], ["=", "name", "b"]],
                ["not", ["<", ["fact", "c"], "1.5"]]
            ]),
            r#"(name = "a" or name = "b") and not (facts.c < 1.5)"#,
        ),
    ] {
        assert_eq!(rule::translate(&theirs).unwrap().text(), ours);
    }
}

#[test]
fn every_possessive_quantifier_is_refused() {
    let is_carried = |regex: &str| rule::translate(&json!(["~", "name", regex])).is_ok();
    for possessive in ["a*+", "a?+", "a{2}+", "a{1,3}+"] {
        assert!(!is_carried(possessive), "{possessive}");
    }
    for plain in [r"\p{L}+", r"\x{41}+", "[*]+", r"a\++", r"a\}+"] {
        assert!(is_carried(plain), "{plain}");
    }
}

#[test]
fn what_cannot_be_carried_over_is_named_and_widens_no_group() {
    let odd = json!({
        "rule": ["or", ["not", ["~", "name", "^(?!web)"]], ["~", "name", "a++"], [">", ["fact", "a"], "big"], ["=", "name", "kept"]],
        "classes": {"no-class": {}, "::Ntp": {"Bad": 1, "good": 2}},
        "variables": {"facts": 1, "site": "x"},
        "novelty": 1,
    });
    let conversion = under_root([
        group("odd", "root", odd),
        group("idle", "root", json!({"classes": {"idle": {}}})),
    ])
    .unwrap();
    let wanted = [
        "`novelty`",
        "(?!web)",
        "a++",
        "`big`",
        "`no-class`",
        "`Bad`",
        "`facts`",
    ];
    assert_eq!(
        conversion.losses.len(),
        wanted.len(),
        "{:?}",
        conversion.losses
    );
    for (loss, words) in conversion.losses.iter().zip(wanted) {
        assert!(
            loss.starts_with("group `odd`: ") && loss.contains(words),
            "{loss}"
        );
    }
    assert!(conversion.remarks[0].starts_with("group `idle`: it has no rule"));
    let rules = compiled(&conversion);
    assert_eq!(
        answer(&rules, "kept", json!({}))["classes"],
        json!({"ntp": {"good": 2}})
    );
    assert_eq!(answer(&rules, "aa", json!({}))["classes"], json!({}));
}

#[test]
fn groups_of_one_name_are_told_apart_by_environment() {
    let twins = [("a", "test"), ("b", "production")];
    let twins = twins.map(|(id, environment)| {
        group(
            id,
            "root",
            json!({"name": "Web", "environment": environment}),
        )
    });
    let rules = compiled(&under_root(twins).unwrap());
    let names: Vec<_> = rules
        .policy
        .groups()
        .iter()
        .map(|group| group.name())
        .collect();
    assert_eq!(names, ["root", "Web (test)", "Web (production)"]);
}

#[test]
fn a_broken_tree_is_refused() {
    let plain = |id, parent| group(id, parent, json!({}));
    for (groups, complaint) in [
        (
            vec![plain("a", "b"), plain("b", "a")],
            "from `a`, `b` to the root",
        ),
        (vec![plain("a", "a")], "there are 2"),
        (
            vec![plain("a", "root"), plain("a", "root")],
            "two groups have the id `a`",
        ),
        (vec![json!({"id": "a"})], "group number 2: missing field"),
    ] {
        let error = under_root(groups).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

const ENVIRONMENTS: [&str; 4] = ["production", "a", "b", "agent-specified"];

/// A group as its parent's position, its environment, and whether it trumps. The first is the root.
type Shape = (usize, &'static str, bool);

/// Puppet Enterprise's own way, where group N matches if bit N is set. Nothing stands for a conflict.
fn their_environment(shapes: &[Shape], bits: usize) -> Option<&'static str> {
    let mut matched = vec![0];
    for (index, (parent, ..)) in shapes.iter().enumerate().skip(1) {
        matched.extend((matched.contains(parent) && bits >> index & 1 == 1).then_some(index));
    }
    let is_deepest = |index: &&usize| !matched[1..].iter().any(|other| shapes[*other].0 == **index);
    let mut deepest: Vec<Shape> = matched
        .iter()
        .filter(is_deepest)
        .map(|index| shapes[*index])
        .collect();
    if deepest.iter().any(|shape| shape.2) {
        deepest.retain(|shape| shape.2);
    }
    deepest
        .iter()
        .all(|shape| shape.1 == deepest[0].1)
        .then_some(deepest[0].1)
}

proptest! {
    #![proptest_config(generated::seeded(128))]

    #[test]
    fn every_node_without_a_conflict_keeps_its_environment(
        drawn in proptest::collection::vec((0..60_usize, 0..4_usize, any::<bool>()), 1..8),
    ) {
        let shapes: Vec<Shape> = (0_usize..)
            .zip(drawn)
            .map(|(index, (parent, name, trumps))| (parent % index.max(1), ENVIRONMENTS[name], trumps))
            .collect();
        let groups = shapes.iter().enumerate().map(|(index, (parent, environment, trumps))| {
            let rule = (index > 0).then(|| json!(["=", ["fact", format!("g{index}")], "true"]));
            let more = json!({"environment": environment, "environment_trumps": trumps, "rule": rule});
            group(&format!("g{index}"), &format!("g{parent}"), more)
        });
        let rules = compiled(&convert(groups.collect::<Value>().to_string().as_bytes()).unwrap());
        for bits in 0..1 << shapes.len() {
            let Some(theirs) = their_environment(&shapes, bits) else { continue };
            let mut facts: Value = (1..shapes.len()).map(|index| (format!("g{index}"), bits >> index & 1 == 1)).collect();
            // The root has no rule, so its bit says whether the agent names an environment.
            let choice = (bits & 1 == 1).then_some("chosen");
            facts["agent_specified_environment"] = json!(choice);
            let wanted = if theirs == "agent-specified" { choice.unwrap_or("production") } else { theirs };
            prop_assert_eq!(&answer(&rules, "n", facts)["environment"], wanted, "bits {:b}", bits);
        }
    }
}
