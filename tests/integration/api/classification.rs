use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::TIERS;
use crate::harness::{Server, eventually};

#[test]
fn cached_facts_decide_a_request_without_facts_also_after_a_restart() {
    let mut server = Server::with_policy(TIERS);
    assert_eq!(server.ask("web1").placement(), "- by provisional");
    assert_eq!(
        server.ask("web1").ok(),
        json!({"classes": {"holdfast::awaiting_facts": {}}, "parameters": {}})
    );
    let with_facts = server.report("web1", json!({"tier": "dev"}));
    assert_eq!(with_facts.placement(), "development by rule");
    assert_eq!(server.ask("web1").text, with_facts.text);
    server.restart();
    assert_eq!(server.ask("web1").text, with_facts.text);
}

#[test]
fn without_facts_can_give_the_default_or_refuse() {
    let server = Server::with_policy(&format!("without_facts: default{TIERS}"));
    assert_eq!(server.ask("web1").placement(), "production by default");
    server.apply(&format!("without_facts: refuse{TIERS}"));
    server.ask("web1").refused(409, "has no cached facts");
    assert_eq!(
        server.report("web1", json!({"tier": "test"})).placement(),
        "test by rule"
    );
}

#[test]
fn a_pin_outlasts_facts_and_policies_and_falls_back_when_removed() {
    let server = Server::with_policy(TIERS);
    server.pin("Mill9.Example.Test", "development").ok();
    for _ in 0..3 {
        let facts =
            json!({"tier": "test", "environment": "test", "agent_specified_environment": "test"});
        assert_eq!(
            server.report("mill9.example.test", facts).placement(),
            "development by pin"
        );
    }
    server.apply(&format!("default_environment: other{TIERS}"));
    assert_eq!(
        server.ask("MILL9.example.test").placement(),
        "development by pin"
    );
    server
        .assign("mill9.example.test", json!({"environment": "staging"}))
        .ok();
    server.delete("/api/v1/nodes/mill9.example.test/pin").ok();
    assert_eq!(
        server.ask("mill9.example.test").placement(),
        "staging by assignment"
    );
    server
        .delete("/api/v1/nodes/mill9.example.test/assignment")
        .ok();
    assert_eq!(server.ask("mill9.example.test").placement(), "test by rule");
}

#[test]
fn an_expiry_is_recorded_even_if_the_node_never_asks() {
    let server = Server::start();
    server
        .json(
            "PUT",
            "/api/v1/nodes/web1/pin",
            &json!({"environment": "development", "expires_in": 1}),
        )
        .ok();
    let expired = eventually("the expiry", || server.events("kind=pin.expired").pop());
    assert_eq!(
        (&expired["from"], &expired["to"], &expired["actor"]),
        (
            &json!("development"),
            &json!("production"),
            &json!("holdfast")
        )
    );
    assert_eq!(server.ask("web1").placement(), "production by default");
}

#[test]
fn a_patch_changes_only_what_it_names() {
    let server =
        Server::with_policy("groups: [{name: web, rule: labels.role = 'web', environment: web}]");
    server.assign("n", json!({"labels": {"role": "db", "rack": 4}, "classes": ["ntp"], "parameters": {"a": 1, "b": 2}})).ok();
    let patch = json!({"labels": {"role": "web"}, "parameters": {"a": null}, "reason": "it serves pages now"});
    server
        .json("PATCH", "/api/v1/nodes/n/assignment", &patch)
        .ok();
    assert_eq!(
        server.ask("n").ok(),
        json!({"environment": "web", "classes": {"ntp": {}}, "parameters": {"b": 2}})
    );
    assert_eq!(
        server.get("/api/v1/nodes/n/assignment").ok()["labels"],
        json!({"role": "web", "rack": 4})
    );
    assert_eq!(
        server.events("kind=assignment.set")[1]["reason"],
        "it serves pages now"
    );
}

fn read_in_ruby(yaml: &str) -> Value {
    let script = "puts JSON.generate(YAML.safe_load($stdin.read, permitted_classes: [Symbol], aliases: true))";
    let mut ruby = Command::new("ruby")
        .args(["-ryaml", "-rjson", "-e", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    ruby.stdin
        .take()
        .unwrap()
        .write_all(yaml.as_bytes())
        .unwrap();
    serde_json::from_slice(&ruby.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn ruby_reads_back_every_value_with_its_type_also_from_storage() {
    let strings = [
        "yes",
        "0755",
        "1e3",
        "12:30",
        "80,443",
        "2026-01-05",
        "::1",
        "~",
        "",
        "a\nb\u{7f}\u{85}😀",
    ];
    let parameters = json!({"strings": strings, "flag": true, "mode": 755, "nothing": null, "huge": 18446744073709551616_u128});
    let mut server =
        Server::with_policy("groups: [{name: all, classes: {bare: null, sized: {ratio: 1e21}}}]");
    server
        .assign(
            "n",
            json!({"environment": "2026_01", "parameters": parameters}),
        )
        .ok();
    server.ask("n").ok();
    server.restart();
    let reply = server.get("/node/n");
    assert!(reply.header("content-type").unwrap().contains("yaml"));
    let answer = read_in_ruby(&reply.text);
    assert_eq!(
        (
            &answer["parameters"],
            &answer["environment"],
            &answer["classes"]["bare"]
        ),
        (&parameters, &json!("2026_01"), &json!({}))
    );
    let ratio = &answer["classes"]["sized"]["ratio"];
    assert!(ratio.is_f64() && ratio.as_f64() == Some(1e21), "{ratio}");
}

#[test]
fn a_node_that_matches_nothing_gets_maps_in_either_format() {
    let server = Server::start();
    let expected = json!({"classes": {}, "parameters": {}, "environment": "production"});
    assert_eq!(
        read_in_ruby(&server.get("/node/n?format=yml").text),
        expected
    );
    assert_eq!(
        server
            .send("GET", "/node/n", &[("accept", "application/json")], "")
            .ok(),
        expected
    );
}

#[test]
fn looking_and_dry_runs_are_no_check_in() {
    let server = Server::with_policy(TIERS);
    server.assign("n", json!({"labels": {"a": "b"}})).ok();
    for path in [
        "/api/v1/nodes/n/explanation",
        "/api/v1/nodes/n/facts",
        "/node/n?format=json&dry_run=true",
        "/node/n/checks",
    ] {
        server.get(path).ok();
    }
    let dry = server.json(
        "POST",
        "/node/n?format=json&dry_run=true",
        &json!({"facts": {"tier": "dev"}}),
    );
    assert_eq!(dry.placement(), "development by rule");
    server
        .get("/node/n/last")
        .refused(404, "has not been served");
    let node = server.node("n");
    assert_eq!(
        (&node["status"], &node["last_seen"], &node["source"]),
        (&json!("expected"), &Value::Null, &json!("provisional"))
    );
    assert_eq!(server.event_kinds("node=n"), ["assignment.set"]);
}

#[test]
fn a_node_unseen_for_a_day_is_silent() {
    let mut server = Server::start();
    server.ask("n").ok();
    assert_eq!(server.node("n")["status"], "active");
    eventually("the check-in", || {
        server
            .database
            .sql("SELECT node FROM check_ins")
            .unwrap()
            .pop()
    });
    server.kill();
    let age = "UPDATE check_ins SET puppet_at = now() - interval '25 hours'; UPDATE nodes SET record = (record::jsonb - 'seen_at')::json";
    server.database.sql(age).unwrap();
    server.restart();
    assert_eq!(server.node("n")["status"], "silent");
    server.ask("n").ok();
    assert_eq!(server.node("n")["status"], "active");
}

#[test]
fn a_node_stays_in_an_environment_that_leaves_the_list() {
    let server = Server::with_policy("groups: [{name: branch, environment_from: facts.branch}]");
    let sync = |names: &[&str]| {
        server
            .json(
                "PUT",
                "/api/v1/environments/puppet",
                &json!({"names": names}),
            )
            .ok()
    };
    sync(&["production", "feature_x"]);
    assert_eq!(
        server
            .report("old", json!({"branch": "feature_x"}))
            .placement(),
        "feature_x by rule"
    );
    assert_eq!(sync(&["production"])["stranded"][0]["name"], "old");
    assert_eq!(
        server
            .report("old", json!({"branch": "feature_x"}))
            .placement(),
        "feature_x by rule"
    );
    assert_eq!(server.node("old")["warnings"][0]["kind"], "undeployed");
    assert_eq!(
        server
            .report("new", json!({"branch": "feature_x"}))
            .placement(),
        "production by default"
    );
    server
        .pin("new", "prodcution")
        .refused(422, "did you mean `production`?");
    server
        .put_policy("groups: [{name: a, environment: gone}]")
        .refused(422, "`gone` is not deployed");
}
