use serde_json::{Value, json};

use crate::harness::{Api, Reply, Server, sample};

const POLICY: &str = "
saltenvs: {production: prod}
groups:
  - {name: all, states: [{base: common}], parameters: {site: north}}
  - {name: debian, rule: grains.os = 'Debian', environment: production, states: [role.web]}
  - {name: dev, rule: facts.tier = 'dev', environment: development}
";

fn grains(api: &Api, id: &str, grains: Value) -> Reply {
    api.json("POST", &format!("/minion/{id}"), &json!({"grains": grains}))
}

fn event(api: &Api, tag: &str, name: &str) -> Reply {
    api.json("POST", "/salt/events", &json!({"tag": tag, "name": name, "provider": "cloud:ec2", "profile": "small", "kwargs": {"password": "hush"}}))
}

#[test]
fn cached_grains_give_the_same_answer_and_one_environment_for_both_tools() {
    let server = Server::with_policy(POLICY);
    let first = server.get("/minion/web1");
    assert_eq!(
        (first.placement(), &first.ok()["states"]),
        (
            "- by provisional".to_owned(),
            &json!({"base": ["holdfast-awaiting-grains"]})
        )
    );
    let mut real: Value =
        serde_json::from_str(&std::fs::read_to_string(sample("salt/grains.json")).unwrap())
            .unwrap();
    real["os"] = json!("Debian");
    let expected = json!({"environment": "prod", "states": {"base": ["common"], "prod": ["role.web"]}, "pillar": {"site": "north"}});
    assert_eq!(grains(&server, "web1", real).ok(), expected);
    assert_eq!(server.get("/minion/web1").ok(), expected);
    assert_eq!(
        server
            .query("/api/v1/nodes", &[("query", "grains.os = 'Debian'")])
            .ok()["items"][0]["environment"],
        "production"
    );
    assert_eq!(
        server
            .send(
                "POST",
                "/api/v1/policy/plan",
                &[],
                POLICY.replace("prod}", "live}")
            )
            .ok()["moves"][0]["to"],
        "live"
    );

    assert_eq!(
        server.report("web1", json!({"tier": "dev"})).placement(),
        "development by rule"
    );
    assert_eq!(
        server.get("/minion/web1").placement(),
        "development by rule"
    );
    assert_eq!(
        server.get("/api/v1/nodes/web1/facts").ok()["grains"]["os"],
        "Debian"
    );
    assert_eq!(
        grains(&server, "other", json!({"os": "a\u{0}b"})).placement(),
        "base by default"
    );
}

#[test]
fn illegal_and_colliding_ids_are_refused_by_name() {
    let server = Server::start();
    server.get("/minion/o'brien").refused(400, "`o'brien`");
    grains(&server, "WEB1", json!({"a": 1})).ok();
    server.get("/minion/WEB1").ok();
    grains(&server, "web1", json!({"a": 2})).refused(409, "`WEB1`");
    server.get("/minion/Web1").refused(409, "`WEB1`");
    server.get("/minion/DB1").ok();
    server.report("db1", json!({"a": 1})).ok();
    server.get("/minion/DB1").refused(409, "`db1`");
}

#[test]
fn cloud_events_set_the_status_and_never_touch_the_assignment() {
    let server = Server::start();
    let status = || server.node("web3")["status"].as_str().unwrap().to_owned();
    server
        .assign("web3", json!({"environment": "development"}))
        .ok();
    event(&server, "salt/cloud/web3/creating", "web3").ok();
    assert_eq!(status(), "expected");
    assert_eq!(
        grains(&server, "web3", json!({"a": 1})).placement(),
        "development by assignment"
    );
    event(&server, "salt/cloud/web3/created", "web3").ok();
    assert_eq!(status(), "active");
    event(&server, "salt/cloud/web3/destroyed", "web3").ok();
    assert_eq!(status(), "destroyed");
    assert_eq!(
        server.get("/minion/web3").placement(),
        "development by assignment"
    );
    assert_eq!(
        (status(), &server.node("web3")["warnings"][0]["kind"]),
        ("active".to_owned(), &json!("returned"))
    );

    assert_eq!(
        event(&server, "salt/cloud/web3/deploying", "web3").ok()["recorded"],
        false
    );
    event(&server, "salt/cloud/web 2/created", "web 2").refused(400, "`web 2`");
    assert_eq!(
        server.event_kinds("kind=salt,node.returned"),
        [
            "salt.creating",
            "salt.created",
            "salt.destroyed",
            "node.returned"
        ]
    );
    assert_eq!(
        server.events("kind=salt.created")[0]["after"]["profile"],
        "small"
    );
    assert!(!server.get("/api/v1/events").text.contains("hush"));
}

#[test]
fn grains_from_before_its_end_do_not_revive_a_machine() {
    let server = Server::start();
    event(&server, "salt/cloud/m/destroyed", "m").ok();
    server
        .json(
            "POST",
            "/minion/m",
            &json!({"grains": {"a": 1}, "age": 3600}),
        )
        .ok();
    assert_eq!(server.node("m")["status"], "destroyed");
    server.get("/minion/m").ok();
    assert_eq!(server.node("m")["status"], "active");
}

#[test]
fn salts_list_governs_salts_names_and_not_puppets_branches() {
    let server = Server::with_policy("groups: [{name: branch, environment_from: facts.branch}]");
    server
        .json(
            "PUT",
            "/api/v1/environments/salt",
            &json!({"names": ["base", "prod"]}),
        )
        .ok();
    assert_eq!(
        server.report("n", json!({"branch": "fx"})).placement(),
        "fx by rule"
    );
    server
        .put_policy("saltenvs: {production: prodd}")
        .refused(422, "did you mean `prod`?");
    server
        .put_policy("groups: [{name: a, states: [{nosuch: b}]}]")
        .refused(422, "`nosuch`");
}

#[test]
fn a_plan_counts_a_host_with_both_tools_once() {
    let server = Server::with_policy(POLICY);
    server.report("both", json!({"a": 1})).ok();
    grains(&server, "both", json!({"a": 1})).ok();
    let plan = server.send(
        "POST",
        "/api/v1/policy/plan",
        &[],
        POLICY.replace("north", "south"),
    );
    let site = json!({"kind": "parameter", "name": "site", "effect": "changed", "old": "north", "new": "south", "varies": false, "count": 1, "examples": ["both"]});
    assert_eq!(plan.ok()["changes"], json!([site]));
}

#[test]
fn a_plan_tells_when_only_the_order_of_states_changes() {
    let server = Server::with_policy("groups: [{name: all, states: [first, second]}]");
    grains(&server, "m", json!({"a": 1})).ok();
    server.report("puppet-only", json!({"a": 1})).ok();
    let swapped = "groups: [{name: all, states: [second, first]}]";
    let plan = server
        .send("POST", "/api/v1/policy/plan", &[], swapped)
        .ok();
    let warning =
        "the order of states changes; nodes that get them in another order: 1, such as `m`";
    assert_eq!(
        (&plan["changed"], &plan["warnings"]),
        (&json!(1), &json!([warning]))
    );
}
