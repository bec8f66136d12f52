//! Tokens, grants and webhooks, from the admins' pages.

use regex::Regex;

use super::{Visitor, assert_page, field};
use crate::harness::stub::closed_port;
use crate::harness::{Database, Reply, Server};

fn secret(page: &Reply) -> String {
    assert_eq!(page.header("cache-control"), Some("no-store"));
    let pattern = Regex::new(r#"class="secret"[^>]*>([^<]+)<"#).unwrap();
    pattern.captures(&page.text).expect(&page.text)[1].to_owned()
}

#[test]
fn a_token_is_made_rotated_and_revoked() {
    let server = Server::start();
    let (admin, address) = (Visitor::sign_in(&server), "/console/admin/tokens");
    let status = |token: &str| server.with_token(Some(token)).get("/api/v1/nodes").status;
    let wanted = |ends| {
        [
            ("action", "add"),
            ("name", "a-team"),
            ("role", "operator"),
            ("names", "web*, lab*"),
            ("ends", ends),
        ]
    };
    let refusal = admin.post(address, &wanted("soon"));
    assert_page(&refusal, 400, &["soon is not an end"]);
    assert_eq!(field(&refusal, "names"), "web*, lab*");

    let first = secret(&admin.post(address, &wanted("90d")));
    let list = admin.get(address);
    assert_page(&list, 200, &["a-team operator for", "web*"]);
    assert!(!list.text.contains(&first));
    let act = |action, seen: &str| {
        admin.post(
            address,
            &[
                ("action", action),
                ("name", "a-team"),
                ("seen", seen),
                ("overlap", "1h"),
            ],
        )
    };
    let second = secret(&act("rotate", &field(&list, "seen")));
    assert_eq!([status(&first), status(&second)], [200, 200]);

    assert_page(&act("revoke", "1"), 412, &["replaced since"]);
    let done = act("revoke", &field(&admin.get(address), "seen"));
    assert_page(&admin.follow(&done), 200, &["Revoked the token a-team"]);
    assert_eq!([status(&first), status(&second)], [401, 401]);
}

#[test]
fn grants_and_webhooks_are_added_and_removed() {
    let loopback = [("HOLDFAST_WEBHOOKS_ALLOW", "http://127.0.0.1")];
    let server = Server::on(&Database::new(), &loopback);
    let (admin, (url, _port)) = (Visitor::sign_in(&server), closed_port());
    let grant = [("kind", "group"), ("name", "ops"), ("role", "viewer")];
    let hook = [
        ("name", "chat"),
        ("url", &url),
        ("kinds", "pin, node.failing"),
    ];
    for (page, api, fields, removal) in [
        ("grants", "grants", grant, "revoke"),
        ("webhooks", "webhooks", hook, "remove"),
    ] {
        let address = format!("/console/admin/{page}");
        let count = || {
            server.get(&format!("/api/v1/{api}")).ok()["items"]
                .as_array()
                .unwrap()
                .len()
        };
        admin.post(&address, &[&fields[..], &[("action", "add")]].concat());
        assert_eq!(count(), 1, "{page}");
        let seen = field(&admin.get(&address), "seen");
        admin.post(
            &address,
            &[&fields[..], &[("action", removal), ("seen", &seen)]].concat(),
        );
        assert_eq!(count(), 0, "{page}");
    }
}

#[test]
fn the_admins_pages_are_for_admins() {
    let server = Server::start();
    for role in ["viewer", "operator", "deployer"] {
        let visitor = Visitor::sign_in(&server.as_role(role, role));
        for page in ["tokens", "grants", "webhooks"] {
            let address = format!("/console/admin/{page}");
            assert_page(&visitor.get(&address), 403, &["Not allowed"]);
            let form = [("action", "add"), ("name", "mine"), ("role", "admin")];
            assert_page(&visitor.post(&address, &form), 403, &["Not allowed"]);
        }
    }
}

#[test]
fn a_double_click_shows_a_secret_that_works() {
    let server = Server::start();
    let (admin, address) = (Visitor::sign_in(&server), "/console/admin/tokens");
    let twice = |form: &[(&str, &str)]| {
        let form = [form, &[("name", "a-team")]].concat();
        admin.post(address, &form);
        admin.post(address, &form)
    };
    let status = |token: &str| server.with_token(Some(token)).get("/api/v1/nodes").status;
    let first = secret(&twice(&[("action", "add"), ("role", "viewer")]));
    let seen = field(&admin.get(address), "seen");
    let second = secret(&twice(&[
        ("action", "rotate"),
        ("seen", &seen),
        ("overlap", "1h"),
    ]));
    assert_eq!([status(&first), status(&second)], [200, 200]);

    let seen = field(&admin.get(address), "seen");
    let done = twice(&[("action", "revoke"), ("seen", &seen)]);
    assert_page(&admin.follow(&done), 200, &["The token a-team is revoked"]);
}
