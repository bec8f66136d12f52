use serde_json::{Value, json};

use super::{TIERS, is_unknown, last_event};
use crate::harness::{Server, sample};

#[test]
fn the_groups_become_a_policy_with_the_same_results() {
    let (server, file) = (Server::start(), sample("migration/pe-groups.json"));
    let policy = server.cli(&["import", "pe", &file, "--dry-run"]).ok();
    assert!(
        policy.contains("rule: facts.processors.count >= 8\n"),
        "{policy}"
    );
    assert!(server.events("kind=policy").is_empty());
    let summary = server.cli(&["import", "pe", &file]).ok();
    assert_eq!(summary, "Imported 6 groups as policy version 1.\n");
    assert_eq!(server.get("/api/v1/policy").text, policy);
    let before = last_event(&server);
    assert!(
        server
            .cli(&["import", "pe", &file])
            .ok()
            .starts_with("Nothing to change")
    );
    assert_eq!(last_event(&server), before);

    assert_eq!(
        server
            .report("kiln7.example.test", json!({"processors": {"count": 16}}))
            .ok(),
        json!({"environment": "staging", "parameters": {"site": "north"},
            "classes": {"role::kiln": {"zones": 6, "mode": "0755"}, "monitoring": {}}})
    );
    for (tier, environment) in [("staging", "feature_x"), ("live", "production")] {
        let facts = json!({"tier": tier, "agent_specified_environment": "feature_x"});
        assert_eq!(server.report(tier, facts).ok()["environment"], environment);
    }
}

fn pinning(server: &Server, count: usize, more: Value) {
    let pins = (0..count).map(|number| json!(["=", "name", format!("n{number}")]));
    let rule: Value = [json!("or")].into_iter().chain(pins).collect();
    let groups = json!([
        {"id": "0", "parent": "0", "name": "All Nodes"},
        {"id": "1", "parent": "0", "name": "Chosen", "environment": "test", "rule": rule, "variables": more},
    ]);
    server.write("groups.json", groups.to_string());
}

#[test]
fn many_pinned_names_become_assignments_together_with_the_policy() {
    let server = Server::with_policy(TIERS);
    server.assign("n1", json!({"labels": {"rack": "4"}})).ok();
    pinning(&server, 30, json!({}));
    server
        .cli(&["import", "pe", "groups.json"])
        .fails(1, "`--replace`");
    assert!(is_unknown(&server, "n29"));
    server
        .cli(&["import", "pe", "groups.json", "--replace"])
        .ok();
    assert_eq!(server.ask("n29").placement(), "test by rule");
    assert_eq!(
        server.node("n1")["assignment"]["labels"],
        json!({"rack": "4", "pe_pins": ["Chosen"]})
    );

    pinning(&server, 29, json!({}));
    server.cli(&["import", "pe", "groups.json"]).ok();
    assert_eq!(server.ask("n29").placement(), "production by default");
}

#[test]
fn losses_and_secrets_are_named() {
    let server = Server::start();
    pinning(&server, 1, json!({"trusted": 1, "db_password": "hunter2"}));
    let output = server
        .cli(&["import", "pe", "groups.json"])
        .fails(
            3,
            "not carried over: group `Chosen`: the parameter name `trusted`",
        )
        .fails(3, "can read them: `db_password`");
    assert!(!output.stderr.contains("hunter2"));
    assert_eq!(server.ask("n0").placement(), "test by rule");
}

#[test]
fn config_data_becomes_hiera_data_and_classes_keep_their_order() {
    let server = Server::start();
    let groups = json!([{"id": "0", "parent": "0", "name": "All Nodes", "rule": ["~", "name", ".*"],
        "classes": {"yumrepos": {}, "app": {}}, "config_data": {"ntp": {"servers": ["%{domain}"]}}}]);
    server.write("groups.json", groups.to_string());
    server
        .cli(&["import", "pe", "groups.json"])
        .fails(0, "holdfast_data")
        .fails(0, "stays text");
    let answer = server.ask("web1").ok();
    assert_eq!(answer["classes"].to_string(), r#"{"yumrepos":{},"app":{}}"#);
    assert_eq!(
        answer["parameters"]["holdfast"]["data"],
        json!({"ntp::servers": ["%{domain}"]})
    );
}
