//! No part can reach beyond its parent, or beyond its environments.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Edition, Origin, Policy};
use crate::engine::classify::Rules;
use crate::engine::node::{Node, Reported, Tool};
use crate::engine::transitions::NodeState;

const RULES: &[&str] = &[
    "name ~ '^web'",
    "name ~ '.'",
    "facts.tier = 'secure'",
    "not grains.tier = 'secure'",
    "labels.team = 'web' or facts.tier is null",
];

/// Groups with every key that shapes an answer, whose names are those of any other list.
fn groups(environments: &'static [&'static str]) -> impl Strategy<Value = Vec<Value>> {
    let effect = (select(environments), 0..9).prop_flat_map(|(environment, number)| {
        select(vec![
            json!({"environment": environment}),
            json!({"environment_from": "facts.tier"}),
            json!({"environment_from": "grains.tier"}),
            json!({"classes": {"a": {"x": number}}, "parameters": {"p": {"z": number}}, "data": {"d": number}}),
            json!({"merge": "deep", "parameters": {"p": {"a": number}}, "states": [{environment: "s"}]}),
            json!({"remove": {"classes": ["a"], "parameters": ["p"], "states": ["s"]}}),
            json!({"percent": 50, "environment": environment}),
            json!({"rollout": {"steps": [50, 100]}, "states": ["s"]}),
        ])
    });
    let group = (effect, proptest::option::of(select(RULES)), any::<bool>());
    proptest::collection::vec(group, 0..5).prop_map(|all| {
        let mut groups = Vec::<Value>::new();
        for (index, (mut group, rule, adopts_the_last)) in all.into_iter().enumerate() {
            group["name"] = format!("g{index}").into();
            rule.into_iter()
                .for_each(|rule| group["rule"] = rule.into());
            group["groups"] = groups.pop_if(|_| adopts_the_last).into_iter().collect();
            groups.push(group);
        }
        groups
    })
}

fn node() -> impl Strategy<Value = NodeState> {
    let report = || {
        proptest::option::of(
            select(&["secure", "feature_x", ""]).prop_map(|it| json!({"tier": it})),
        )
    };
    ("(web|db)[0-9]", report(), report(), select(&["web", "db"])).prop_map(
        |(name, puppet, salt, team)| NodeState {
            name: name.parse().unwrap(),
            node: Node {
                assignment: serde_json::from_value(json!({"labels": {"team": team}})).unwrap(),
                ..Node::default()
            },
            reported: Reported { puppet, salt },
        },
    )
}

fn rules(main: &[Value], part: Vec<Value>) -> Rules {
    let main = serde_json::from_str(&json!({"groups": main}).to_string()).unwrap();
    let parts = serde_json::from_str(&json!({"web": part}).to_string()).unwrap();
    let policy = Policy::assemble(main, parts, Origin::New(Edition::LATEST)).unwrap();
    Rules {
        policy,
        deployed: Default::default(),
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(8144), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_part_changes_an_answer_outside_its_parent(
        mut main in groups(&["secure", "production"]),
        (place, rule) in (0..5_usize, select(RULES)),
        part in groups(&["production", "feature_x"]),
        nodes in proptest::collection::vec(node(), 8),
    ) {
        let terms = json!({"part": "web", "environments": ["production", "feature_*"]});
        main.insert(place.min(main.len()), json!({"name": "parent", "rule": rule, "delegate": terms}));
        let (without, with) = (rules(&main, Vec::new()), rules(&main, part));
        // Says whether a node is in the parent, or may be once it has reported.
        let probe = rules(&[json!({"name": "parent", "rule": rule, "environment": "inside"})], Vec::new());
        for (state, tool) in nodes.iter().flat_map(|state| Tool::BOTH.map(|tool| (state, tool))) {
            let subject = state.subject();
            let [before, after, probed] = [&without, &with, &probe].map(|it| it.decide(&subject, tool));
            if probed.winner.group.is_none() {
                prop_assert_eq!(&before.winner, &after.winner);
                prop_assert_eq!(without.answer(&subject, &before).to_string(), with.answer(&subject, &after).to_string());
            } else if after.winner.group.iter().any(|it| it.starts_with("web/")) {
                prop_assert!(after.winner.environment.iter().all(|it| it.as_str() != "secure"));
            }
        }
    }
}

#[test]
fn a_group_keeps_its_share_of_nodes_when_it_moves_into_a_part() {
    let (group, name) = (
        json!({"name": "canary", "percent": 10}),
        "web1".parse().unwrap(),
    );
    let policy = rules(
        &[
            json!({"name": "web", "delegate": {"part": "web"}}),
            group.clone(),
        ],
        vec![group],
    )
    .policy;
    let [moved, own] = [1, 2].map(|index| policy.groups()[index].rollout_position(&name));
    assert_eq!((policy.groups()[1].name(), moved), ("web/canary", own));
}
