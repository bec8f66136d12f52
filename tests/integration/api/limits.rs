use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::harness::{ADMIN_TOKEN, Database, Server, eventually};

/// Sends the head of a report and none of its body.
fn stalled_report(server: &Server, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(stream, "POST /node/slow HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: {length}\r\n\r\n").unwrap();
    stream
}

fn status_on(mut stream: TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line[9..]).into_owned()
}

#[test]
fn each_limit_is_named_and_leaves_the_data_as_it_was() {
    let server = Server::start();
    let nested = |depth: usize| {
        format!(
            "{{\"facts\": {}1{}}}",
            "{\"a\":".repeat(depth),
            "}".repeat(depth)
        )
    };
    assert_eq!(server.send("POST", "/node/n", &[], nested(100)).status, 200);
    let stored = server.get("/api/v1/nodes/n/facts").ok();
    server
        .send("POST", "/node/n", &[], nested(101))
        .refused(422, "100 levels");
    server
        .send("POST", "/node/n", &[], vec![b' '; (32 << 20) + 1])
        .refused(413, "32 MiB");
    assert_eq!(status_on(stalled_report(&server, 1 << 40)), "413");
    assert_eq!(server.get("/api/v1/nodes/n/facts").ok(), stored);

    let policy = |groups: Vec<Value>| server.put_policy(&json!({"groups": groups}).to_string());
    server
        .put_policy(&" ".repeat((8 << 20) + 1))
        .refused(413, "8 MiB");
    policy(
        (0..20_001)
            .map(|number| json!({"name": number.to_string()}))
            .collect(),
    )
    .refused(422, "20,000 groups");
    policy(vec![(0..32).fold(
        json!({"name": "leaf"}),
        |child, level| json!({"name": level.to_string(), "groups": [child]}),
    )])
    .refused(422, "32 levels");
    policy(vec![
        json!({"name": "a", "rule": format!("name = '{}'", "x".repeat(1 << 20))}),
    ])
    .refused(422, "1 MiB");
    policy(vec![
        json!({"name": "a", "rule": format!("{}name = 'x'", "not ".repeat(65))}),
    ])
    .refused(422, "64 levels");
    assert_eq!(server.get("/api/v1/policy").header("etag"), Some("\"0\""));
}

#[test]
fn too_large_an_answer_is_refused_when_saved_or_else_when_asked_for() {
    let server = Server::start();
    let half = |name: &str, rule: Option<&str>| {
        let group =
            json!({"name": name, "parameters": {name: "x".repeat(1_500_000)}, "rule": rule});
        group
            .as_object()
            .unwrap()
            .clone()
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .collect::<Value>()
    };
    server
        .put_policy(
            &json!({"groups": [half("a", None), half("b", Some("name = 'n'"))]}).to_string(),
        )
        .refused(422, "3,000,000");
    server.apply(
        &json!({"groups": [half("a", Some("name ~ 'a'")), half("b", Some("name ~ 'b'"))]})
            .to_string(),
    );
    server
        .assign("a", json!({"parameters": {"own": "x".repeat(1_500_000)}}))
        .refused(422, "3,000,000");
    server.ask("ab").refused(422, "3,000,000");
    server.ask("xy").ok();
    let overlapping =
        json!({"groups": [half("x", Some("name ~ 'x'")), half("y", Some("name ~ 'y'"))]});
    let warning = server
        .json("POST", "/api/v1/policy/plan", &overlapping)
        .ok()["warnings"][0]
        .to_string();
    assert!(
        warning.contains("3,000,000") && warning.contains("`xy`"),
        "{warning}"
    );
    assert_eq!(server.ask("a").placement(), "production by default");
}

#[test]
fn a_slow_body_is_cut_off() {
    let server = Server::on(&Database::new(), &[("HOLDFAST_LIMITS_BODY_TIMEOUT", "1s")]);
    assert_eq!(status_on(stalled_report(&server, 100)), "408");
}

#[test]
fn too_many_requests_get_503_with_retry_after_while_health_still_answers() {
    let server = Server::on(&Database::new(), &[("HOLDFAST_LIMITS_MAX_REQUESTS", "2")]);
    let mut stalled = Vec::new();
    let refused = eventually("overload", || {
        stalled.push(stalled_report(&server, 100));
        Some(server.ask("n")).filter(|reply| reply.status != 200)
    });
    refused.refused(503, "max_requests");
    assert_eq!(
        (refused.header("retry-after"), server.get("/healthz").status),
        (Some("1"), 200)
    );
    drop(stalled);
    eventually("room again", || {
        (server.ask("n").status == 200).then_some(())
    });
}

#[test]
fn large_reports_share_a_memory_budget_that_never_starves_small_ones() {
    let server = Server::start();
    let stalled: Vec<_> = [32 << 20, 32 << 20, 21 << 20]
        .map(|length| stalled_report(&server, length))
        .into();
    let large = || server.report("large", json!({"blob": "x".repeat(1 << 20)}));
    let refused = eventually("the budget to be used up", || {
        Some(large()).filter(|reply| reply.status != 200)
    });
    refused.refused(503, "max_body_memory");
    assert_eq!(
        server.report("small", json!({"a": 1})).placement(),
        "production by default"
    );
    drop(stalled);
    eventually("room again", || (large().status == 200).then_some(()));
}

#[test]
fn failed_logins_are_limited_without_locking_out_a_valid_caller_on_the_same_address() {
    let server = Server::start();
    let (compiler, stranger) = (
        server.as_role("compiler", "classifier"),
        server.with_token(Some("a-guess")),
    );
    stranger.ask("n").refused(401, "unknown or revoked");
    let limited = (0..200)
        .map(|_| stranger.ask("n"))
        .find(|reply| reply.status != 401)
        .unwrap();
    limited.refused(429, "60 failed logins");
    assert!(limited.header("retry-after").is_some());
    assert_eq!(compiler.ask("n").placement(), "production by default");
}
