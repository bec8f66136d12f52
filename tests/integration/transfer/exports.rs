use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{TIERS, is_unknown, last_event};
use crate::harness::Server;

const POLICY: &str = "# Ours.  \n\nsensitive: ['*password']\ngroups:\n  - name: all # of them\n    parameters: {db_password: hunter2}\n";

fn sync(server: &Server, names: &[&str]) {
    server
        .json(
            "PUT",
            "/api/v1/environments/puppet",
            &json!({"names": names}),
        )
        .ok();
}

fn furnished() -> Server {
    let server = Server::with_policy(POLICY);
    let pin =
        json!({"environment": "deleted", "reason": "line one\nline: two", "expires_in": 9000});
    server
        .as_role("alice", "operator")
        .json("PUT", "/api/v1/nodes/web1/pin", &pin)
        .ok();
    let parameters = json!({"mode": "0755", "big": 1e21, "odd": "\u{1b}\r\u{85}", "none": null, "password": "x"});
    let assignment = json!({"environment": "2026", "labels": {"a b": [1]}, "classes": ["ntp"],
        "parameters": parameters, "states": [{"base": "common"}], "reason": "why not"});
    server.assign("007", assignment).ok();
    server.report("plain", json!({"a": 1})).ok();
    sync(&server, &["production", "2026"]);
    server
}

#[test]
fn an_export_restores_exactly_in_either_format() {
    let old = furnished();
    let text = old.cli(&["export"]).ok();
    for export in [
        text.clone(),
        text.replace('\n', "\r\n"),
        old.cli(&["export", "--json"]).ok(),
    ] {
        let new = Server::start();
        new.write("export", export);
        assert!(
            new.cli(&["import", "export", "--dry-run"])
                .ok()
                .starts_with("Would restore")
        );
        assert!(is_unknown(&new, "web1"));
        assert_eq!(
            new.cli(&["import", "export"]).ok(),
            "Restored the policy (as version 1), Puppet's list of environments, 2 nodes.\n"
        );
        assert_eq!(new.cli(&["export"]).ok(), text);
        assert_eq!(new.get("/api/v1/policy").text, POLICY);
        assert_eq!(new.node("web1")["pin"], old.node("web1")["pin"]);
        assert_eq!(
            new.node("007")["assigned_by"],
            old.node("007")["assigned_by"]
        );
        assert_eq!(new.ask("007").text, old.ask("007").text);
        assert_eq!(new.events("kind=pin.set")[0]["actor"], "admin");

        let before = last_event(&new);
        assert!(
            new.cli(&["import", "export"])
                .ok()
                .starts_with("Nothing to change")
        );
        assert_eq!(last_event(&new), before);
    }
}

#[test]
fn a_restore_removes_later_choices_unless_it_merges() {
    let server = furnished();
    server.cli(&["export", "--output", "export.yaml"]).ok();
    let file = server.path("export.yaml");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    server.pin("later", "production").ok();
    server.assign("web1", json!({"labels": {"a": "b"}})).ok();

    server.cli(&["import", "export.yaml", "--merge"]).ok();
    assert_eq!(server.node("later")["source"], "pin");
    assert!(server.node("web1")["assignment"].is_null());
    assert!(
        server
            .cli(&["import", "export.yaml"])
            .ok()
            .contains("lose a pin or an assignment: later.")
    );
    assert_eq!(
        server.cli(&["export"]).ok(),
        std::fs::read_to_string(file).unwrap()
    );
}

#[test]
fn a_faulty_export_changes_nothing() {
    let text = furnished().cli(&["export"]).ok();
    let server = Server::start();
    let before = last_event(&server);
    for (faulty, complaint) in [
        (text.replace("complete: true\n", ""), "cut short"),
        (
            text.replace("password: x", "password: '[redacted]'"),
            "`007`: a value is `[redacted]`",
        ),
        (
            text.replace("name: all", "nmae: all"),
            "in the policy: line 5",
        ),
        (
            text.replace("environment: deleted", "environment: a/b"),
            "`a_b`",
        ),
        (
            text.replace("holdfast_export: 1", "holdfast_export: 2"),
            "format 1",
        ),
        (
            text.replace("  web1:\n", "  WEB1: {}\n  web1:\n"),
            "`web1` is listed twice",
        ),
        (text.replace("expires_at:", "expire_at:"), "expire_at"),
        (POLICY.to_owned(), "not written by `holdfast export`"),
    ] {
        server.write("export", faulty);
        server.cli(&["import", "export"]).fails(1, complaint);
    }
    assert_eq!(last_event(&server), before);
}

#[test]
fn a_restore_ends_a_hold_and_assigns_the_same_node_but_revives_no_pin() {
    let server = Server::with_policy(TIERS);
    for tier in ["dev", "none", "dev"] {
        server.report("web1", json!({"tier": tier})).ok();
    }
    assert_eq!(server.node("web1")["source"], "hold");
    let pin = json!({"environment": "old", "owner": "alice", "created_at": "2001-01-01T00:00:00Z", "expires_at": "2001-01-02T00:00:00Z"});
    let export = json!({"holdfast_export": 1, "environments": {}, "policy": "groups: []", "complete": true,
        "nodes": {"web1": {"pin": pin, "assignment": {"classes": ["ntp"]}}}});
    assert_eq!(
        server.json("POST", "/api/v1/import", &export).ok()["expired"],
        json!(["web1"])
    );
    let reply = server.ask("web1");
    assert_eq!(reply.placement(), "production by default");
    assert_eq!(reply.ok()["classes"], json!({"ntp": {}}));
}
