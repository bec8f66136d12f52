//! Webhooks, to receivers on loopback.

use serde_json::{Value, json};

use super::{Shell, assert_says};
use crate::harness::stub::{Received, Reply, Stub};
use crate::harness::{Database, Server, eventually};

fn server() -> Server {
    Server::on(
        &Database::blank(),
        &[(
            "HOLDFAST_WEBHOOKS_ALLOW",
            "https://chat.example.test/hooks/, http://127.0.0.1",
        )],
    )
}

fn status(code: u16) -> Reply {
    Reply::new(code, "", "")
}

/// Adds a webhook with a receiver of its own.
fn subscribe(server: &Server, name: &str, terms: &str, reply: Reply) -> Stub {
    let receiver = Stub::new(reply);
    server
        .sh(&format!(
            "webhook add {name} {}/the-secret-path {terms}",
            receiver.url
        ))
        .ok();
    receiver
}

fn take(receiver: &Stub, count: usize) -> Vec<Received> {
    let mut all = Vec::new();
    eventually("the deliveries", || {
        all.extend(receiver.requests());
        (all.len() >= count).then_some(())
    });
    all
}

fn listed(server: &Server, name: &str, is_ready: impl Fn(&Value) -> bool) -> Value {
    eventually("the webhook's state", || {
        let all = server.get("/api/v1/webhooks").ok()["items"]
            .as_array()
            .unwrap()
            .clone();
        all.into_iter()
            .find(|it| it["name"] == name && is_ready(it))
    })
}

#[test]
fn a_dead_receiver_shows_and_delays_no_other_and_then_gets_all_in_order() {
    let server = server();
    let _hung = subscribe(&server, "hung", "--kind pin", Reply::Hang);
    let down = subscribe(&server, "down", "--kind pin.set", status(500));
    let well = subscribe(
        &server,
        "well",
        "--kind 'pin.*' assignment.set",
        status(204),
    );
    server.sh("pin a b c canary").ok();
    let nodes =
        |all: Vec<Received>| Vec::from_iter(all.iter().map(|it| it.body["data"]["node"].clone()));
    assert_eq!(nodes(take(&well, 3)), ["a", "b", "c"]);

    assert_eq!(
        listed(&server, "down", |it| it["failures"].as_i64() > Some(1))["waiting"],
        3
    );
    let list = server.sh("webhook list").ok();
    assert_says(
        &list,
        &[
            "down http://127.0.0.1:",
            "3 failing since",
            "answered 500",
            "well",
            "0 ok",
        ],
    );
    let metrics = server.get("/metrics").text;
    assert!(metrics.contains("holdfast_webhook_failures{webhook=\"well\"} 0"));
    assert!(metrics.contains("{webhook=\"down\"} ") && !metrics.contains("{webhook=\"down\"} 0"));
    for text in [
        list,
        metrics,
        server.log(),
        server.get("/api/v1/events").text,
    ] {
        assert!(!text.contains("the-secret-path"), "{text}");
    }

    down.reply(status(200));
    listed(&server, "down", |it| {
        it["waiting"] == 0 && it["failures"] == 0
    });
    let mut attempts = down.requests();
    attempts.dedup_by_key(|it| {
        it.headers
            .iter()
            .find(|it| it.starts_with("webhook-id"))
            .cloned()
    });
    assert_eq!(nodes(attempts), ["a", "b", "c"]);
}

#[test]
fn only_allowed_urls_are_asked_and_no_redirect_is_followed() {
    let server = server();
    for url in [
        "https://chat.example.test/api",
        "http://127.0.0.1@chat.example.test/",
        "file:///etc/hosts",
    ] {
        server
            .sh(&format!("webhook add x {url} --kind pin"))
            .fails(1, "none of the prefixes in `webhooks.allow`");
    }
    server
        .sh("webhook add x http://127.0.0.1:1/ --kind moved")
        .fails(1, "did you mean `node.moved`");
    let target = Stub::new(status(200));
    let receiver = subscribe(
        &server,
        "x",
        "--kind pin",
        Reply::new(307, &format!("location: {}\r\n", target.url), ""),
    );
    server
        .sh("webhook test x")
        .fails(1, "redirects are not followed");
    assert!(target.requests().is_empty());
    // The setting also holds for a webhook that was added before.
    Server::on(&server.database, &[])
        .sh("webhook test x")
        .fails(1, "none of the prefixes");
    assert_eq!(receiver.requests().len(), 1);
    server.sh("webhook remove x").ok();
    server
        .sh("webhook test x")
        .fails(1, "no webhook is named `x`");
}

#[test]
fn a_receiver_can_ask_for_a_pause_or_for_an_end() {
    let server = server();
    let gone = subscribe(&server, "gone", "--kind pin", status(410));
    let _busy = subscribe(
        &server,
        "busy",
        "--kind pin",
        Reply::new(429, "retry-after: 1800\r\n", ""),
    );
    server.pin("a", "canary").ok();
    listed(&server, "gone", |it| it["next_attempt_at"].is_null());
    listed(&server, "busy", |it| it["failures"] == 1);
    let pause = "SELECT (next_attempt_at - failing_since)::text FROM webhooks WHERE name = 'busy'";
    assert_eq!(server.database.sql(pause).unwrap(), ["00:30:00"]);

    gone.reply(status(200));
    server.sh("webhook test gone").ok();
    let kinds = Vec::from_iter(take(&gone, 3).into_iter().map(|it| it.body["type"].clone()));
    assert_eq!(kinds, ["pin.set", "webhook.test", "pin.set"]);
}

#[test]
fn a_body_is_a_viewers_and_stays_small() {
    let server = server();
    server.apply("sensitive: [password]");
    let receiver = subscribe(&server, "x", "--kind assignment", status(200));
    server
        .assign("a", json!({"parameters": {"password": "hidden"}}))
        .ok();
    server
        .assign("b", json!({"parameters": {"motd": "x".repeat(30_000)}}))
        .ok();
    let all = take(&receiver, 2);
    assert_eq!(
        all[0].body["data"],
        server.as_role("vera", "viewer").events("node=a")[0]
    );
    assert_eq!(
        (
            &all[1].body["data"]["omitted"],
            &all[1].body["data"]["node"]
        ),
        (&json!(["after"]), &json!("b"))
    );
}

#[test]
fn chat_gets_one_message_for_5000_moves_and_no_mention() {
    let server = server();
    let moves = subscribe(
        &server,
        "moves",
        "--format slack --kind node.moved",
        status(200),
    );
    let pins = subscribe(&server, "pins", "--format slack --kind pin", status(200));
    let burst = "INSERT INTO events (at, kind, actor, node, policy_version, detail)
        SELECT now(), 'node.moved', 'ci', 'web' || n, 0, '{\"from\": \"production\", \"to\": \"canary\"}' FROM generate_series(1, 5000) n";
    server.database.sql(burst).unwrap();
    server
        .sh("pin a canary --reason '``` <!channel> @all & <@U1>'")
        .ok();

    let text = take(&pins, 1)[0].body["text"].as_str().unwrap().to_owned();
    let inside = text
        .strip_prefix("```\n")
        .unwrap()
        .strip_suffix("\n```")
        .unwrap();
    assert_says(
        inside,
        &[
            "pin.set a, by admin: production -&gt; canary",
            "&lt;!channel&gt;",
            "all &amp;",
        ],
    );
    assert!(!inside.contains(['<', '@', '`']), "{text}");
    listed(&server, "moves", |it| it["waiting"] == 0);
    let texts = Vec::from_iter(
        moves
            .requests()
            .into_iter()
            .map(|it| it.body["text"].clone()),
    );
    assert_eq!(
        texts,
        ["```\n5000 events: node.moved from production to canary, such as web1, web2, web3\n```"]
    );
}
