//! The policy's index against the plain walk.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Observer, Rules, Subject};
use crate::engine::node::{Node, Reported};
use crate::engine::policy::Policy;
use crate::engine::rule::{Root, Truth};

#[derive(Default)]
struct Count<const SEES_ALL: bool>(usize);

impl<const ALL: bool> Observer for Count<ALL> {
    const SEES_ALL: bool = ALL;

    fn judged(&mut self, _: usize, _: Truth, _: bool) {
        self.0 += 1;
    }
}

fn rules(groups: Vec<Value>) -> Rules {
    fn name_all(groups: &mut [Value], next: &mut usize) {
        for group in groups {
            *next += 1;
            group["name"] = json!(format!("g{next}"));
            name_all(group["groups"].as_array_mut().unwrap(), next);
        }
    }
    let mut groups = groups;
    name_all(&mut groups, &mut 0);
    let document = serde_json::from_value(json!({"groups": groups})).unwrap();
    Rules {
        policy: Policy::compile(document).unwrap(),
        deployed: Default::default(),
    }
}

fn walk(
    rules: &Rules,
    subject: &Subject<'_>,
    unknown: Option<Root>,
    observer: &mut impl Observer,
) -> Vec<(usize, bool)> {
    let (operands, mut found) = (
        rules.operands(subject, |root| Some(root) == unknown),
        Vec::new(),
    );
    rules.walk(subject, &operands, observer, |index, _, is_certain| {
        found.push((index, is_certain))
    });
    found
}

fn rule() -> impl Strategy<Value = String> {
    let tests = vec![
        "= 'web'",
        "= 'web1'",
        "= 'db'",
        "= '10'",
        "= 10",
        "= 'true'",
        "= ''",
        "!= 'web'",
        "in ['db', 'é']",
        "in ['web', 10]",
        "in []",
        "is null",
        "~ '^web'",
        "~ '^(db|é)'",
        "~ '^w|1'",
        "~ '^[a-z]+1$'",
        "~ '(?i)^WEB'",
        "~ '(?m)^db'",
        "~ '^'",
        "~ '^x?web'",
        "~ '^1'",
        "!~ '^web'",
    ];
    let test = (select(vec!["facts.a", "facts.b", "name"]), select(tests))
        .prop_map(|(path, test)| format!("{path} {test}"));
    test.prop_recursive(2, 4, 2, |part| {
        (part.clone(), select(vec!["and", "or", "and not"]), part)
            .prop_map(|(left, word, right)| format!("({left} {word} {right})"))
    })
}

fn groups(depth: usize) -> BoxedStrategy<Vec<Value>> {
    let children = match depth {
        0 => Just(Vec::new()).boxed(),
        _ => prop_oneof![3 => Just(Vec::new()), 1 => groups(depth - 1)].boxed(),
    };
    let group =
        (prop::option::weighted(0.9, rule()), children).prop_map(|(rule, groups)| match rule {
            Some(rule) => json!({"rule": rule, "groups": groups}),
            None => json!({"groups": groups}),
        });
    prop::collection::vec(group, 4..9).boxed()
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(8144), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_index_leads_to_the_same_groups_as_trying_each(groups in groups(2)) {
        let (rules, node) = (rules(groups), Node::default());
        let values = json!(["web", "web1", "WEB", "db", "x\ndb", "é", "", "10", "1e1", 10, 10.0, true, ["web"], null]);
        let values = values.as_array().unwrap();
        for (number, a) in values.iter().enumerate() {
            let facts = json!({"a": a, "b": values[number * 5 % values.len()]});
            let reported = Reported { puppet: Some(facts), salt: None };
            for (name, unknown) in [("web", None), ("db1", None), ("10", Some(Root::Facts))] {
                let name = name.parse().unwrap();
                let subject = Subject::new(&name, &node, &reported);
                let plain = walk(&rules, &subject, unknown, &mut Count::<true>(0));
                prop_assert_eq!(walk(&rules, &subject, unknown, &mut ()), plain);
            }
        }
    }
}

#[test]
fn only_groups_whose_guard_fits_are_tried() {
    let rule = |number| match number % 2 {
        0 => format!("facts.os = 'Linux' and facts.role = 'role{number}'"),
        _ => format!("name ~ '^web{number}-'"),
    };
    let rules = rules(
        (0..100)
            .map(|it| json!({"rule": rule(it), "groups": []}))
            .collect(),
    );
    let (name, node) = ("web7-a".parse().unwrap(), Node::default());
    let reported = Reported {
        puppet: Some(json!({"os": "Linux", "role": "role40"})),
        salt: None,
    };
    let mut tried = Count::<false>(0);
    let found = walk(
        &rules,
        &Subject::new(&name, &node, &reported),
        None,
        &mut tried,
    );
    assert_eq!((found, tried.0), (vec![(7, true), (40, true)], 2));
}
