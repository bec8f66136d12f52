//! `import enc` and `compare`.

use serde_json::{Value, json};

use super::{last_event, script};
use crate::harness::Server;

const POLICY: &str = "groups:
- {name: common, classes: [base], parameters: {ratio: 1.50}}
- {name: dev, rule: facts.tier = 'dev', environment: development}
";

const SCRIPT: &str = r#"
echo 'parameters: {ratio: 1.5}'
case $1 in
  web*) echo 'environment: development'; echo 'classes: [base, web]' ;;
  db*) echo 'environment: test'; echo 'classes: {base: , db: {mode: 0755, password: hunter2}}' ;;
  *) echo "who is $1?" >&2; exit 1 ;;
esac"#;

fn fleet() -> Server {
    let server = Server::with_policy(POLICY);
    script(&server, "enc", SCRIPT);
    for name in ["web1", "web2", "db1"] {
        server.write(&format!("facts/{name}.json"), r#"{"tier": "dev"}"#);
    }
    server.cli(&["import", "facts", "facts"]).ok();
    server
        .json("POST", "/minion/salty", &json!({"grains": {"a": 1}}))
        .ok();
    server
}

#[test]
fn compare_groups_the_differences_and_is_no_check_in() {
    let server = fleet();
    server.apply(&format!("{POLICY}sensitive: [password]"));
    let before = last_event(&server);
    assert_eq!(
        server.cli(&["compare", "./enc"]).fails(3, "").stdout,
        "2 nodes: web1, web2
  - class web

1 node: db1
  ~ environment: test -> development (rule)
  - class db
  - class parameter db::mode
  - class parameter db::password

Differences on 3 of 3 nodes. With holdfast, `+` is added and `-` is lost.
"
    );
    let as_json = server
        .cli(&["compare", "./enc", "--json"])
        .fails(3, "")
        .stdout;
    assert!(!as_json.contains("hunter2"));
    assert_eq!(
        serde_json::from_str::<Value>(&as_json).unwrap()["groups"][0]["nodes"],
        json!(["web1", "web2"])
    );
    assert_eq!(
        (last_event(&server), &server.node("web1")["status"]),
        (before, &json!("expected"))
    );
}

#[test]
fn only_what_differs_is_assigned_until_the_policy_gives_it() {
    let server = fleet();
    server
        .assign(
            "web1",
            json!({"labels": {"rack": "4"}, "classes": ["stale"]}),
        )
        .ok();
    server.cli(&["import", "enc", "./enc", "--dry-run"]).ok();
    assert!(server.node("db1")["assignment"].is_null());
    let output = server
        .cli(&["import", "enc", "./enc"])
        .fails(0, "look like secrets")
        .fails(0, "`db::password`");
    assert!(!format!("{output:?}").contains("hunter2"));
    assert_eq!(
        server.node("web1")["assignment"],
        json!({"environment": null, "labels": {"rack": "4"}, "classes": {"web": {}}, "parameters": {}, "states": []})
    );
    assert_eq!(
        server.node("db1")["assignment"]["classes"],
        json!({"db": {"mode": 493, "password": "hunter2"}})
    );
    let clean = "No differences: holdfast and the old ENC agree on 3 nodes.\n";
    assert_eq!(server.cli(&["compare", "./enc"]).ok(), clean);
    let before = last_event(&server);
    assert!(
        server
            .cli(&["import", "enc", "./enc"])
            .ok()
            .starts_with("Nothing to change")
    );
    assert_eq!(last_event(&server), before);

    server.apply(&format!(
        "{POLICY}- {{name: web, rule: name ~ '^web', classes: [web]}}"
    ));
    server
        .cli(&["assign", "--prune", "--query", "name is not null"])
        .ok();
    assert!(server.node("web2")["assignment"].is_null());
    assert_eq!(server.cli(&["compare", "./enc"]).ok(), clean);
    assert_eq!(
        server.report("web1", json!({"tier": "live"})).placement(),
        "production by default"
    );
}

#[test]
fn one_failure_stops_the_import_unless_it_is_skipped() {
    let server = fleet();
    server.write("names.txt", "web1\nodd1\nodd2\n");
    let import = ["import", "enc", "./enc", "--file", "names.txt"];
    server
        .cli(&import)
        .fails(
            1,
            "`odd1`: the old ENC failed: it ended with exit status: 1, saying `who is odd1?`",
        )
        .fails(1, "`odd2`");
    assert!(server.node("web1")["assignment"].is_null());
    server
        .cli(&[&import[..], &["--skip-failures"]].concat())
        .fails(0, "skipped `odd2`");
    let compared = server
        .cli(&["compare", "./enc", "--file", "names.txt"])
        .fails(3, "")
        .stdout;
    assert!(
        compared.starts_with("2 nodes: odd1, odd2\n  the old ENC failed"),
        "{compared}"
    );

    let short_names = server.cli(&["compare", "./enc", "--node", "a", "--node", "e"]);
    let grouped =
        "2 nodes: a, e\n  the old ENC failed: it ended with exit status: 1, saying `who is NODE?`";
    assert!(short_names.stdout.starts_with(grouped), "{short_names:?}");

    for (body, complaint) in [
        ("exec sleep 60", "`--enc-timeout` of 3s"),
        ("exec yes", "16 MiB"),
        ("true", "printed nothing"),
        ("echo 'parameters: {facts: 1}'", "`facts` is reserved"),
    ] {
        script(&server, "broken", body);
        let timeout = if body.contains("sleep") { "3s" } else { "60s" };
        server
            .cli(&[
                "import",
                "enc",
                "./broken",
                "--node",
                "web1",
                "--enc-timeout",
                timeout,
            ])
            .fails(1, complaint);
    }
    server
        .cli(&["compare", "./missing"])
        .fails(1, "cannot run `./missing`");
    Server::start()
        .cli(&["compare", "true"])
        .fails(1, "no Puppet node");
}

#[test]
fn the_command_runs_in_parallel_without_a_shell_or_the_token() {
    let server = Server::start();
    // Each copy waits for the other, so one at a time would time out.
    let body = r#"touch "$2"; until [ -e a ] && [ -e b ]; do sleep 0.1; done
echo "parameters: {given: '$1$HOLDFAST_TOKEN'}""#;
    script(&server, "enc", body);
    server
        .cli(&[
            "import",
            "enc",
            "./enc $HOME;*",
            "--node",
            "a",
            "--node",
            "b",
        ])
        .ok();
    assert_eq!(server.ask("a").ok()["parameters"]["given"], "$HOME;*");
}

#[test]
fn what_no_assignment_can_put_right_is_a_warning_and_a_difference() {
    let server = fleet();
    server
        .report("own", json!({"agent_specified_environment": "test"}))
        .ok();
    script(&server, "enc", "echo 'parameters: {ratio: 1.5}'");
    server
        .cli(&["import", "enc", "./enc", "--node", "own"])
        .fails(0, "own: the old ENC lets the agent choose");
    let compare = || server.cli(&["compare", "./enc", "--node", "own"]);
    assert!(
        compare()
            .fails(3, "")
            .stdout
            .contains("environment: test (the agent's choice) -> production (default)")
    );
    server.apply("groups: [{name: all, classes: [base], environment_from: facts.agent_specified_environment, parameters: {ratio: 1.5}}]");
    compare().ok();
}

#[test]
fn another_order_is_a_difference_and_the_import_puts_it_right() {
    let server = Server::with_policy(
        "groups: [{name: g, classes: {app: , extra: , yumrepos: {own: 1}}, parameters: {rules: {deny: 0, permit: 1}, extra: 1}}]",
    );
    server.report("web1", json!({"a": 1})).ok();
    let body = "echo 'classes: [yumrepos, app]'; echo 'parameters: {rules: {permit: 1, deny: 0}, ports: {80: a}}'";
    script(&server, "enc", body);
    let differences = server.cli(&["compare", "./enc"]).fails(3, "").stdout;
    for line in [
        r#"["yumrepos","app"] -> ["app","yumrepos"]"#,
        r#"{"permit":1,"deny":0} -> {"deny":0,"permit":1}"#,
    ] {
        assert!(differences.contains(line), "{differences}");
    }
    server.cli(&["import", "enc", "./enc"]).ok();
    server.cli(&["compare", "./enc"]).ok();
    let answer = server.get("/node/web1").text;
    assert_eq!(
        answer.split_whitespace().collect::<String>(),
        r#"---"classes":"yumrepos":{}"app":{}"environment":"production""parameters":"rules":"permit":1"deny":0"ports":80:"a""#
    );

    script(&server, "enc", &body.replace("80", "\"80\""));
    server.cli(&["compare", "./enc"]).fails(3, "");
}
