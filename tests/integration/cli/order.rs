//! Classes and maps arrive in the order written, and keys with their types.

use serde_json::json;

use super::{Shell, assert_says};
use crate::harness::Server;

const POLICY: &str = "
groups:
  - name: first
    classes: {yumrepos: {z: 1, a: 2}, app: }
    states: [{web: z}, {base: a}]
    parameters:
      rules: {permit_office: 192.0.2.0/24, deny_all: 0.0.0.0/0}
      ports: [{443: https, 80: http, '22': ssh, true: on}]
  - name: second
    classes: {base: , yumrepos: {m: 3, z: 4}}
";
const CLASSES: &str = r#"{"yumrepos":{"z":4,"a":2,"m":3},"app":{},"base":{}}"#;
const PARAMETERS: &str = r#"{"rules":{"permit_office":"192.0.2.0/24","deny_all":"0.0.0.0/0"},"ports":[{"443":"https","80":"http","22":"ssh","true":"on"}]}"#;

fn part(server: &Server, node: &str, key: &str) -> String {
    server.ask(node).ok()[key].to_string()
}

fn yaml(server: &Server, node: &str) -> String {
    server.get(&format!("/node/{node}")).text
}

#[test]
fn a_class_keeps_its_first_place_and_a_key_its_type() {
    let server = Server::with_policy(POLICY);
    assert_eq!(part(&server, "web1", "classes"), CLASSES);
    assert_eq!(part(&server, "web1", "parameters"), PARAMETERS);
    let keys = [r#" 443: "https" 80: "http" "22": "ssh" true: "on""#];
    assert_says(&yaml(&server, "web1"), &keys);
    assert_says(&server.sh("enc web1").ok(), &keys);

    let minion = server.get("/minion/m1").ok();
    assert_eq!(minion["pillar"].to_string(), PARAMETERS);
    assert_eq!(
        minion["states"].to_string(),
        r#"{"web":["z"],"base":["a"]}"#
    );
}

#[test]
fn a_json_policy_keeps_its_order_and_sorted_keeps_the_first_releases() {
    let server =
        Server::with_policy(r#"{"groups": [{"name": "g", "classes": {"z": {}, "a": {}}}]}"#);
    assert_eq!(part(&server, "web1", "classes"), r#"{"z":{},"a":{}}"#);

    server.apply(&format!("order: sorted{POLICY}"));
    server.sh("assign web1 --class zz --class aa").ok();
    assert_eq!(
        part(&server, "web1", "classes"),
        r#"{"aa":{},"app":{},"base":{},"yumrepos":{"a":2,"m":3,"z":4},"zz":{}}"#
    );
    assert_says(&yaml(&server, "web1"), &["deny_all", "permit_office"]);
}

#[test]
fn an_assignment_keeps_its_order_through_changes_a_freeze_an_export_and_a_restart() {
    let mut server = Server::with_policy(POLICY);
    server.write(
        "own.yaml",
        "classes: [zz, app, mm]\nparameters: {own: {9: a, 1: b, 5: c}}",
    );
    server.sh("assign web1 --from own.yaml").ok();
    server.sh("assign web1 --class aa --label rack=4").ok();
    server.sh(r#"assign web1 -p own:={"1":null,"0":"d"}"#).ok();
    let answer = yaml(&server, "web1");
    let order = ["yumrepos", "app", "base", "zz", "mm", "aa"];
    assert_says(&answer, &order);
    assert_says(&answer, &[r#""own": 9: "a" 5: "c" "0": "d""#]);

    server.sh("freeze web1").ok();
    assert_eq!(yaml(&server, "web1"), answer);
    server.restart();
    assert_eq!(yaml(&server, "web1"), answer);
    for flags in ["", "--json"] {
        let other = Server::start();
        other.write("export", server.sh(&format!("export {flags}")).ok());
        other.sh("import ./export").ok();
        assert_eq!(yaml(&other, "web1"), answer, "{flags}");
        other.sh("thaw web1").ok();
        assert_eq!(yaml(&other, "web1"), answer, "{flags}");
    }
}

#[test]
fn a_plan_and_an_event_report_a_change_of_order_alone() {
    let policy = |classes, rules| {
        format!(
            "groups: [{{name: g, classes: [a, {classes}, z], parameters: {{rules: {{{rules}}}}}}}]"
        )
    };
    let server = Server::with_policy(&policy("repo, app", "x: 1, y: 2"));
    server.report("web1", json!({"a": 1})).ok();
    for (file, expected) in [
        (
            policy("app, repo", "x: 1, y: 2"),
            r#"["repo","app"] -> ["app","repo"]"#,
        ),
        (
            policy("repo, app", "y: 2, x: 1"),
            r#"{"x":1,"y":2} -> {"y":2,"x":1}"#,
        ),
    ] {
        server.write("policy.yaml", file);
        let plan = server
            .sh("policy plan policy.yaml --exit-code")
            .fails(3, "");
        assert_says(&plan.stdout, &["1 to stay, with other", expected]);
    }
    server.sh("policy apply policy.yaml --yes").ok();
    server.ask("web1").ok();
    assert_eq!(server.events("kind=node.changed").len(), 1);
}
