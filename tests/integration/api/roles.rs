use serde_json::{Value, json};

use crate::harness::Server;

/// Tokens by their role. `team` is a deployer of one part, and `person` has signed in and has the role `operator`.
const CALLERS: [&str; 7] = [
    "classifier",
    "viewer",
    "operator",
    "deployer",
    "admin",
    "team",
    "person",
];
const READERS: &[&str] = &["viewer", "operator", "deployer", "admin", "team", "person"];

/// Who may call a route, or nothing if it is open to all. A route that is not named here is for admins alone.
fn allowed(method: &str, path: &str) -> Option<&'static [&'static str]> {
    let segments: Vec<&str> = path.split('/').skip(1).collect();
    Some(match (method, segments.as_slice()) {
        ("GET", ["healthz" | "readyz" | "openapi.yaml"]) => return None,
        (_, ["api", "v1", "login", ..]) => return None,
        ("GET", ["whoami"]) => &CALLERS,
        (
            _,
            ["node" | "minion", ..]
            | ["salt", "events"]
            | ["api", "hosts", "facts"]
            | ["api", "config_reports"],
        ) => &["classifier", "admin"],
        (
            "GET",
            ["metrics"]
            | [
                "api",
                "v1",
                "nodes" | "counts" | "inventory" | "policy" | "events" | "environments"
                | "rollouts",
                ..,
            ],
        ) => READERS,
        ("POST", ["api", "v1", "policy", "plan"]) => READERS,
        (
            _,
            [
                "api",
                "v1",
                "nodes",
                _,
                "pin" | "freeze" | "assignment" | "hold",
            ]
            | ["api", "v1", "changes"],
        ) => &["operator", "admin", "person"],
        (_, ["api", "v1", "policy" | "environments" | "rollouts", ..]) => &["deployer", "admin"],
        _ => &["admin"],
    })
}

#[test]
fn every_route_admits_exactly_its_roles() {
    let server = Server::start();
    let callers = CALLERS.map(|role| match role {
        "team" => (
            role,
            server.as_grant(json!({"name": role, "role": "deployer", "scope": {"parts": ["web"]}})),
        ),
        "person" => {
            server
                .json(
                    "POST",
                    "/api/v1/grants/group",
                    &json!({"name": "ops", "role": "operator"}),
                )
                .ok();
            let login =
                "INSERT INTO logins VALUES (sha256('hfp_1'), true, 'alice', '{ops}', 'infinity')";
            server.database.sql(login).unwrap();
            (role, server.with_token(Some("hfp_1")))
        }
        _ => (role, server.as_role(&format!("the-{role}"), role)),
    });
    let specification: Value =
        holdfast::formats::document::parse(include_str!("../../../openapi.yaml")).unwrap();
    let mut walked = 0;
    for (template, methods) in specification["paths"].as_object().unwrap() {
        let path = template
            .replace("{name}", "n")
            .replace("{id}", "n")
            .replace("{group}", "g")
            .replace("{command}", "pause")
            .replace("{kind}", "group")
            .replace("{tool}", "puppet");
        for method in methods
            .as_object()
            .unwrap()
            .keys()
            .map(|method| method.to_uppercase())
        {
            let allowed = allowed(&method, template);
            let anonymous = server.with_token(None).send(&method, &path, &[], "").status;
            let wanted: &[u16] = match allowed {
                Some(_) => &[401],
                // This server has no provider.
                None if template.contains("login") => &[400, 404, 422],
                None => &[200],
            };
            assert!(
                wanted.contains(&anonymous),
                "{method} {template} without a token: {anonymous}"
            );
            if template == "/api/v1/login" {
                // It would sign the person out.
                continue;
            }
            let body = if template.ends_with("rollback") {
                "version: 0"
            } else {
                ""
            };
            for (role, caller) in &callers {
                let status = caller.send(&method, &path, &[], body).status;
                assert!(
                    status < 500 && ![401, 405].contains(&status),
                    "{method} {template} as {role}: {status}"
                );
                assert_eq!(
                    status != 403,
                    allowed.is_none_or(|roles| roles.contains(role)),
                    "{method} {template} as {role}"
                );
            }
            walked += 1;
        }
    }
    assert!(walked >= 70, "{walked}");
}

#[test]
fn an_operator_sets_environments_and_labels_but_no_content() {
    let server = Server::start();
    let operator = server.as_role("alice", "operator");
    operator
        .assign("n", json!({"environment": "test", "labels": {"a": "b"}}))
        .ok();
    operator
        .assign("n", json!({"classes": ["sudo"]}))
        .refused(403, "classes, parameters or states");
    server
        .assign("n", json!({"parameters": {"key": "secret"}}))
        .ok();
    let patch = |patch| operator.json("PATCH", "/api/v1/nodes/n/assignment", &patch);
    patch(json!({"labels": {"a": "c"}})).ok();
    // Even the stored value is refused, or a right guess would show.
    patch(json!({"parameters": {"key": "secret"}})).refused(403, "parameters");
    operator
        .assign("n", json!({"environment": "test"}))
        .refused(403, "parameters");
    operator
        .delete("/api/v1/nodes/n/assignment")
        .refused(403, "parameters");
    operator
        .json(
            "POST",
            "/api/v1/changes",
            &json!({"action": "forget", "names": ["n"]}),
        )
        .refused(403, "forget");
    assert_eq!(server.ask("n").ok()["parameters"], json!({"key": "secret"}));
}

#[test]
fn a_scope_covers_both_what_is_replaced_and_the_result() {
    let server = Server::with_policy(
        "groups: [{name: vault, rule: labels.role = 'vault', environment: secure}]",
    );
    let scope = json!({"names": ["web*"], "environments": ["dev*"]});
    let alice = server.as_grant(json!({"name": "alice", "role": "operator", "scope": scope}));
    alice.pin("web1", "development").ok();
    alice.delete("/api/v1/nodes/web1/pin").ok();
    alice
        .pin("db1", "development")
        .refused(403, "node `db1` is outside the scope");
    alice
        .pin("web1", "production")
        .refused(403, "environment `production` is outside the scope");
    alice
        .assign("web1", json!({"labels": {"role": "vault"}}))
        .refused(403, "`secure`");

    server.pin("web2", "production").ok();
    alice
        .pin("web2", "development")
        .refused(403, "`production`");
    alice
        .delete("/api/v1/nodes/web2/pin")
        .refused(403, "`production`");
    server
        .assign("web3", json!({"environment": "production"}))
        .ok();
    alice
        .assign("web3", json!({"environment": "development"}))
        .refused(403, "`production`");
    alice
        .pin("web3", "development")
        .refused(403, "`production`");

    let both = json!({"action": {"pin": {"environment": "development"}}, "names": ["web1", "web2"], "replace": true});
    alice
        .json("POST", "/api/v1/changes", &both)
        .refused(403, "`web2`");
    assert_eq!(server.node("web1")["pin"], Value::Null);
}

#[test]
fn a_label_cannot_prepare_a_move_out_of_scope_before_the_node_reports() {
    let server = Server::with_policy(
        "groups: [{name: pci, rule: labels.x = 1 and facts.kernel = 'Linux', environment: pci}]",
    );
    let alice = server
        .as_grant(json!({"name": "alice", "role": "operator", "scope": {"environments": ["dev"]}}));
    alice
        .assign("new", json!({"labels": {"x": 1}}))
        .refused(403, "`pci`");
    alice.assign("new", json!({"labels": {"x": 2}})).ok();
}
