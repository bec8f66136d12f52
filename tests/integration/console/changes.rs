use serde_json::json;

use super::{Visitor, assert_page, field};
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
                &[],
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
            "Nothing was changed",
            "admin pinned it to test",
            "Replace pins and freezes that others own",
        ],
    );
    assert_eq!(server.ask("web2").placement(), "production by default");

    let done = visitor.post("/console/pin", &[&pin[..], &[("replace", "1")]].concat());
    assert_page(
        &visitor.follow(&done),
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
        &visitor.follow(&done),
        200,
        &["Released 1 node.", "test because it is in the group"],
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
    assert!(
        refusal
            .text
            .contains(&format!(">\n{}</textarea>", broken.replace('\r', "")))
    );

    server.apply("default_environment: theirs\n");
    let edit = [
        ("document", "default_environment: mine\r\n"),
        ("based_on", "1"),
    ];
    let collision = [
        "two edits collide",
        "admin has applied version 2",
        "2 | default_environment: mine",
        "4 | default_environment: theirs",
        "version 2, by admin",
    ];
    assert_page(
        &visitor.post("/console/policy/plan", &edit),
        409,
        &collision,
    );
    for version in ["1", "2"] {
        let fields = [&edit[..], &[("base_version", version)]].concat();
        let refusal = visitor.post("/console/policy/apply", &fields);
        assert_page(&refusal, 409, &collision);
    }
    assert_eq!(
        server.get("/api/v1/policy").text,
        "default_environment: theirs\n"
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

#[test]
fn no_address_can_claim_a_success() {
    let server = Server::with_policy("groups: [{name: all}]");
    server.ask("web1").ok();
    let visitor = Visitor::sign_in(&server);
    for path in [
        "policy?applied=99",
        "nodes?pinned=9",
        "nodes/web1?done=unpinned",
    ] {
        let page = visitor.get(&format!("/console/{path}"));
        assert!(
            page.status == 200 && !page.text.contains("notice good"),
            "{path}"
        );
    }
    let done = visitor.post(
        "/console/change",
        &[("name", "web1"), ("action", "Freeze"), ("confirm", "1")],
    );
    let page = visitor.follow(&done);
    assert!(page.text.contains("notice good"));
    assert!(page.header("set-cookie").unwrap().contains("Max-Age=0"));
}

#[test]
fn every_deed_is_reviewed_and_then_done_in_bulk() {
    let server = Server::start();
    let visitor = Visitor::sign_in(&server);
    for name in ["web1", "web2", "db1"] {
        server.ask(name).ok();
    }
    let deeds: [(&[_], _, _); 6] = [
        (
            &[("action", "Label"), ("label", "team"), ("value", "shop")],
            "/assignment/labels/team",
            r#""shop""#,
        ),
        (
            &[("action", "Freeze"), ("ends", "90m")],
            "/source",
            r#""freeze""#,
        ),
        (&[("action", "Thaw")], "/source", r#""default""#),
        (
            &[
                ("action", "Pin"),
                ("environment", "test"),
                ("ends", "2099-01-05 18:00"),
            ],
            "/pin/expires_at",
            r#""2099-01-05T18:00:00Z""#,
        ),
        (&[("action", "Unpin")], "/source", r#""default""#),
        (
            &[
                ("action", "Pin"),
                ("environment", "test"),
                ("starts", "2099-01-05"),
                ("ends", "3d"),
            ],
            "/scheduled_pin/expires_at",
            r#""2099-01-08T00:00:00Z""#,
        ),
    ];
    let untouched = server.node("db1");
    for (deed, path, expected) in deeds {
        let (selection, before) = (
            [("scope", "all"), ("rule", "name ~ '^web'")],
            server.events(""),
        );
        let review = visitor.post("/console/change", &[deed, &selection].concat());
        assert_page(&review, 200, &["Nothing has changed yet", "2 nodes"]);
        assert_eq!(server.events(""), before);

        let names = field(&review, "name");
        let form = [deed, &[("name", &names), ("confirm", "1")]].concat();
        assert_page(
            &visitor.follow(&visitor.post("/console/change", &form)),
            200,
            &["2 nodes."],
        );
        for name in ["web1", "web2"] {
            let node = server.node(name);
            assert_eq!(
                node.pointer(path).map(|it| it.to_string()).as_deref(),
                Some(expected),
                "{node}"
            );
        }
    }
    assert_eq!(server.node("db1"), untouched);
}

#[test]
fn a_scope_hides_what_it_forbids_and_refuses_once() {
    let server = Server::start();
    let names = Vec::from_iter((0..70).map(|number| format!("db{number}")));
    for name in names.iter().map(String::as_str).chain(["web1"]) {
        server.ask(name).ok();
    }
    server.pin("db1", "test").ok();
    let grant = json!({"name": "web", "role": "operator", "scope": {"names": ["web*"]}});
    let visitor = Visitor::sign_in(&server.as_grant(grant));
    let has_form = |name| {
        visitor
            .get(&format!("/console/nodes/{name}"))
            .text
            .contains("/console/change")
    };
    assert_eq!(["web1", "db1"].map(has_form), [true, false]);
    assert!(!visitor.get("/console").text.contains("/console/admin"));

    let refusal = visitor.post(
        "/console/change",
        &[("name", &names.join(" ")), ("environment", "test")],
    );
    assert_page(&refusal, 403, &["likewise for 69 others", "Cancel"]);
    assert_eq!(refusal.text.matches("web*").count(), 1, "{}", refusal.text);
}

#[test]
fn an_operators_edit_of_an_assignment_keeps_what_they_cannot_see() {
    let server = Server::with_policy("sensitive: [password]");
    let assignment =
        json!({"labels": {"team": "shop", "old": "1"}, "parameters": {"password": "hunter2"}});
    server.assign("web1", assignment).ok();
    let visitor = Visitor::sign_in(&server.as_role("on-call", "operator"));
    let address = "/console/nodes/web1/assignment";
    let state = field(&visitor.open(address), "state");
    let text = "environment: test\nlabels: {team: shop}\n";
    let edit = [("state", state.as_str()), ("document", text)];
    assert_page(
        &visitor.post(address, &edit),
        200,
        &["Nothing has changed yet", "production → test"],
    );

    let done = visitor.post(
        address,
        &[&edit[..], &[("reviewed", text), ("confirm", "1")]].concat(),
    );
    assert_page(&visitor.follow(&done), 200, &["Saved the assignment"]);
    let saved = &server.node("web1")["assignment"];
    assert_eq!(
        [
            &saved["environment"],
            &saved["labels"],
            &saved["parameters"]
        ],
        [
            &json!("test"),
            &json!({"team": "shop"}),
            &json!({"password": "hunter2"})
        ]
    );
}

#[test]
fn a_diff_shows_a_change_at_the_end_of_a_long_line() {
    let policy = |end: &str| {
        format!(
            "groups: [{{name: a, description: {} {end}}}]\n",
            "x".repeat(1500)
        )
    };
    let server = Server::with_policy(&policy("before"));
    let plan =
        Visitor::sign_in(&server).post("/console/policy/plan", &[("document", &policy("later"))]);
    for change in ["<mark>before</mark>", "<mark>later</mark>"] {
        assert!(plan.text.contains(change), "{}", plan.text);
    }
}

#[test]
fn a_roll_out_is_steered_only_from_the_state_that_was_shown() {
    let server = Server::with_policy(
        "groups: [{name: new, environment: canary, rollout: {steps: [10, 50, 100]}}]",
    );
    let (visitor, address) = (Visitor::sign_in(&server), "/console/rollout?group=new");
    let steer = |page, command| {
        let form = [
            ("group", "new"),
            ("seen", &field(page, "seen")),
            ("command", command),
            ("reason", "my reason"),
        ];
        visitor.post("/console/rollout", &form)
    };
    let page = visitor.get(address);
    assert_page(&page, 200, &["running at 10%", "Waiting for"]);
    server
        .as_role("ci", "deployer")
        .send("POST", "/api/v1/rollouts/new/advance", &[], "")
        .ok();
    assert_page(&steer(&page, "abort"), 412, &["running at 50%"]);
    let refusal = steer(&page, "advance");
    assert_page(&refusal, 412, &["running at 50%", "Last changed by ci"]);
    assert_eq!(field(&refusal, "reason"), "my reason");
    assert_page(
        &visitor.follow(&steer(&refusal, "pause")),
        200,
        &["The roll-out is paused at 50%"],
    );

    let viewer = Visitor::sign_in(&server.as_role("vera", "viewer"));
    assert!(!viewer.get(address).text.contains("name=\"command\""));
}

#[test]
fn only_the_same_pin_counts_as_a_double_click() {
    let server = Server::start();
    let visitor = Visitor::sign_in(&server);
    for (name, starts) in [("web1:none", "now"), ("web2:none", "2099-01-05")] {
        let pin = |ends| {
            let form = [
                ("name", name),
                ("environment", "test"),
                ("starts", starts),
                ("ends", ends),
                ("confirm", "1"),
            ];
            visitor.post("/console/change", &form)
        };
        assert_eq!([pin("1d").status, pin("1d").status], [303, 303]);
        assert_page(
            &pin("never"),
            412,
            &["ends admin&#39;s pin to test", "It has no end"],
        );
    }
}

#[test]
fn a_scheduled_pin_is_changed_from_its_own_terms() {
    let server = Server::start();
    let pin = json!({"environment": "test", "starts_at": "2099-01-05T00:00:00Z", "reason": "a migration"});
    server.json("PUT", "/api/v1/nodes/web1/pin", &pin).ok();
    let mut page = Visitor::sign_in(&server).get("/console/nodes/web1");
    let (before, after) = page.text.split_once("Change the scheduled pin").unwrap();
    assert!(before.contains(">Review</button>"));
    page.text = after.to_owned();
    assert_eq!(
        ["environment", "starts", "ends", "reason"].map(|name| field(&page, name)),
        ["test", "2099-01-05 00:00:00 UTC", "never", "a migration"]
    );
}

#[test]
fn a_review_shows_the_label_that_it_replaces_unless_that_is_sensitive() {
    let server = Server::with_policy("sensitive: [key]");
    server
        .assign(
            "web1",
            json!({"labels": {"owner": "shop", "key": "hunter2"}}),
        )
        .ok();
    let visitor = Visitor::sign_in(&server.as_role("on-call", "operator"));
    let review = |label| {
        visitor.post(
            "/console/change",
            &[
                ("name", "web1"),
                ("action", "Label"),
                ("label", label),
                ("value", "mine"),
            ],
        )
    };
    assert_page(&review("owner"), 200, &["the label was &#34;shop&#34;"]);
    assert_page(&review("key"), 200, &["The label key becomes"]);
    assert!(!review("key").text.contains("hunter2"));
}
