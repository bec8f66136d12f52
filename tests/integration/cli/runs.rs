//! `runs`, `status`, and what searches and `why` say of runs.

use serde_json::json;

use super::{Person, Shell, assert_says, debian, rollout, small_fleet};
use crate::harness::Server;

/// The web servers have gone to `canary`, where `web1` fails.
fn failing_canary() -> Server {
    let server = small_fleet(0);
    for name in ["web1", "web2", "db1"] {
        let result =
            json!({"outcome": "ok", "environment": "production", "changes": 2, "seconds": 8.25});
        server.ran(name, result).ok();
    }
    server.sh("status").ok();
    server.apply(&rollout(100));
    for (name, outcome) in [("web1", "compile_failed"), ("web2", "ok")] {
        server.report(name, debian(12)).ok();
        let path = ["production", "canary"];
        let error = (outcome != "ok").then_some("no class \u{1b}[2Jntp");
        server
            .ran(
                name,
                json!({"outcome": outcome, "path": path, "error": error}),
            )
            .ok();
    }
    server
}

#[test]
fn a_failing_canary_shows_in_status_why_runs_and_events() {
    let server = failing_canary();
    let status = server.sh("status");
    assert_eq!(status.code, 3);
    assert_says(
        &status.stdout,
        &[
            "4 nodes: 4 active. 1 node will move at the next run.",
            "ENVIRONMENT NODES OK FAILED COMPILE FAILED NOOP CACHED NO RESULT",
            "canary 3 1 - 1 - - 1 production 1 1 - - - - -",
            "Needs attention: failing 1 node holdfast nodes 'warning = \"failing\"'",
        ],
    );
    let why = server.sh("why web1").ok();
    assert!(why.starts_with(
        "Warning: failing since policy version 2 moved it to canary: its last run did not compile\n"
    ));
    assert_says(
        &why,
        &[r"no class \u{1b}[2Jntp", "web1 gets the environment canary"],
    );
    assert_says(
        &server.sh("runs WEB1").ok(),
        &[
            r"compile_failed canary canary production -> canary 1 - - - no class \u{1b}[2Jntp",
            "ok production production - 0 2 - 8.2",
        ],
    );
    let viewer = Person::new(&server, "vera", "viewer");
    for line in ["why web1", "runs web1", "runs web1 --json", "events"] {
        assert!(!viewer.sh(line).ok().contains("no class"), "{line}");
    }
    assert_says(
        &server.sh("events --kind node.failing").ok(),
        &["in canary; its last run did not compile; after policy.applied"],
    );
    assert!(server.sh("runs web3").stderr.contains("No run of web3"));
    server.sh("runs web9").fails(1, "no node is named");
}

#[test]
fn searches_read_runs_and_classes_and_compare_two_paths() {
    let server = failing_canary();
    for (name, asks_for) in [("db1", "test"), ("db2", "production")] {
        server
            .report(name, json!({"agent_specified_environment": asks_for}))
            .ok();
    }
    for (rule, names) in [
        (r#"warning = "failing""#, "web1"),
        (r#"run.outcome = "ok""#, "db1 web2"),
        ("run.outcome is null", "db2 web3"),
        (
            r#"run.environment = "canary" and run.restarts > 0"#,
            "web1 web2",
        ),
        (r#"run.at > "1h""#, "db1 web1 web2"),
        (r#"run.at < "1h""#, ""),
        (r#"class = "role::web""#, "web1 web2 web3"),
        (r#"class != "role::web""#, "db1 db2"),
        ("facts.agent_specified_environment != environment", "db1"),
        ("served != environment", "web3"),
        ("run.served = run.environment", "db1 web1 web2"),
        ("run.at < last_seen", "db1"),
    ] {
        assert_eq!(
            server.names(&format!("'{rule}'")).join(" "),
            names,
            "{rule}"
        );
    }
    assert_says(
        &server.sh("nodes --count-by environment,run.outcome").ok(),
        &[
            "run.outcome NODES",
            "canary compile_failed 1",
            "canary ok 1",
            "canary - 1",
        ],
    );
    assert_says(
        &server.sh("nodes --count-by class").ok(),
        &["role::web 3", "- 2"],
    );
    for (rule, words) in [
        (r#"run.outcome = "faild""#, "`run.outcome` is never `faild`"),
        ("run.error is null", "use `run.outcome`"),
        ("environment = production", "text needs quotes"),
        ("name = class", "must be on the left"),
    ] {
        server.sh(&format!("nodes '{rule}'")).fails(2, words);
    }
    server
        .sh("nodes --at 1s --count-by run.outcome")
        .fails(1, "are not kept");
    for (rule, words) in [
        ("run.restarts > 0", "only a search"),
        ("facts.a = facts.b", "is not a value"),
    ] {
        let policy = json!({"groups": [{"name": "a", "rule": rule}]});
        server.put_policy(&policy.to_string()).refused(422, words);
    }
    server.apply("sensitive: [password]");
    let guess = Person::new(&server, "vera", "viewer").sh("nodes 'facts.guess = facts.password'");
    guess.fails(1, "is sensitive");
}
