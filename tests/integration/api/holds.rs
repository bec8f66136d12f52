use serde_json::{Value, json};

use crate::harness::{Api, Server, eventually};

const LOOP: &str = "groups: [{name: web, rule: facts.role = 'web', environment: development}]";

/// One run of an agent whose fact `role` exists only in production. Returns the environment of each answer.
fn run(api: &Api, start: &str, native_run: Option<&str>) -> Vec<String> {
    let (mut here, mut answers) = (start.to_owned(), Vec::new());
    while answers.len() < 5 {
        let facts = if here == "production" {
            json!({"role": "web"})
        } else {
            json!({"kernel": "Linux"})
        };
        let report =
            json!({"facts": facts, "run": native_run, "collected_in": native_run.map(|_| &here)});
        answers.push(
            api.post_report("n", report).ok()["environment"]
                .as_str()
                .unwrap()
                .to_owned(),
        );
        if std::mem::replace(&mut here, answers.last().unwrap().clone()) == here {
            return answers;
        }
    }
    panic!("the catalog environment did not stabilize: {answers:?}");
}

fn held_server() -> Server {
    let server = Server::with_policy(LOOP);
    run(&server, "production", Some("first"));
    server
}

#[test]
fn a_loop_ends_in_a_hold_that_names_the_fact_and_returns_after_release() {
    for native in [true, false] {
        let server = Server::with_policy(LOOP);
        assert_eq!(
            run(&server, "production", native.then_some("1")),
            ["development", "production", "production"]
        );
        assert_eq!(
            run(&server, "production", native.then_some("2")),
            ["production"]
        );
        assert_eq!(server.ask("n").placement(), "production by hold");
        assert_eq!(
            server.node("n")["hold"]["facts"],
            json!({"facts.role": {"production": "web", "development": null}})
        );
        assert!(
            server.node("n")["warnings"][0]["message"]
                .as_str()
                .unwrap()
                .contains("`facts.role`")
        );
        assert!(
            server
                .get("/metrics")
                .text
                .contains("holdfast_held_nodes 1\n")
        );

        server.delete("/api/v1/nodes/n/hold").ok();
        assert_eq!(server.node("n")["hold"], Value::Null);
        assert_eq!(
            run(&server, "production", native.then_some("3"))
                .last()
                .unwrap(),
            "production"
        );
        assert_eq!(
            server.event_kinds("kind=node.held,node.released"),
            ["node.held", "node.released", "node.held"]
        );
    }
}

#[test]
fn only_a_policy_that_touches_the_loop_ends_the_hold() {
    let server = held_server();
    let unrelated = LOOP.replace("[{", "[{name: other, classes: [ntp]}, {");
    assert_eq!(server.put_policy(&unrelated).ok()["released"], json!([]));
    assert_eq!(server.ask("n").placement(), "production by hold");
    let mended = LOOP.replace("facts.role = 'web'", "name = 'n'");
    assert_eq!(
        server
            .send("POST", "/api/v1/policy/plan", &[], mended.clone())
            .ok()["moved"],
        1
    );
    assert_eq!(server.put_policy(&mended).ok()["released"], json!(["n"]));
    assert_eq!(
        run(&server, "production", Some("next")),
        ["development", "development"]
    );
    assert_eq!(
        server.events("kind=node.moved").last().unwrap()["cause"],
        "policy.applied"
    );
}

#[test]
fn a_pin_beats_a_hold_and_its_end_keeps_it() {
    let server = held_server();
    let pinned = server.pin("n", "test").ok();
    assert_eq!(pinned["fallback"]["source"], "hold");
    assert_eq!(run(&server, "production", Some("pinned")), ["test", "test"]);
    server.delete("/api/v1/nodes/n/pin").ok();
    assert_eq!(server.ask("n").placement(), "production by hold");
    assert_eq!(run(&server, "test", Some("next")), ["production"; 2]);
    assert!(server.events("kind=node.released").is_empty());
}

#[test]
fn a_brief_pin_leaves_the_node_held_where_it_was() {
    let server = held_server();
    let brief = json!({"environment": "test", "expires_in": 1});
    server.json("PUT", "/api/v1/nodes/n/pin", &brief).ok();
    eventually("the pin's end", || server.events("kind=pin.expired").pop());
    assert_eq!(run(&server, "production", Some("next")), ["production"]);
    assert_eq!(server.ask("n").placement(), "production by hold");
}

#[test]
fn confirmed_moves_there_and_back_are_never_held() {
    let server = Server::with_policy(LOOP);
    for _ in 0..3 {
        for (role, placement) in [
            ("web", "development by rule"),
            ("db", "production by default"),
        ] {
            for _report_then_restart in 0..2 {
                assert_eq!(
                    server.report("n", json!({"role": role})).placement(),
                    placement
                );
            }
        }
    }
    assert!(server.events("kind=node.held").is_empty());
}

#[test]
fn a_hold_in_the_default_leaves_the_hosts_minion_in_base() {
    let server = held_server();
    assert_eq!(server.get("/minion/n").placement(), "base by default");
}

#[test]
fn a_release_must_not_take_a_node_out_of_the_operators_scope() {
    let server = held_server();
    server
        .post_report(
            "n",
            json!({"facts": {"role": "web"}, "collected_in": "production"}),
        )
        .ok();
    let operator = |name, environment| {
        server.as_grant(
            json!({"name": name, "role": "operator", "scope": {"environments": [environment]}}),
        )
    };
    operator("tester", "test")
        .delete("/api/v1/nodes/n/hold")
        .refused(403, "`development`");
    operator("developer", "development")
        .delete("/api/v1/nodes/n/hold")
        .ok();
}
