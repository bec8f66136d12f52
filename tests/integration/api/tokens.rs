use serde_json::{Value, json};

use crate::harness::{ADMIN_TOKEN, Database, Server, eventually};

fn listed(server: &Server, name: &str) -> Value {
    let tokens = server.get("/api/v1/tokens").ok();
    tokens["items"]
        .as_array()
        .unwrap()
        .iter()
        .find(|token| token["name"] == name)
        .unwrap()
        .clone()
}

#[test]
fn a_token_is_shown_once_stored_hashed_and_has_a_last_use() {
    let server = Server::start();
    let viewer = server.as_role("auditor", "viewer");
    assert_eq!(listed(&server, "auditor")["last_used_at"], Value::Null);
    assert_eq!(viewer.get("/whoami").ok()["role"], "viewer");
    eventually("the last use", || {
        listed(&server, "auditor")["last_used_at"]
            .as_str()
            .map(drop)
    });
    let stored = server
        .database
        .sql("SELECT c::text FROM credentials c UNION ALL SELECT e::text FROM events e")
        .unwrap()
        .concat();
    let everything = stored + &server.get("/api/v1/tokens").text + &server.log();
    assert!(
        !everything.contains(viewer.token.as_ref().unwrap()) && !everything.contains(ADMIN_TOKEN)
    );
    server
        .json(
            "POST",
            "/api/v1/tokens",
            &json!({"name": "auditor", "role": "admin"}),
        )
        .refused(409, "exists");
    server
        .json(
            "POST",
            "/api/v1/tokens",
            &json!({"name": "x", "role": "admin", "scope": {}}),
        )
        .refused(422, "only the role `operator`");
}

#[test]
fn no_token_takes_the_services_name_or_one_that_a_url_drops() {
    let server = Server::start();
    for (name, cause) in [
        ("holdfast", "the service itself"),
        (".", "URL"),
        ("..", "URL"),
    ] {
        let grant = json!({"name": name, "role": "viewer"});
        server
            .json("POST", "/api/v1/tokens", &grant)
            .refused(422, cause);
        let url = server.database.url();
        server
            .cli(&["token", "recover", name, "--database-url", &url])
            .fails(1, cause);
    }
}

#[test]
fn a_token_expires() {
    let server = Server::start();
    let brief = server.as_grant(json!({"name": "brief", "role": "viewer", "expires_in": 1}));
    eventually("the expiry", || {
        Some(brief.get("/whoami")).filter(|reply| reply.status != 200)
    })
    .refused(401, "expired");
}

#[test]
fn creation_and_revocation_reach_every_replica_at_the_next_request() {
    let database = Database::new();
    let (one, other) = (Server::on(&database, &[]), Server::on(&database, &[]));
    for _ in 0..10 {
        let on_other = other.with_token(one.as_role("compiler", "classifier").token.as_deref());
        on_other.ask("n").ok();
        one.delete("/api/v1/tokens/compiler").ok();
        on_other.ask("n").refused(401, "revoked");
    }
}

#[test]
fn a_revoked_admin_token_stays_revoked_after_a_restart() {
    let mut server = Server::start();
    server.delete("/api/v1/tokens/admin").ok();
    server.restart();
    server.get("/whoami").refused(401, "revoked");
}

#[test]
fn a_request_id_is_in_the_reply_and_the_log() {
    let server = Server::start();
    assert_eq!(
        server
            .send("GET", "/node/n", &[("x-request-id", "ours-1")], "")
            .header("x-request-id"),
        Some("ours-1")
    );
    let made = server
        .get("/nowhere")
        .header("x-request-id")
        .unwrap()
        .to_owned();
    let line_of = |id: &str| {
        eventually("the log line", || {
            serde_json::from_str::<Value>(server.log().lines().find(|line| line.contains(id))?).ok()
        })
    };
    assert_eq!(
        (&line_of("ours-1")["path"], &line_of(&made)["status"]),
        (&json!("/node/n"), &json!(404))
    );
}
