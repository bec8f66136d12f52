//! Taking away, merging maps, and Hiera data.

use serde_json::json;

use super::{Person, Shell, assert_says};
use crate::harness::Server;

const POLICY: &str = "
sensitive: [db::password]
groups:
  - name: all
    classes: {ntp: {servers: {a: 1}}, motd: , app: }
    states: [ntp, {shared: motd}, app]
    parameters: {site: north, limits: {files: {soft: 1, hard: 2}, list: [a]}}
    data: {ntp::burst: true, db::password: hunter2, banner: '%{facts.kernel}'}
  - name: bare
    rule: name ~ '^bare'
    remove: {classes: [ntp, absent], states: [motd], parameters: [site], data: [banner]}
  - name: deep
    rule: name ~ '^deep'
    merge: deep
    classes: {ntp: {servers: {b: 2}}}
    parameters: {limits: {files: {soft: 9}, list: [b], new: 1}}
  - name: shallow
    rule: name ~ '^shallow'
    parameters: {limits: {new: 1}}
";

#[test]
fn a_group_takes_away_what_earlier_ones_gave_and_why_says_so() {
    let server = Server::with_policy(POLICY);
    let answer = server.ask("bare1").ok();
    assert_eq!(answer["classes"], json!({"motd": {}, "app": {}}));
    assert!(answer["parameters"].get("site").is_none());
    assert!(
        answer["parameters"]["holdfast"]["data"]
            .get("banner")
            .is_none()
    );
    let states = &server.get("/minion/bare2").ok()["states"];
    assert_eq!(*states, json!({"base": ["ntp", "app"]}));
    assert_says(
        &server.sh("why bare1").ok(),
        &["It does not get:", "class ntp", "bare", "It gets:"],
    );
    assert_eq!(server.names(r#"'class = "ntp"'"#), [""; 0]);
}

#[test]
fn an_assignment_takes_away_until_its_removals_are_dropped() {
    let server = Server::with_policy(POLICY);
    let whole = server.ask("web1").ok();
    server.sh("assign web1 --class motd -p site=south").ok();
    server
        .sh("assign web1 --remove-class motd --remove-parameter site")
        .ok();
    server.sh("assign web1 --prune").ok();
    let answer = server.ask("web1").ok();
    assert!(answer["classes"].get("motd").is_none() && answer["parameters"].get("site").is_none());
    server.sh("unassign web1 --removals").ok();
    assert_eq!(server.ask("web1").ok(), whole);
}

#[test]
fn only_a_deep_group_merges_maps_and_lists_are_replaced() {
    let server = Server::with_policy(POLICY);
    let deep = server.ask("deep1").ok();
    assert_eq!(
        deep["parameters"]["limits"].to_string(),
        r#"{"files":{"soft":9,"hard":2},"list":["b"],"new":1}"#
    );
    assert_eq!(deep["classes"]["ntp"]["servers"], json!({"a": 1, "b": 2}));
    let shallow = server.ask("shallow1").ok();
    assert_eq!(shallow["parameters"]["limits"], json!({"new": 1}));
    server
        .put_policy("groups: [{name: g, merge: deeper}]")
        .refused(422, "deep");
}

#[test]
fn hiera_data_goes_to_puppet_alone_and_its_secrets_stay_hidden() {
    let server = Server::with_policy(POLICY);
    server
        .sh("assign web1 --data ntp::burst:=false --data db::password=s3cret")
        .ok();
    assert_eq!(
        server.ask("web1").ok()["parameters"]["holdfast"],
        json!({"data": {"ntp::burst": false, "db::password": "s3cret", "banner": "%{facts.kernel}"}})
    );
    assert!(!server.get("/minion/m1").text.contains("burst"));

    server.sh("unassign web1 --data db::password").ok();
    server.sh("freeze web1").ok();
    server.ask("web1").ok();
    let viewer = Person::new(&server, "vera", "viewer");
    assert_says(&viewer.sh("why web1").ok(), &["db::password", "[redacted]"]);
    for command in [
        "why web1",
        "policy show",
        "events",
        "nodes",
        "policy history",
    ] {
        let shown = viewer.sh(&format!("{command} --json")).ok();
        assert!(
            !shown.contains("hunter2") && !shown.contains("s3cret"),
            "{shown}"
        );
    }
}

#[test]
fn one_class_parameter_can_be_unassigned() {
    let server = Server::start();
    server
        .sh("assign web1 --class-parameter p::x:=1 --class-parameter p::y:=2")
        .ok();
    server
        .sh("unassign web1 --parameter p::x")
        .fails(0, "use `--class-parameter`");
    server
        .sh("unassign web1 --class-parameter p::x --class-parameter other::x")
        .ok();
    assert_eq!(server.ask("web1").ok()["classes"], json!({"p": {"y": 2}}));
}
