use serde_json::{Value, json};

use super::TIERS;
use crate::harness::Server;

fn story(event: &Value) -> String {
    let word = |field: &str| event[field].as_str().unwrap_or("-").to_owned();
    ["kind", "from", "to", "cause", "actor"].map(word).join(" ")
}

#[test]
fn each_new_answer_has_one_event_with_its_cause() {
    let server = Server::with_policy(TIERS);
    let (compiler, alice) = (
        server.as_role("compiler", "classifier"),
        server.as_role("alice", "operator"),
    );
    for (uptime, tier) in ["dev", "dev", "test", "test"].into_iter().enumerate() {
        compiler
            .report("n", json!({"tier": tier, "uptime": uptime}))
            .ok();
        compiler.ask("n").ok();
    }
    alice.pin("n", "staging").ok();
    compiler.ask("n").ok();
    server.assign("n", json!({"classes": ["ntp"]})).ok();
    compiler.ask("n").ok();
    compiler.ask("n").ok();

    let events = server.events("node=n&kind=node");
    let expected = [
        "node.moved - development facts compiler",
        "node.moved development test facts compiler",
        "node.moved test staging pin.set alice",
        "node.changed staging staging assignment.set admin",
    ];
    assert_eq!(events.iter().map(story).collect::<Vec<_>>(), expected);
    assert_eq!(
        (&events[1]["facts"], &events[1]["policy_version"]),
        (
            &json!([{"path": "facts.tier", "old": "dev", "new": "test"}]),
            &json!(1)
        )
    );
    assert_eq!(
        (&events[2]["reason"], &events[2]["served_to"]),
        (&json!("a test"), &json!("compiler"))
    );
    assert_eq!(
        events[3]["changes"],
        json!([{"kind": "class", "name": "ntp", "new": true}])
    );
}

#[test]
fn a_move_is_traced_to_the_version_that_caused_it_and_not_to_an_undone_pin() {
    let server = Server::with_policy(TIERS);
    server.report("n", json!({"tier": "dev"})).ok();
    server.pin("n", "canary").ok();
    server.delete("/api/v1/nodes/n/pin").ok();
    let moved = TIERS.replace("environment: development", "environment: canary");
    server.as_role("alice", "deployer").apply(&moved);
    server.as_role("bob", "deployer").apply(&format!(
        "{moved}  - {{name: other, rule: name = 'x', environment: other}}\n"
    ));
    server.ask("n").ok();
    assert_eq!(
        story(server.events("kind=node.moved").last().unwrap()),
        "node.moved development canary policy.applied alice"
    );
}

#[test]
fn the_events_table_refuses_updates_and_deletes() {
    let server = Server::start();
    for sql in [
        "UPDATE events SET actor = 'nobody'",
        "DELETE FROM events",
        "TRUNCATE events",
    ] {
        assert!(
            server
                .database
                .sql(sql)
                .unwrap_err()
                .contains("append-only"),
            "{sql}"
        );
    }
}

#[test]
fn a_change_whose_event_cannot_be_written_does_not_happen() {
    let server = Server::with_policy(TIERS);
    server.report("n", json!({"tier": "dev"})).ok();
    server
        .database
        .sql("ALTER TABLE events ADD CONSTRAINT broken CHECK (false) NOT VALID")
        .unwrap();
    server.pin("n", "test").refused(500, "x-request-id");
    server.ask("new").refused(500, "x-request-id");
    let unstored = server.report("n", json!({"tier": "test"}));
    assert_eq!(unstored.placement(), "development by rule stale");
    assert_eq!(server.ask("n").placement(), "development by rule");
}

#[test]
fn a_follower_misses_nothing_under_concurrent_writes() {
    let server = Server::start();
    let mut seen = Vec::new();
    std::thread::scope(|scope| {
        let server = &server;
        let writers: Vec<_> = (0..4)
            .map(|writer| {
                scope.spawn(move || {
                    (0..15)
                        .for_each(|node| drop(server.pin(&format!("n{writer}-{node}"), "x").ok()))
                })
            })
            .collect();
        loop {
            let were_done = writers.iter().all(|writer| writer.is_finished());
            seen.extend(
                server
                    .events(&format!("cursor={}", seen.last().unwrap_or(&0)))
                    .iter()
                    .map(|event| event["id"].as_i64().unwrap()),
            );
            if were_done {
                break;
            }
        }
    });
    assert_eq!(seen, (1..=61).collect::<Vec<_>>());
}

#[test]
fn a_move_is_traced_to_whoever_deployed_the_branch() {
    let policy = "groups: [{name: branch, environment_from: facts.branch}]";
    let server = Server::with_policy(policy);
    let sync = |actor, names| {
        server
            .as_role(actor, "deployer")
            .json(
                "PUT",
                "/api/v1/environments/puppet",
                &json!({"names": names}),
            )
            .ok()
    };
    sync("earlier", vec!["production"]);
    server.report("n", json!({"branch": "fx"})).ok();
    server.apply(&format!("{policy} # unrelated"));
    sync("alice", vec!["production", "fx"]);
    server.ask("n").ok();
    assert_eq!(
        story(server.events("kind=node.moved").last().unwrap()),
        "node.moved production fx environments.synced alice"
    );
}

#[test]
fn a_minion_pinned_before_its_first_request_was_placed_by_the_pin() {
    let server = Server::start();
    server.as_role("alice", "operator").pin("m", "dev").ok();
    server.get("/minion/m").ok();
    assert_eq!(
        story(&server.events("kind=node.moved")[0]),
        "node.moved - dev pin.set alice"
    );
}

#[test]
fn a_write_takes_its_reason_from_the_query_too_and_ignores_nothing_there() {
    let server = Server::with_policy(TIERS);
    let pin = |name| json!({"action": {"pin": {"environment": "test"}}, "names": [name]});
    let grant = |name| json!({"name": name, "role": "viewer"});
    let import =
        json!({"policy": "groups: [] # imported", "label": "a", "values": {}, "replace": true});
    for (method, route, body) in [
        ("POST", "changes", pin("a")),
        ("POST", "import/assignments", pin("b")),
        ("POST", "import/policy", import),
        ("POST", "policy/rollback", json!({"version": 1})),
        ("PUT", "environments/puppet", json!({"names": ["test"]})),
        ("POST", "tokens", grant("c")),
        ("POST", "certificates", grant("d")),
    ] {
        let send = |query| server.json(method, &format!("/api/v1/{route}?{query}"), &body);
        let before = server.events("").len();
        send("dry_run=true").refused(400, "`dry_run`");
        send("reason=asked").ok();
        let reasons: Vec<_> = server.events("")[before..]
            .iter()
            .map(|event| event["reason"].clone())
            .collect();
        assert_eq!(reasons, ["asked"], "{route}");
    }
}
