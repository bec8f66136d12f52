//! The requests of Foreman's `node.rb`, replayed.

use serde_json::{Value, json};

use super::{TIERS, cached, is_unknown};
use crate::harness::{Api, Server};

const HEADERS: [(&str, &str); 2] = [
    ("accept", "*/*, application/json,version=2"),
    ("content-type", "application/json"),
];

fn upload(compiler: &Api, mut facts: Value) -> Value {
    facts["puppetmaster_fqdn"] = "puppet.example.test".into();
    let body = json!({"facts": facts, "name": "other.example.test", "certname": "web1"});
    compiler
        .send("POST", "/api/hosts/facts", &HEADERS, body.to_string())
        .ok()["outcome"]
        .clone()
}

fn environment(compiler: &Api) -> String {
    let reply = compiler.send("GET", "/node/web1?format=yml", &[("accept", "*/*")], "");
    assert!(
        reply.status == 200 && reply.text.starts_with("---\n"),
        "{reply:?}"
    );
    let answer: Value = holdfast::formats::document::parse(&reply.text).unwrap();
    answer["environment"].as_str().unwrap().to_owned()
}

#[test]
fn an_upload_stores_facts_under_the_certname_and_only_the_question_is_served() {
    let server = Server::with_policy(TIERS);
    let compiler = server.as_role("compiler", "classifier");
    assert_eq!(upload(&compiler, json!({"tier": "dev"})), "stored");
    assert!(is_unknown(&server, "other.example.test"));
    assert_eq!(server.node("web1")["served"], Value::Null);
    assert_eq!(environment(&compiler), "development");

    assert_eq!(upload(&compiler, json!({"environment": "test"})), "empty");
    assert_eq!(cached(&server, "web1")["facts"]["tier"], "dev");
    upload(&compiler, json!({"tier": "live"}));
    assert_eq!(environment(&compiler), "production");
    let moved = server.events("node=web1&kind=node.moved").pop().unwrap();
    assert_eq!(
        (&moved["cause"], &moved["facts"][0]["new"]),
        (&json!("facts"), &json!("live"))
    );

    let report = json!({"config_report": {"host": "web1", "logs": []}}).to_string();
    compiler
        .send("POST", "/api/config_reports", &HEADERS, report)
        .ok();
}

#[test]
fn uploads_never_change_an_assignment() {
    let server = Server::with_policy(TIERS);
    server.assign("web1", json!({"environment": "canary"})).ok();
    let before = server.node("web1")["assignment"].clone();
    upload(
        &server,
        json!({"tier": "dev", "environment": "test", "agent_specified_environment": "test"}),
    );
    assert_eq!(environment(&server), "canary");
    assert_eq!(server.node("web1")["assignment"], before);
}

#[test]
fn a_loop_is_held_but_pushed_facts_alone_are_no_loop() {
    let server = Server::with_policy(TIERS);
    for tier in ["dev", "live", "dev", "live", "dev", "dev", "live"] {
        upload(&server, json!({"tier": tier}));
        assert_eq!(server.node("web1")["hold"], Value::Null);
    }
    // The fact `dev` exists only in production, which it makes the node leave.
    let mut visited = vec![environment(&server)];
    for _ in 0..5 {
        let is_home = visited.last().unwrap() == "production";
        upload(
            &server,
            json!({"tier": if is_home { "dev" } else { "none" }}),
        );
        visited.push(environment(&server));
    }
    assert_eq!(
        visited[1..],
        [
            "development",
            "production",
            "production",
            "production",
            "production"
        ]
    );
    assert_eq!(server.node("web1")["source"], "hold");
}

#[test]
fn a_slow_upload_replaces_no_newer_facts_and_brings_no_forgotten_node_back() {
    let server = Server::with_policy(TIERS);
    let body = json!({"facts": {"tier": "live"}, "certname": "web1"}).to_string();
    let reply = server.post_slowly("/api/hosts/facts", &body, || {
        upload(&server, json!({"tier": "dev"}));
    });
    assert!(reply.contains(r#""outcome":"older""#), "{reply}");
    assert_eq!(environment(&server), "development");

    let reply = server.post_slowly("/api/hosts/facts", &body, || {
        server.delete("/api/v1/nodes/web1").ok();
    });
    assert!(reply.contains(r#""outcome":"forgotten""#), "{reply}");
    assert!(is_unknown(&server, "web1"));
}

#[test]
fn its_report_processor_gives_results() {
    let server = Server::start();
    let send = |minute: u32, status: Value, lines: &[(&str, &str)]| {
        let logs = lines.iter().map(|(level, message)| {
            json!({"log": {"level": level, "sources": {"source": "Puppet"}, "messages": {"message": message}}})
        });
        let report = json!({
            "host": "web1", "reported_at": format!("2026-01-05 08:{minute:02}:00 UTC"), "status": status,
            "metrics": {"time": {"total": 4.5}, "resources": {"total": 9}}, "logs": Vec::from_iter(logs),
        });
        let body = json!({"config_report": report}).to_string();
        server.send("POST", "/api/config_reports", &HEADERS, body)
    };
    let turns = [
        (
            "notice",
            "Local environment: 'a' doesn't match server specified node environment 'b', switching agent to 'b'.",
        ),
        (
            "notice",
            "Local environment: 'b' doesn't match server specified environment 'c', restarting agent run with environment 'c'",
        ),
    ];
    send(10, json!({"applied": 2, "failed": 0, "skipped": 0}), &turns).ok();
    send(20, json!({"pending": 1}), &[]).ok();
    let no_catalog = (
        "err",
        "Could not retrieve catalog from remote server: Error 500",
    );
    for _ in 0..2 {
        send(30, json!({"failed": 1}), &[no_catalog]).ok();
    }
    send(15, json!({"failed_restarts": 1}), &[]).ok();
    send(40, json!({"failed": "many"}), &[]).refused(422, "config_report.status.failed");

    let runs = server.runs("web1");
    let outcomes = Vec::from_iter(runs.iter().map(|run| run["outcome"].as_str().unwrap()));
    assert_eq!(outcomes, ["compile_failed", "noop", "ok", "failed"]);
    assert_eq!(runs[0]["error"], no_catalog.1);
    let first = ["path", "restarts", "changes", "seconds"].map(|field| runs[2][field].clone());
    assert_eq!(json!(first), json!([["a", "b", "c"], 1, 2, 4.5]));
    assert!(
        server
            .warnings("web1")
            .ends_with("its last run did not compile")
    );
}
