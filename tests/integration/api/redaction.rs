use serde_json::json;

use crate::harness::{Reply, Server, eventually};

/// Every secret in this file starts with `hush`.
fn policy(version: u32) -> String {
    format!(
        "sensitive: ['*password*']
groups:
  - name: db  # the old one was hush-comment
    classes: {{postgres: {{password: hush-class-{version}, port: 5432}}}}
    parameters: {{app: {{DB_Password: hush-nested-{version}}}, site: north}}
  - name: loop
    rule: facts.app.password = 'hush-rule' or facts.app is null or labels.password = 'hush-label'
    environment: development
"
    )
}

fn server_with_secrets() -> Server {
    let server = Server::with_policy(&policy(1));
    for password in ["hush-rule", "hush-fact", "hush-rule"] {
        let report = json!({"facts": {"app": {"password": password, "port": 80}}, "trusted": {"password": "hush-trusted"}});
        server.post_report("held", report).ok();
    }
    assert_eq!(server.node("held")["source"], "hold");
    for name in ["n", "gone"] {
        server
            .json(
                "POST",
                &format!("/minion/{name}"),
                &json!({"grains": {"password": "hush-grain"}}),
            )
            .ok();
        let classes = json!({"own": {"password": "hush-own-class"}});
        server.assign(name, json!({"labels": {"password": "hush-label"}, "parameters": {"password": "hush-own"}, "classes": classes})).ok();
        server.ask(name).ok();
    }
    server.delete("/api/v1/nodes/gone").ok();
    server.apply(&policy(2));
    server.ask("n").ok();
    server
}

#[test]
fn secrets_reach_classifiers_and_admins_but_no_other_read_path_or_log() {
    let server = server_with_secrets();
    let paths = [
        "nodes/held",
        "nodes/held/facts",
        "nodes/held/explanation",
        "nodes/held/history",
        "nodes/held/history?at=now",
        "nodes/n",
        "nodes/n/facts",
        "nodes/n/assignment",
        "nodes/n/explanation",
        "nodes/n/explanation?tool=salt",
        "nodes/n/history?at=now",
        "nodes?columns=facts.app,labels.password",
        "nodes?at=now",
        "counts?by=facts.app.password",
        "events",
        "policy",
        "policy?format=json",
        "policy?version=1",
        "policy/history",
    ];
    for role in ["viewer", "operator", "deployer"] {
        let reader = server.as_role(role, role);
        for path in paths.map(|path| format!("/api/v1/{path}")) {
            let (shown, whole) = (reader.get(&path), server.get(&path));
            assert!(whole.text.contains("hush"), "{path} has no secret to hide");
            assert!(
                shown.status == 200
                    && !shown.text.contains("hush")
                    && shown.text.contains("[redacted]"),
                "{path} as {role}: {}",
                shown.text
            );
        }
        // Leaving `sensitive` out of the proposal must not lift it.
        let plan = reader.send("POST", "/api/v1/policy/plan?list=10", &[], "groups: []");
        assert!(
            plan.ok()["items"][0]["changes"].is_array() && !plan.text.contains("hush"),
            "{}",
            plan.text
        );
    }
    assert_eq!(
        server.as_role("compiler", "classifier").ask("n").ok()["parameters"]["password"],
        "hush-own"
    );
    server
        .query(
            "/api/v1/nodes",
            &[("query", "facts.password = 'hush-query")],
        )
        .refused(400, "quote");
    eventually("the log", || {
        server.log().contains("malformed").then_some(())
    });
    assert!(!server.log().contains("hush"));
}

#[test]
fn a_secret_cannot_be_guessed_by_searching_or_planning() {
    let server = server_with_secrets();
    let (viewer, operator) = (
        server.as_role("viewer", "viewer"),
        server.as_role("operator", "operator"),
    );
    let probe = "facts.app.password ~ '^h'";
    viewer
        .query("/api/v1/nodes", &[("query", probe)])
        .refused(403, "sensitive");
    viewer
        .query("/api/v1/counts", &[("query", probe)])
        .refused(403, "sensitive");
    operator
        .json(
            "POST",
            "/api/v1/changes",
            &json!({"action": "unpin", "query": probe, "dry_run": true}),
        )
        .refused(403, "sensitive");
    viewer
        .json(
            "POST",
            "/api/v1/policy/plan",
            &json!({"groups": [{"name": "probe", "rule": probe}]}),
        )
        .refused(403, "sensitive");
    assert_eq!(
        server.query("/api/v1/nodes", &[("query", probe)]).ok()["items"][0]["name"],
        "held"
    );
}

#[test]
fn old_secrets_stay_hidden_when_the_pattern_goes_and_a_redacted_policy_cannot_be_applied() {
    let server = server_with_secrets();
    let deployer = server.as_role("ci", "deployer");
    let redacted = deployer.get("/api/v1/policy");
    assert_eq!(redacted.header("holdfast-redacted"), Some("true"));
    deployer
        .put_policy(&redacted.text)
        .refused(422, "start from the original");
    server.apply("groups: []");
    server.apply("groups: [] # a version later");
    server.delete("/api/v1/nodes/n/assignment").ok();
    server.ask("n").ok();
    for path in [
        "/api/v1/events",
        "/api/v1/events?limit=1",
        "/api/v1/policy/history",
        "/api/v1/policy?version=2",
        "/api/v1/nodes/held/history",
    ] {
        assert!(!deployer.get(path).text.contains("hush"), "{path}");
    }
}

#[test]
fn a_secret_stays_hidden_in_the_versions_from_before_it_was_marked() {
    let unmarked = "groups: [{name: a, parameters: {key: hush}}]";
    let server = Server::with_policy(unmarked);
    server.apply(&format!("sensitive: [key]\n{unmarked}"));
    server.apply("groups: []");
    let viewer = server.as_role("viewer", "viewer");
    for reply in [
        viewer.get("/api/v1/policy?version=1"),
        viewer.get("/api/v1/policy/history"),
        viewer.send("POST", "/api/v1/policy/plan?version=1", &[], ""),
    ] {
        assert!(
            reply.status == 200 && !reply.text.contains("hush"),
            "{reply:?}"
        );
    }
}

#[test]
fn a_plan_neither_confirms_a_guess_nor_shows_a_secret_as_an_environment() {
    let server = server_with_secrets();
    let (viewer, deployer) = (
        server.as_role("viewer", "viewer"),
        server.as_role("ci", "deployer"),
    );
    let plan = |caller: &crate::harness::Api, document| {
        caller.send("POST", "/api/v1/policy/plan?list=9", &[], document)
    };
    assert_eq!(plan(&viewer, policy(2)).ok(), plan(&viewer, policy(3)).ok());
    assert!(plan(&viewer, policy(3)).text.contains("are not counted"));
    assert_eq!(plan(&deployer, policy(3)).ok()["changed"], 2);
    plan(
        &deployer,
        "groups: [{name: a, environment_from: facts.app.password}]".to_owned(),
    )
    .refused(403, "sensitive");
}

#[test]
fn a_right_guess_gets_the_same_reply_as_a_wrong_one() {
    // With this many siblings, groups are found through the policy's index.
    let others = String::from_iter((0..8).map(|it| format!(", {{name: g{it}}}")));
    let policy = |rule: &str| {
        format!(
            "sensitive: [password]\ngroups: [{{name: a, rule: {rule}, environment: test}}{others}]"
        )
    };
    let server = Server::with_policy(&policy("facts.password = 'hush'"));
    server.report("n", json!({"password": "hush"})).ok();
    let (viewer, operator) = (
        server.as_role("v", "viewer"),
        server.as_role("o", "operator"),
    );
    let assert_alike = |attempt: &dyn Fn(&str) -> Reply| {
        let [right, wrong] = ["hush", "nope"].map(|guess| {
            server
                .assign("n", json!({"labels": {"password": "hush"}}))
                .ok();
            let events = server.events("").len();
            let reply = attempt(guess);
            let times = regex::Regex::new(r"\d{4}-[0-9T:.-]+Z").unwrap();
            (
                reply.status,
                times.replace_all(&reply.text, "").into_owned(),
                server.events("").len() - events,
            )
        });
        assert_eq!(right, wrong);
    };
    for (action, dry_run) in [
        ("patch", true),
        ("assign", true),
        ("patch", false),
        ("assign", false),
    ] {
        assert_alike(&|guess| {
            let action = json!({action: {"labels": {"password": guess}}});
            operator.json(
                "POST",
                "/api/v1/changes",
                &json!({"action": action, "names": ["n"], "dry_run": dry_run}),
            )
        });
    }
    for method in ["PUT", "PATCH"] {
        assert_alike(&|guess| {
            operator.json(
                method,
                "/api/v1/nodes/n/assignment",
                &json!({"labels": {"password": guess}}),
            )
        });
    }
    for name in ["name: a", "name: copy"] {
        assert_alike(&|guess| {
            let document = policy(&format!("facts.password = '{guess}'")).replace("name: a", name);
            viewer.send("POST", "/api/v1/policy/plan", &[], document)
        });
    }
}
