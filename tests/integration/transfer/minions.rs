//! Moving in from Salt. `tests/e2e/salt` imports what real Salt prints.

use serde_json::json;

use super::{cached, is_unknown, last_event, script};
use crate::harness::Server;

const FLEET: &str = r#"{"m1": {"id": "m1", "tier": "dev"}, "m2": {"id": "m2"}}"#;

fn fleet(policy: &str) -> Server {
    let server = Server::with_policy(policy);
    server.write("fleet.json", FLEET);
    server.cli(&["import", "grains", "fleet.json"]).ok();
    server
}

#[test]
fn imported_grains_decide_the_first_answer_and_are_no_check_in() {
    let server = fleet("groups: [{name: dev, rule: grains.tier = 'dev', environment: dev}]");
    assert_eq!(server.node("m1")["status"], "expected");
    let before = last_event(&server);
    assert_eq!(
        server.cli(&["import", "grains", "fleet.json"]).ok(),
        "Stored the grains of 0 nodes; 2 already known.\n"
    );
    assert_eq!(last_event(&server), before);
    assert_eq!(server.get("/minion/m1").placement(), "dev by rule");

    server.write("call.json", r#"{"local": {"id": "m3", "os": "Debian"}}"#);
    server.write("silent.json", r#"{"m4": {"id": "m4"}, "m5": false}"#);
    server
        .cli(&["import", "grains", "call.json", "silent.json"])
        .fails(1, "skipped `m5`");
    assert_eq!(cached(&server, "m3")["grains"]["os"], "Debian");
    assert!(!is_unknown(&server, "m4") && is_unknown(&server, "local"));
}

#[test]
fn each_import_names_the_other_for_a_file_of_the_wrong_tool() {
    let server = Server::start();
    for grains in [
        FLEET,
        r#"{"local": {"id": "m1", "fqdn": "m1"}}"#,
        "m1:\n  id: m1\n",
        r#"{"m1": {"ret": {"id": "m1"}}}"#,
        "{\"m1\": {\"id\": \"m1\"}}\n{\"m2\": {\"id\": \"m2\"}}",
    ] {
        server.write("fleet.json", grains);
        server
            .cli(&["import", "facts", "fleet.json"])
            .fails(1, "holdfast import grains");
    }
    server.write("fleet.json", r#"{"a": {"fqdn": "a"}, "b": {"fqdn": "b"}}"#);
    server
        .cli(&["import", "facts", "fleet.json"])
        .fails(1, "several nodes");
    server.write("web1.json", r#"{"fqdn": "web1", "os": {"name": "Debian"}}"#);
    server
        .cli(&["import", "grains", "web1.json"])
        .fails(1, "holdfast import facts");
    assert_eq!(server.cli(&["nodes", "--names"]).ok(), "");
}

#[test]
fn a_minions_classes_become_its_states_in_order_but_only_with_the_flag() {
    let server =
        fleet("groups: [{name: all, states: [baseline, surplus], parameters: {surplus: 1}}]");
    let body = r#"echo 'classes: [network, baseline]'; echo 'parameters: {ports: {443: b, 80: a}}'
[ "$1" = m1 ] || echo 'environment: prod-eu'"#;
    script(&server, "enc", body);
    for command in [&["import", "enc"][..], &["compare"]] {
        for nodes in [&[][..], &["--node", "m1"]] {
            let output = server.cli(&[command, &["./enc"], nodes].concat());
            assert!(format!("{output:?}").contains("--salt"), "{output:?}");
        }
    }
    assert!(server.node("m1")["assignment"].is_null());

    server.cli(&["compare", "--salt", "./enc"]).fails(3, "");
    server.cli(&["import", "enc", "--salt", "./enc"]).ok();
    server.cli(&["compare", "--salt", "./enc"]).ok();
    for (minion, saltenv) in [("m1", "base"), ("m2", "prod-eu")] {
        let answer = server.get(&format!("/minion/{minion}")).ok();
        assert_eq!(answer["states"], json!({saltenv: ["network", "baseline"]}));
        assert_eq!(
            answer["pillar"].to_string(),
            r#"{"ports":{"443":"b","80":"a"}}"#
        );
    }
    let before = last_event(&server);
    server.cli(&["import", "enc", "--salt", "./enc"]).ok();
    assert_eq!(last_event(&server), before);
}

#[test]
fn an_import_warns_of_a_hosts_other_tool_and_of_a_policy_that_sorts() {
    let server = fleet("order: sorted");
    server.report("m1", json!({"a": 1})).ok();
    script(&server, "enc", "echo 'parameters: {site: north}'");
    let output = server.cli(&["import", "enc", "./enc"]);
    let output = output.fails(0, "m1: Puppet and Salt share");
    assert!(output.stderr.contains("`order: sorted`"), "{output:?}");
}
