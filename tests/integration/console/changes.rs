use serde_json::json;

use super::{Visitor, assert_page};
use crate::harness::Server;

#[test]
fn roles_and_scopes_hold_in_every_form() {
    let server = Server::start();
    server.pin("db1", "test").ok();
    let pin = |name| [("name", name), ("environment", "canary"), ("confirm", "1")];
    let policy = [
        ("document", "default_environment: test"),
        ("base_version", "0"),
    ];
    let [viewer, deployer] =
        ["viewer", "deployer"].map(|role| Visitor::sign_in(&server.as_role(role, role)));
    let scoped = Visitor::sign_in(
        &server.as_grant(json!({"name": "web", "role": "operator", "scope": {"names": ["web*"]}})),
    );
    let before = server.events("");
    for visitor in [&viewer, &deployer, &scoped] {
        assert_page(&visitor.post("/console/pin", &pin("db2")), 403, &[]);
        for action in ["unpin", "release"] {
            assert_page(
                &visitor.post(&format!("/console/nodes/db1/{action}"), &[]),
                403,
                &["Not allowed"],
            );
        }
    }
    for visitor in [&viewer, &scoped] {
        assert_page(
            &visitor.post("/console/policy/apply", &policy),
            403,
            &["may not change the policy"],
        );
    }
    assert_eq!(server.events(""), before);

    assert_eq!(scoped.post("/console/pin", &pin("web1")).status, 303);
    assert_eq!(deployer.post("/console/policy/apply", &policy).status, 303);
    assert_eq!(server.ask("web1").placement(), "canary by pin");
    assert_eq!(server.ask("web2").placement(), "test by default");
}

#[test]
fn someone_elses_pin_is_replaced_only_on_request() {
    let server = Server::start();
    server.pin("web1", "test").ok();
    let visitor = Visitor::sign_in(&server.as_role("on-call", "operator"));
    let pin = [
        ("name", "web1"),
        ("name", "web2"),
        ("environment", "canary"),
        ("seconds", "3600"),
        ("confirm", "1"),
    ];
    assert_page(
        &visitor.post("/console/pin", &pin),
        409,
        &[
            "Nothing was pinned",
            "admin pinned it to test",
            "Replace pins that others own",
        ],
    );
    assert_eq!(server.ask("web2").placement(), "production by default");

    let done = visitor.post("/console/pin", &[&pin[..], &[("replace", "1")]].concat());
    assert_page(
        &visitor.get(done.header("location").unwrap()),
        200,
        &["Pinned 2 nodes", "by on-call, ends in"],
    );
    assert_eq!(server.ask("web1").placement(), "canary by pin");
}

#[test]
fn a_hold_is_released_with_a_reason() {
    let server =
        Server::with_policy("groups: [{name: flip, rule: facts.old = true, environment: test}]");
    for (here, old) in [("production", true), ("test", false), ("production", true)] {
        server
            .post_report(
                "web1",
                json!({"facts": {"old": old}, "collected_in": here, "run": "1"}),
            )
            .ok();
    }
    let visitor = Visitor::sign_in(&server);
    assert_page(
        &visitor.get("/console/nodes/web1"),
        200,
        &["in production in test facts.old true false"],
    );
    let done = visitor.post("/console/nodes/web1/release", &[("reason", "mended")]);
    assert_page(
        &visitor.get(done.header("location").unwrap()),
        200,
        &["Released.", "test because it is in the group"],
    );
    assert_eq!(server.events("kind=node.released")[0]["reason"], "mended");
}

#[test]
fn a_broken_or_overtaken_edit_comes_back_whole() {
    let server = Server::with_policy("default_environment: first\n");
    let visitor = Visitor::sign_in(&server);
    let broken = "# hours of work\r\ngroups:\r\n  - name: a\r\n    enviroment: test\r\n";
    let refusal = visitor.post("/console/policy/plan", &[("document", broken)]);
    assert_page(
        &refusal,
        422,
        &["did you mean environment", "4 | enviroment: test"],
    );
    assert!(refusal.text.contains(&format!(">\n{broken}</textarea>")));

    server.apply("default_environment: theirs\n");
    let edit = [
        ("document", "default_environment: mine\r\n"),
        ("based_on", "1"),
    ];
    assert_page(
        &visitor.post("/console/policy/plan", &edit),
        200,
        &["version 2 has been applied since"],
    );
    let apply = |version| {
        visitor.post(
            "/console/policy/apply",
            &[&edit[..], &[("base_version", version)]].concat(),
        )
    };
    assert_page(
        &apply("1"),
        412,
        &["The policy has changed", "default_environment: mine"],
    );
    assert_eq!(apply("2").status, 303);
    assert_eq!(
        server.get("/api/v1/policy").text,
        "default_environment: mine\n"
    );
}

#[test]
fn a_short_name_is_refused_without_an_offer_to_replace_pins() {
    let server = Server::start();
    server.ask("web1.example.test").ok();
    let pin = [("name", "web1"), ("environment", "test")];
    let refusal = Visitor::sign_in(&server).post("/console/pin", &pin);
    assert_page(&refusal, 409, &["did you mean web1.example.test"]);
    assert!(!refusal.text.contains("Replace pins"));
}
