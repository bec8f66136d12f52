//! `holdfast rollout`.

use std::process::Stdio;

use serde_json::{Value, json};

use super::Fleet;
use crate::harness::Server;

#[test]
fn each_command_has_its_effect_and_its_event() {
    let fleet = Fleet::with("steps: [25, 50, 100]");
    for (command, standing) in [
        ("pause", "paused 25"),
        ("pause", "paused 25"),
        ("advance", "paused 50"),
        ("resume", "running 50"),
        ("restart", "running 25"),
        ("abort", "rolled_back 0"),
        ("resume", "running 25"),
        ("advance", "running 50"),
        ("advance", "running 100"),
        ("advance", "complete 100"),
    ] {
        fleet
            .cli(&["rollout", command, "new", "-m", "because"])
            .ok();
        assert_eq!(fleet.standing(), standing);
    }
    let kinds = "started paused advanced resumed restarted rolled_back restarted advanced advanced completed";
    assert_eq!(
        fleet
            .event_kinds("kind=rollout")
            .join(" ")
            .replace("rollout.", ""),
        kinds
    );
    assert!(
        fleet
            .cli(&["events", "--kind", "rollout"])
            .ok()
            .contains("new 25% -> 50%: \"because\"")
    );
    fleet
        .cli(&["rollout", "pause", "new"])
        .fails(1, "whose state is `complete`");
    fleet
        .cli(&["rollout", "pause", "nwe"])
        .fails(1, "did you mean `new`?");
}

#[test]
fn a_pause_keeps_it_at_its_step_and_failures_still_stop_it() {
    let fleet = Fleet::with("steps: [25, 100]");
    fleet.steer("pause").ok();
    fleet.run_all(0..3, "ok");
    fleet.waits_for("a person");
    fleet.run(2, "failed");
    assert_eq!(fleet.standing(), "halted 25");
    fleet.steer("advance").refused(409, "resume");

    fleet.steer("resume").ok();
    fleet.run(2, "failed");
    assert_eq!(fleet.standing(), "halted 25");
}

#[test]
fn status_says_what_it_waits_for_and_serves_ci_by_its_exit_code() {
    let fleet = Fleet::with("steps: [25], quorum: 100");
    fleet.run(0, "ok");
    let status = fleet.cli(&["rollout", "status"]).ok();
    for words in [
        "The roll-out \"new\" is running at 25%.",
        "3 nodes, 3 live; 1 ran well, and 3 must",
        "Waiting for a good run on the new answer from 2 more nodes.",
        "holdfast nodes 'rollout.awaited = \"new\"'",
    ] {
        assert!(status.contains(words), "{status}");
    }
    let listed: Value =
        serde_json::from_str(&fleet.cli(&["rollout", "list", "--json"]).ok()).unwrap();
    assert_eq!(
        json!([listed[0]["group"], listed[0]["state"], listed[0]["percent"]]),
        json!(["new", "running", 25.0])
    );
    let why = |rank| fleet.cli(&["why", fleet.name(rank)]).ok();
    assert!(why(0).contains("is running at 25%: the node joined it"));
    assert!(why(5).contains("no step is wide enough"));

    let wait = ["rollout", "status", "new", "--wait"];
    fleet
        .cli(&[&wait[..], &["--for", "1s"]].concat())
        .fails(1, "not complete");
    let mut waiting = fleet
        .command(&wait)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    fleet.run_all(1..3, "ok");
    assert_eq!(waiting.wait().unwrap().code(), Some(0));
    fleet.steer("abort").ok();
    fleet.cli(&wait).fails(3, "");
    fleet
        .cli(&["rollout", "status", "gone", "--wait"])
        .fails(1, "no group named `gone`");
}

#[test]
fn any_group_name_can_be_steered() {
    let name = "a/b ?#% \u{e9}";
    let policy =
        json!({"groups": [{"name": name, "environment": "x", "rollout": {"steps": [5, 100]}}]});
    let server = Server::with_policy(&policy.to_string());
    assert!(
        server
            .cli(&["rollout", "pause", name])
            .ok()
            .contains("is paused at 5%")
    );
}
