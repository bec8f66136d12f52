//! Classification from a policy and a node to the answer.

use chrono::DateTime;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::classify::Rules;
use super::deployed::Deployed;
use super::names::EnvName;
use super::node::{Node, Pin, Reported, Tool};
use super::policy::Policy;
use super::redact::Sensitive;
use super::status::Source;
use super::transitions::{Gathering, NodeState};

fn compile(document: Value) -> Result<Policy, String> {
    Policy::compile(serde_json::from_value(document).map_err(|error| error.to_string())?)
        .map_err(|error| error.to_string())
}

fn rules(document: Value) -> Rules {
    Rules {
        policy: compile(document).unwrap(),
        deployed: Deployed::default(),
    }
}

fn node(name: &str, facts: Option<Value>) -> NodeState {
    NodeState {
        name: name.parse().unwrap(),
        node: Node::default(),
        reported: Reported {
            puppet: facts,
            salt: None,
        },
    }
}

fn place(rules: &Rules, state: &NodeState) -> (Source, String) {
    let winner = rules.decide(&state.subject(), Tool::Puppet).winner;
    (
        winner.source,
        winner
            .environment
            .map(|name| name.to_string())
            .unwrap_or_default(),
    )
}

fn answer(rules: &Rules, state: &NodeState, tool: Tool) -> Value {
    rules.answer(&state.subject(), &rules.decide(&state.subject(), tool))
}

fn report(rules: &Rules, state: &mut NodeState, facts: Value) -> (Source, String) {
    let before = state.clone();
    state.reported.puppet = Some(facts);
    let old = rules.select(&before.subject());
    let new = rules.select(&state.subject());
    rules.follow_report(
        (&before, &old),
        state,
        &new,
        Gathering {
            collected_in: None,
            run: None,
            at: DateTime::UNIX_EPOCH,
        },
    );
    place(rules, state)
}

#[test]
fn precedence_runs_from_pin_to_default() {
    let rules = rules(
        json!({"groups": [{"name": "a", "environment": "first"}, {"name": "b", "environment": "last"}]}),
    );
    let mut state = node("n", None);
    assert_eq!(place(&rules, &state), (Source::Rule, "last".into()));
    state.node.assignment = serde_json::from_value(json!({"environment": "assigned"})).unwrap();
    assert_eq!(
        place(&rules, &state),
        (Source::Assignment, "assigned".into())
    );
    let environment = "pinned".parse().unwrap();
    state.node.pin = Some(Pin {
        environment,
        owner: "o".into(),
        reason: None,
        created_at: DateTime::UNIX_EPOCH,
        expires_at: None,
    });
    let decision = rules.decide(&state.subject(), Tool::Puppet);
    assert_eq!(decision.winner.source, Source::Pin);
    let overridden: Vec<_> = decision
        .overridden
        .iter()
        .map(|lost| lost.environment.as_ref().unwrap().as_str())
        .collect();
    assert_eq!(overridden, ["assigned", "last", "first", "production"]);
}

#[test]
fn later_content_wins_per_parameter_and_children_need_their_parent() {
    let rules = rules(json!({"groups": [
        {"name": "a", "classes": {"ntp": {"x": 1, "y": 1}, "base": null}, "parameters": {"p": {"deep": 1}, "q": 1},
         "groups": [{"name": "child", "rule": "labels.role = 'web'", "classes": ["web", {"ntp": {"y": 2}}]}]},
        {"name": "other", "rule": "name = 'other'", "groups": [{"name": "orphan", "classes": ["never"]}]},
    ]}));
    let mut state = node("n", None);
    state.node.assignment =
        serde_json::from_value(json!({"labels": {"role": "web"}, "parameters": {"p": {"own": 2}}}))
            .unwrap();
    let classes = json!({"base": {}, "ntp": {"x": 1, "y": 2}, "web": {}});
    let expected = json!({"environment": "production", "classes": classes, "parameters": {"p": {"own": 2}, "q": 1}});
    assert_eq!(answer(&rules, &state, Tool::Puppet), expected);
    let origins = rules
        .explain(&state.subject(), Tool::Puppet, &Sensitive::default())
        .origins;
    assert_eq!(
        origins
            .iter()
            .find(|origin| origin.item.name == "ntp::y")
            .unwrap()
            .groups,
        ["a", "child"]
    );
    assert!(
        origins
            .iter()
            .find(|origin| origin.item.name == "p")
            .unwrap()
            .assigned
    );
}

#[test]
fn first_contact_is_provisional_only_while_facts_could_change_the_environment() {
    let on_facts = json!({"name": "f", "rule": "name ~ '^web' and not facts.tier = 'x'", "groups": [{"name": "c", "environment": "dev"}]});
    let source = |document, name| place(&rules(document), &node(name, None)).0;
    assert_eq!(
        source(json!({"groups": [on_facts]}), "web1"),
        Source::Provisional
    );
    assert_eq!(
        source(json!({"groups": [on_facts]}), "db1"),
        Source::Default
    );
    assert_eq!(
        source(
            json!({"groups": [on_facts, {"name": "later", "environment": "test"}]}),
            "web1"
        ),
        Source::Rule
    );
    assert_eq!(
        source(
            json!({"default_environment": "dev", "groups": [on_facts]}),
            "web1"
        ),
        Source::Rule
    );
    assert_eq!(
        source(
            json!({"without_facts": "default", "groups": [on_facts]}),
            "web1"
        ),
        Source::Rule
    );
    assert_eq!(
        source(
            json!({"groups": [{"name": "g", "rule": "facts.a = 1", "classes": ["x"]}]}),
            "web1"
        ),
        Source::Default
    );
    assert_eq!(
        source(
            json!({"groups": [{"name": "g", "environment_from": "facts.a"}]}),
            "web1"
        ),
        Source::Provisional
    );
    assert_eq!(
        answer(
            &rules(json!({"groups": [on_facts]})),
            &node("web1", None),
            Tool::Puppet
        ),
        json!({"classes": {"holdfast::awaiting_facts": {}}, "parameters": {}})
    );
}

#[test]
fn environment_from_needs_a_legal_and_deployed_name() {
    let mut rules = rules(json!({"groups": [{"name": "g", "environment_from": "facts.branch"}]}));
    let from =
        |rules: &Rules, branch: Value| place(rules, &node("n", Some(json!({"branch": branch})))).1;
    assert_eq!(from(&rules, json!("feature_x")), "feature_x");
    for unusable in [
        json!("feature/x"),
        json!(""),
        json!(null),
        json!(true),
        json!(["a"]),
    ] {
        assert_eq!(from(&rules, unusable), "production");
    }
    rules.deployed.puppet = Some([EnvName::production()].into());
    assert_eq!(from(&rules, json!("feature_x")), "production");
}

#[test]
fn salt_gets_its_own_names_and_states_from_base() {
    let rules = rules(
        json!({"saltenvs": {"production": "prod", "*": "dev"}, "groups": [
            {"name": "all", "states": [{"base": "common"}, "role.web", "role.web"], "parameters": {"site": "north"}},
            {"name": "p", "rule": "name = 'p'", "environment": "production"},
            {"name": "t", "rule": "name = 't'", "environment": "test"},
        ]}),
    );
    let expected = json!({"environment": "prod", "states": {"base": ["common"], "prod": ["role.web"]}, "pillar": {"site": "north"}});
    assert_eq!(answer(&rules, &node("p", None), Tool::Salt), expected);
    assert_eq!(
        answer(&rules, &node("t", None), Tool::Salt)["environment"],
        "dev"
    );
    assert_eq!(
        answer(&rules, &node("x", None), Tool::Salt)["states"],
        json!({"base": ["common", "role.web"]})
    );
}

#[test]
fn pruning_keeps_an_environment_that_salt_knows_by_another_name_than_its_default() {
    let mut minion = node("m", None);
    minion.node.machine = Some(Default::default());
    minion.node.assignment = serde_json::from_value(json!({"environment": "base"})).unwrap();
    let kept = |policy| rules(policy).pruned_assignment(&minion).environment;
    assert_eq!(kept(json!({})), None);
    assert_eq!(
        kept(json!({"saltenvs": {"*": "dev"}})),
        Some(EnvName::base())
    );
}

#[test]
fn switching_branches_quickly_is_no_loop() {
    let rules = rules(
        json!({"groups": [{"name": "g", "environment_from": "facts.agent_specified_environment"}]}),
    );
    let mut state = node("n", None);
    for branch in ["a", "b", "a", "b", "c", "d", "a"] {
        assert_eq!(
            report(
                &rules,
                &mut state,
                json!({"agent_specified_environment": branch})
            ),
            (Source::Rule, branch.into())
        );
    }
}

#[test]
fn only_a_change_to_a_group_of_the_loop_ends_a_hold() {
    let looping = |rule| json!({"name": "loop", "rule": rule, "environment": "dev"});
    let old = rules(json!({"groups": [looping("facts.role = 'web'")]}));
    let mut state = node("n", None);
    for facts in [json!({"role": "web"}), json!({}), json!({"role": "web"})] {
        report(&old, &mut state, facts);
    }
    assert_eq!(place(&old, &state), (Source::Hold, "production".into()));
    let unrelated = json!({"name": "other", "rule": "name = 'x'", "environment": "test"});
    assert_eq!(
        rules(json!({"groups": [unrelated, looping("facts.role = 'web'")]}))
            .review_hold(&old, &mut state),
        None
    );
    assert!(
        rules(json!({"groups": [looping("facts.role ~ 'web'")]}))
            .review_hold(&old, &mut state)
            .is_some()
    );
    assert_eq!(place(&old, &state), (Source::Rule, "dev".into()));
}

#[test]
fn broken_policies_are_refused_with_their_place() {
    let deep = (0..32).fold(
        json!({"name": "leaf"}),
        |child, level| json!({"name": format!("g{level}"), "groups": [child]}),
    );
    for (group, words) in [
        (
            json!({"name": "a", "groups": [{"name": "b", "rule": "name ="}]}),
            "group `b` (groups[0].groups[0]): column 7",
        ),
        (json!({"name": "a", "groups": [{"name": "a"}]}), "unique"),
        (json!({"name": "a", "rule": null}), "no value"),
        (json!({"name": "a", "percent": 101}), "0 to 100"),
        (
            json!({"name": "a", "environment": "x", "environment_from": "facts.x"}),
            "not both",
        ),
        (json!({"name": "a", "classes": "ntp"}), "a list of classes"),
        (
            json!({"name": "a", "states": ["role::web"]}),
            "not a state name",
        ),
        (
            json!({"name": "a", "parameters": {"p": {"<<": 1}}}),
            "merge",
        ),
        (deep, "32 levels"),
    ] {
        let error = compile(json!({"groups": [group]})).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_rollout_takes_its_share_and_only_grows() {
    let members = |percent: u32| -> Vec<u32> {
        let rules = rules(
            json!({"groups": [{"name": "canaries", "percent": percent, "environment": "canary"}]}),
        );
        (0..2000)
            .filter(|n| place(&rules, &node(&format!("web{n}"), None)).0 == Source::Rule)
            .collect()
    };
    let (few, half) = (members(5), members(50));
    assert!((70..130).contains(&few.len()) && (930..1070).contains(&half.len()));
    assert!(few.iter().all(|member| half.contains(member)));
    assert_eq!((members(0).len(), members(100).len()), (0, 2000));
}

fn groups() -> impl Strategy<Value = Vec<Value>> {
    let rule = prop::sample::select(vec![
        "facts.a = 1",
        "not facts.b = 1",
        "name = 'n'",
        "name = 'x' or facts.a is null",
        "name = 'x'",
    ]);
    let group = (
        rule,
        prop::sample::select(vec!["production", "dev", "test"]),
    );
    prop::collection::vec((group.clone(), group), 0..4).prop_map(|pairs| {
        let build = |name, (rule, environment)| json!({"name": name, "rule": rule, "environment": environment});
        let nest = |(index, (parent, child))| {
            let mut parent = build(format!("p{index}"), parent);
            parent["groups"] = json!([build(format!("c{index}"), child)]);
            parent
        };
        pairs.into_iter().enumerate().map(nest).collect()
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8144), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_environment_given_without_facts_is_the_one_given_with_them(groups in groups(), a in 0..2, b in 0..2) {
        let rules = rules(json!({"groups": groups}));
        let (source, first) = place(&rules, &node("n", None));
        let with_facts = node("n", Some(json!({"a": a, "b": b})));
        prop_assert!(source == Source::Provisional || first == place(&rules, &with_facts).1);
        let explained = rules.explain(&with_facts.subject(), Tool::Puppet, &Sensitive::default());
        prop_assert_eq!(explained.decision, rules.decide(&with_facts.subject(), Tool::Puppet));
    }
}

#[test]
fn a_silent_node_is_left_out_of_a_quorum_only_if_it_never_got_the_change() {
    use super::rollouts::decision::Standing;
    let mut rules = rules(
        json!({"groups": [{"name": "new", "environment": "canary", "rollout": {"steps": [100]}}]}),
    );
    let by = super::cause::Signature {
        actor: "ann".to_owned(),
        at: chrono::DateTime::UNIX_EPOCH,
        reason: None,
    };
    rules
        .policy
        .succeed(&self::rules(json!({})).policy, &by, false);
    let mut state = node("n", Some(json!({})));
    let standing = |state: &NodeState| {
        rules.standings(
            &state.subject(),
            &[],
            false,
            super::rollouts::decision::Steps::Present,
        )[0]
        .1
    };
    assert_eq!(standing(&state), Standing::Excused);
    let decision = rules.decide(&state.subject(), Tool::Puppet);
    let admissions = rules.admissions_after(&state.node, &decision, by.at);
    state.node.set_admissions(Tool::Puppet, admissions);
    assert_eq!(standing(&state), Standing::Awaited);
}
