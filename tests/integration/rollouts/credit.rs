//! A move is credited to what caused it, however much has happened since.

use serde_json::{Value, json};

use super::{Fleet, policy};
use crate::harness::Server;

fn apply(server: &Server, document: &str, reason: &str) {
    server
        .send(
            "PUT",
            &format!("/api/v1/policy?reason={reason}"),
            &[],
            document,
        )
        .ok();
}

fn last_change(server: &Server, name: &str) -> Value {
    server.ask(name).ok();
    server
        .events(&format!("kind=node.moved,node.changed&node={name}"))
        .pop()
        .unwrap()
}

#[test]
fn a_widened_percent_is_credited_to_the_version_that_took_the_node_in() {
    let fleet = Fleet::new();
    for percent in [25, 50, 75, 80] {
        let document = format!("groups: [{{name: new, environment: canary, percent: {percent}}}]");
        apply(&fleet, &document, &format!("to{percent}"));
    }
    for (rank, version, reason) in [(0, 1, "to25"), (4, 2, "to50"), (8, 3, "to75")] {
        let moved = last_change(&fleet, fleet.name(rank));
        assert_eq!(
            (&moved["caused_by_version"], &moved["reason"]),
            (&json!(version), &json!(reason))
        );
    }
    let listed = fleet.cli(&["events", "--node", fleet.name(4)]).ok();
    assert!(listed.contains("under policy version 2"), "{listed}");
}

#[test]
fn an_edit_for_other_nodes_gets_no_credit_even_if_old_rules_read_other_facts() {
    let server = Server::start();
    server.report("n", json!({"old": 1, "new": 1})).ok();
    let group = |rule: &str, size| {
        format!(
            "groups: [{{name: g, rule: {rule}, environment: canary, parameters: {{size: {size}}}}}]"
        )
    };
    apply(&server, &group("facts.old = 2", 1), "missed");
    apply(&server, &group("facts.old = 1", 1), "moved");
    apply(&server, &group("facts.new = 1", 1), "reworded");
    assert_eq!(last_change(&server, "n")["reason"], "moved");

    apply(&server, &group("facts.new = 1", 2), "resized");
    apply(&server, &group("facts.new >= 1", 2), "widened");
    assert_eq!(last_change(&server, "n")["reason"], "resized");
}

#[test]
fn a_roll_outs_move_is_credited_to_the_step_that_took_the_node_in() {
    let fleet = Fleet::with("steps: [25, 50, 75, 100]");
    fleet.steer("advance?reason=second").ok();
    fleet.steer("advance?reason=third").ok();
    apply(
        &fleet,
        &policy("steps: [25, 50, 75, 100]").replace("new,", "new, rule: name ~ '.',"),
        "reworded",
    );
    let cause = |rank| {
        let moved = last_change(&fleet, fleet.name(rank));
        json!([moved["cause"], moved["reason"]])
    };
    assert_eq!(cause(0), json!(["policy.applied", null]));
    assert_eq!(cause(4), json!(["rollout.advanced", "second"]));
    assert_eq!(cause(7), json!(["rollout.advanced", "third"]));
}

#[test]
fn a_move_names_only_the_facts_that_decided_it() {
    let server = Server::with_policy(
        "groups:
  - {name: fat, rule: facts.memory > 8, classes: [tuned]}
  - {name: early, rule: facts.rack = 1, environment: early}
  - {name: dev, rule: (facts.team = 'x' or facts.tier = 'dev' or facts.site = 'lab') and facts.os = 'linux', environment: dev}",
    );
    let facts_of_move = |facts: Value| {
        server.report("n", facts).ok();
        let moved = server.events("kind=node.moved").pop().unwrap();
        Vec::from_iter(
            moved["facts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["path"].clone()),
        )
    };
    server.report("n", json!({"memory": 4, "rack": 2, "team": "a", "tier": "prod", "site": "a", "os": "linux"})).ok();
    let into = facts_of_move(
        json!({"memory": 16, "rack": 1, "team": "b", "tier": "dev", "site": "b", "os": "linux"}),
    );
    assert_eq!(into, ["facts.tier", "facts.os"]);
    let out = facts_of_move(
        json!({"memory": 4, "rack": 2, "team": "c", "tier": "dev", "site": "c", "os": "bsd"}),
    );
    assert_eq!(out, ["facts.os"]);
}
