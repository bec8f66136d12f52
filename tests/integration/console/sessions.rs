use serde_json::json;

use super::{FORM, Visitor, assert_page, encode, try_sign_in};
use crate::harness::{ADMIN_TOKEN, Database, Proxy, Server, block_on, eventually};

#[test]
fn the_cookie_is_guarded_stored_hashed_and_useless_for_the_api() {
    let server = Server::start();
    let reply = try_sign_in(&server, &[], &[]);
    let (_, attributes) = reply
        .header("set-cookie")
        .unwrap()
        .split_once("; ")
        .unwrap();
    assert_eq!(attributes, "HttpOnly; SameSite=Lax; Path=/console");

    let visitor = Visitor::sign_in(&server);
    let secret = visitor.cookie.split_once('=').unwrap().1;
    let stored = format!("SELECT count(*) FROM sessions WHERE secret_hash = sha256('{secret}')");
    assert_eq!(server.database.sql(&stored).unwrap(), ["1"]);
    visitor.get("/api/v1/nodes").refused(401, "no token");
    server
        .with_token(Some(secret))
        .get("/api/v1/nodes")
        .refused(401, "unknown");
    let as_ticket = visitor
        .api
        .get(&format!("/console/sign-in?ticket={secret}"));
    assert_page(&as_ticket, 401, &["This link has been used"]);
    assert_eq!(
        server.get("/console").header("location"),
        Some("/console/sign-in")
    );
    assert_eq!(server.get("/").header("location"), Some("/console"));

    assert!(visitor.is_signed_in());
    let log = eventually("the last request's line", || {
        Some(server.log()).filter(|log| log.contains(r#""path":"/console","status":200"#))
    });
    assert!(!log.contains(secret) && !log.contains(ADMIN_TOKEN));
}

#[test]
fn over_tls_and_behind_a_tls_proxy_the_cookie_is_secure() {
    let plain = Server::start();
    let proxied = [
        ("origin", "https://holdfast.example.com"),
        ("sec-fetch-site", "same-origin"),
    ];
    assert!(
        try_sign_in(&plain, &proxied, &[])
            .header("set-cookie")
            .unwrap()
            .contains("; Secure;")
    );

    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let cert = plain.write("cert.pem", made.cert.pem());
    let key = plain.write("key.pem", made.signing_key.serialize_pem());
    let files = [
        ("HOLDFAST_TLS_CERT", cert.to_str().unwrap()),
        ("HOLDFAST_TLS_KEY", key.to_str().unwrap()),
    ];
    let server = Server::on(&plain.database, &files);
    let trusted = reqwest::Certificate::from_der(made.cert.der()).unwrap();
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([trusted])
        .redirect(reqwest::redirect::Policy::none());
    let request = client
        .build()
        .unwrap()
        .post(format!("{}/console/sign-in", server.url));
    let request = request
        .header(FORM.0, FORM.1)
        .body(encode(&[("token", ADMIN_TOKEN)]));
    let reply = block_on(async { request.send().await }).unwrap();
    assert!(
        reply.headers()["set-cookie"]
            .to_str()
            .unwrap()
            .contains("; Secure;")
    );
}

#[test]
fn a_session_works_on_every_replica_and_ends_on_all_at_once() {
    let first = Server::start();
    let second = Server::on(&first.database, &[]);
    type End<'a> = &'a dyn Fn(&Visitor);
    let endings: [(&str, End); 3] = [
        ("leaves", &|visitor| {
            assert!(
                visitor
                    .post("/console/sign-out", &[])
                    .header("set-cookie")
                    .unwrap()
                    .contains("Max-Age=0")
            )
        }),
        ("lingers", &|_| {
            drop(
                first
                    .database
                    .sql("UPDATE sessions SET expires_at = now()")
                    .unwrap(),
            )
        }),
        ("revoked", &|_| {
            first.delete("/api/v1/tokens/revoked").ok();
            // A new token of the same name is another credential.
            first.as_role("revoked", "admin");
        }),
    ];
    for (name, end) in endings {
        let visitor = Visitor::sign_in(&first.as_role(name, "viewer"));
        assert_page(
            &visitor.at(&second).get("/console"),
            200,
            &[&format!("{name} viewer Sign out")],
        );
        end(&visitor);
        assert!(
            !visitor.at(&second).is_signed_in() && !visitor.is_signed_in(),
            "{name}"
        );
    }
    let left = first
        .database
        .sql("SELECT count(*) FROM sessions WHERE expires_at <= now()");
    assert_eq!(left.unwrap(), ["0"]);

    let visitor = Visitor::sign_in(&first.as_role("brief", "viewer"));
    let expire = "UPDATE credentials SET expires_at = now() WHERE name = 'brief'; UPDATE head SET access_stamp = access_stamp - 1";
    assert!(visitor.is_signed_in());
    first.database.sql(expire).unwrap();
    assert!(!visitor.at(&second).is_signed_in());
}

#[test]
fn classifiers_and_wrong_tokens_cannot_sign_in() {
    let server = Server::start();
    let refusal = try_sign_in(&server.as_role("compiler", "classifier"), &[], &[]);
    assert_page(&refusal, 403, &["the role classifier cannot sign in"]);
    assert_eq!(refusal.header("set-cookie"), None);
    let huge = try_sign_in(&server, &[], &[("next", &"x".repeat(200_000))]);
    assert_page(&huge, 413, &["limit of 128 KiB"]);

    // The API and the console share one count of failures, which never locks out a right token.
    let wrong = server.with_token(Some("not-a-token"));
    assert_page(&try_sign_in(&wrong, &[], &[]), 401, &["unknown or revoked"]);
    eventually("the limit", || {
        (wrong.get("/api/v1/nodes").status == 429).then_some(())
    });
    assert_page(
        &try_sign_in(&wrong, &[], &[]),
        429,
        &["failed logins a minute"],
    );
    assert!(Visitor::sign_in(&server).is_signed_in());
}

#[test]
fn signing_in_leads_only_to_the_console() {
    let server = Server::start();
    let wanted = "/console/nodes?query=name+%7E+%27a%27";
    assert_eq!(
        try_sign_in(&server, &[], &[("next", wanted)]).header("location"),
        Some(wanted)
    );
    for next in [
        "https://example.com",
        "//example.com",
        "/console.example.com",
        "/console/../node/a",
        "/console/%2e%2e/x",
        "/console/a\r\nb: c",
    ] {
        assert_eq!(
            try_sign_in(&server, &[], &[("next", next)]).header("location"),
            Some("/console"),
            "{next}"
        );
    }
}

#[test]
fn forms_from_other_sites_change_nothing() {
    let server = Server::start();
    let (visitor, token) = (Visitor::sign_in(&server), [("token", ADMIN_TOKEN)]);
    let pin = [("name", "web1"), ("environment", "test"), ("confirm", "1")];
    let policy = [
        ("document", "default_environment: test"),
        ("base_version", "0"),
    ];
    let forms: [(&str, &[_]); 7] = [
        ("pin", &pin),
        ("policy/apply", &policy),
        ("policy/plan", &policy),
        ("nodes/web1/unpin", &[]),
        ("nodes/web1/release", &[]),
        ("sign-in", &token),
        ("sign-out", &[]),
    ];
    let before = server.events("");
    for header in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "http://example.com"),
        ("origin", "null"),
    ] {
        for (path, fields) in forms {
            let reply = visitor.post_with(&format!("/console/{path}"), &[header], fields);
            assert_page(&reply, 403, &["sent from another site"]);
        }
    }
    assert_page(
        &visitor.get(&format!("/console/pin?{}", encode(&pin))),
        405,
        &["cannot be opened"],
    );
    let unsigned = visitor
        .api
        .send("POST", "/console/pin", &[FORM], encode(&pin));
    assert_page(&unsigned, 401, &["Sign in again"]);
    assert_eq!(server.events(""), before);

    assert_eq!(
        visitor
            .post_with("/console/pin", &[("origin", &server.url)], &pin)
            .status,
        303
    );
    assert_eq!(server.node("web1")["pin"]["environment"], json!("test"));
}

#[test]
fn an_outage_is_explained_and_signs_nobody_out() {
    let database = Database::new();
    let proxy = Proxy::to(&database);
    let server = Server::on(&database, &[("HOLDFAST_DATABASE_URL", &proxy.url)]);
    let visitor = Visitor::sign_in(&server);
    proxy.freeze();
    assert_page(
        &visitor.get("/console"),
        503,
        &["The database is unavailable", "stay where they are"],
    );
    assert_page(
        &try_sign_in(&server, &[], &[]),
        503,
        &["The database is unavailable"],
    );
    proxy.heal();
    eventually("the overview", || {
        (visitor.get("/console").status == 200).then_some(())
    });
}
