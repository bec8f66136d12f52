//! `freeze` and `thaw`.

use serde_json::json;

use super::{Person, Shell, assert_says, debian, rollout, small_fleet};
use crate::harness::{Server, eventually};

#[test]
fn a_frozen_node_keeps_its_whole_answer_whatever_happens_and_then_catches_up() {
    let server = small_fleet(100);
    let before = server.ask("web1").text;
    // The freeze keeps what was served, not what the node would get next.
    server.apply(&rollout(100).replace("north", "east"));
    let said = server.sh("freeze web1 -m incident").ok();
    assert_says(
        &said,
        &["canary (freeze)", "Froze 1 node until `holdfast thaw`"],
    );

    server.apply(&rollout(0).replace("workers: 8", "workers: 2"));
    server.sh("pin web1 development").ok();
    server.sh("assign web1 --class extra").ok();
    let other = Server::on(&server.database, &[]);
    for reply in [
        server.report("web1", debian(11)),
        server.ask("web1"),
        other.ask("web1"),
    ] {
        assert_eq!(
            (reply.placement(), reply.text),
            ("canary by freeze".into(), before.clone())
        );
    }
    assert_says(
        &server.sh("why web1").ok(),
        &[
            "because admin froze it",
            "incident",
            "development (pin)",
            "workers = 8 kept by the freeze",
        ],
    );
    assert_eq!(server.names("--source freeze"), ["web1"]);
    assert_says(&server.sh("pins").ok(), &["web1 development"]);
    assert_eq!(server.event_kinds("node=web1&kind=node"), ["node.moved"]);

    assert_says(
        &server.sh("thaw web1").ok(),
        &["development (pin)", "+ class extra"],
    );
    assert_eq!(server.ask("web1").placement(), "development by pin");
    let moved = server.events("node=web1&kind=node.moved").pop().unwrap();
    assert_eq!(moved["cause"], "freeze.removed");
}

#[test]
fn each_tool_keeps_its_own_answer_byte_for_byte() {
    let awkward = format!(
        "saltenvs: {{'*': shared}}
groups:
  - name: all
    states: [zebra, {{base: [b, a]}}, apple]
    parameters: {{big: 1.0e+21, round: 1.50, none: null, long: {}}}",
        "x".repeat(40_000)
    );
    let mut server = Server::with_policy(&awkward);
    let answers = |server: &Server| ["/node/n", "/minion/n"].map(|path| server.get(path).text);
    let before = answers(&server);
    server.sh("freeze n").ok();
    server.apply("default_environment: other\ndefault_saltenv: other");
    assert_eq!(answers(&server), before);
    server.restart();
    assert_eq!(answers(&server), before);

    server.write("export.yaml", server.sh("export").ok());
    let restored = Server::start();
    restored
        .cli(&[
            "import",
            "--yes",
            server.path("export.yaml").to_str().unwrap(),
        ])
        .ok();
    assert_eq!(answers(&restored), before);
    restored.sh("thaw n").ok();
    assert_eq!(restored.ask("n").placement(), "other by default");
}

#[test]
fn a_plan_lists_what_freezes_mask() {
    let server = small_fleet(0);
    server.sh("freeze web1 db1").ok();
    server.write("policy.yaml", rollout(100).replace("north", "south"));
    let plan = server.sh_json("policy plan policy.yaml");
    assert_eq!((&plan["moved"], &plan["masked"]), (&json!(2), &json!(2)));
    assert_says(
        &server.sh("policy plan policy.yaml --list").ok(),
        &[
            "parameter site changed: \"north\" -> \"south\" web2, web3",
            "production -> canary kept by freeze web1",
            "in production kept by freeze db1",
            "Masked by freezes",
            "parameter site changed: \"north\" -> \"south\" db1, web1",
            "db1: stays in production (freeze), without the changes",
        ],
    );
}

#[test]
fn a_freeze_ends_by_itself_on_every_replica() {
    let server = small_fleet(0);
    let other = Server::on(&server.database, &[]);
    server.sh("freeze web1 --for 2s").ok();
    server.apply(&rollout(100));
    eventually("the thaw", || {
        (other.ask("web1").placement() == "canary by rule").then_some(())
    });
    assert_eq!(
        server.event_kinds("kind=freeze"),
        ["freeze.set", "freeze.expired"]
    );
}

#[test]
fn only_a_served_answer_can_be_frozen() {
    let server = small_fleet(0);
    server.sh("pin web9 development").ok();
    server
        .sh("freeze web1 web9")
        .fails(1, "`web9` has not been served an answer");
    server
        .sh("freeze nobody")
        .fails(1, "no node is named `nobody`");
    assert!(server.names("--source freeze").is_empty());
    let said = server.cli(&["freeze", "--query", "name ~ '^web'"]).ok();
    assert_says(
        &said,
        &[
            "Froze 3 nodes",
            "1 node had this freeze, or no answer to keep",
        ],
    );
}

#[test]
fn a_freeze_has_an_owner_and_a_scope_and_hides_secrets() {
    let server =
        Server::with_policy("sensitive: [key]\ngroups: [{name: a, parameters: {key: s3cret}}]");
    server.ask("n").ok();
    let scoped = json!({"name": "bob", "role": "operator", "scope": {"environments": ["dev"]}});
    let path = "/api/v1/nodes/n/freeze";
    let bob = server.as_grant(scoped);
    bob.json("PUT", path, &json!({}))
        .refused(403, "`production`");

    let alice = Person::new(&server, "alice", "operator");
    alice.sh("freeze n -m incident").ok();
    server
        .sh("freeze n --for 1h")
        .fails(1, "`alice` froze it for `incident`");
    bob.delete(path).refused(403, "`production`");
    server.apply("sensitive: [key]");
    for command in [
        "why n --json",
        "events --json",
        "nodes --json",
        "thaw n --json",
    ] {
        assert!(!alice.sh(command).ok().contains("s3cret"), "{command}");
    }
}

#[test]
fn bulk_changes_stop_at_max_changes() {
    let server = small_fleet(0);
    server.sh("pin web1 test").ok();
    server.write(
        "nodes.csv",
        "name,environment\nweb1,test\nweb2,test\nweb3,test\n",
    );
    for command in [
        "pin web1 web2 web3 db1 test",
        "freeze web1 web2 web3",
        "assign web1 web2 web3 --label a=b",
        "forget web1 web2 web3",
        "import csv nodes.csv",
    ] {
        let refused = server.sh(&format!("{command} --max-changes 2"));
        refused.fails(1, "3 nodes would change, and `--max-changes` allows 2");
    }
    assert_eq!(
        server
            .events("kind=pin,freeze,assignment,node.forgotten")
            .len(),
        1
    );
    server
        .sh("pin web1 web2 web3 db1 test --max-changes 3")
        .ok();
}
