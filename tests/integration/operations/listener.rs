//! Slow callers, too many callers, and shutdown.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{ADMIN_TOKEN, Api, Database, Server, eventually};

pub fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(address(server)).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    stream
}

fn address(server: &Server) -> &str {
    server.url.rsplit('/').next().unwrap()
}

/// All that the server sends before it closes the connection.
pub fn rest(mut stream: impl Read) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Sends a report's headers, and waits until the server wants the body, which is to be `{}`.
fn begin_report(server: &Server) -> TcpStream {
    let mut stream = connect(server);
    let headers =
        format!("Authorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: 2\r\nExpect: 100-continue");
    write!(
        stream,
        "POST /node/mill1 HTTP/1.1\r\nHost: a\r\n{headers}\r\n\r\n"
    )
    .unwrap();
    let mut lines = BufReader::new(&stream).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "HTTP/1.1 100 Continue");
    stream
}

#[test]
fn slow_and_silent_callers_are_cut_off() {
    let server = Server::on(
        &Database::new(),
        &[("HOLDFAST_LIMITS_HEADER_TIMEOUT", "300ms")],
    );
    let (silent, mut slow) = (connect(&server), connect(&server));
    slow.write_all(b"GET /healthz HTTP/1.1\r\nSlow: ").unwrap();
    eventually("the trickle to be cut off", || slow.write_all(b"a").err());
    assert_eq!(rest(silent), "");
}

#[test]
fn huge_headers_are_refused() {
    let server = Server::start();
    let mut stream = connect(&server);
    let request = format!(
        "GET /healthz HTTP/1.1\r\nHuge: {}\r\n\r\n",
        "a".repeat(66_000)
    );
    // The refusal may come before all of it is sent.
    let _ = stream.write_all(request.as_bytes());
    assert!(rest(stream).starts_with("HTTP/1.1 431"));
}

#[test]
fn a_connection_past_the_limit_is_told_to_retry() {
    let limits = [
        ("HOLDFAST_LIMITS_MAX_CONNECTIONS", "2"),
        ("HOLDFAST_LIMITS_HEADER_TIMEOUT", "5m"),
    ];
    let server = Server::on(&Database::new(), &limits);
    let busy = [begin_report(&server), begin_report(&server)];
    let refusal = server.ask("mill1");
    refusal.refused(503, "max_connections");
    assert_eq!(refusal.header("retry-after"), Some("1"));
    assert_eq!(server.get("/healthz").status, 200);
    drop(busy);
    eventually("room", || (server.ask("mill1").status == 200).then_some(()));
}

#[test]
fn callers_without_a_credential_use_up_nothing_that_compilers_need() {
    let limits = [
        ("HOLDFAST_LIMITS_MAX_REQUESTS", "8"),
        ("HOLDFAST_LIMITS_MAX_CONNECTIONS", "40"),
        ("HOLDFAST_LIMITS_HEADER_TIMEOUT", "5m"),
        ("HOLDFAST_LIMITS_BODY_TIMEOUT", "5m"),
    ];
    let server = Server::on(&Database::new(), &limits);
    let form = "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 100";
    let mut strangers = Vec::new();
    for unfinished in [
        format!("POST /console/sign-in HTTP/1.1\r\nHost: a\r\n{form}\r\n\r\ntoken="),
        "POST /node/x HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\n{".to_owned(),
        "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n".to_owned(),
        "GET /node/x HTTP/1.1\r\nSlow: ".to_owned(),
        String::new(),
    ] {
        for _ in 0..60 {
            let mut stream = connect(&server);
            stream.write_all(unfinished.as_bytes()).unwrap();
            strangers.push(stream);
        }
        let newcomer = Api::new(&server.url, Some(ADMIN_TOKEN));
        assert_eq!(newcomer.ask("mill1").status, 200, "{unfinished}");
        newcomer.report("mill1", json!({"a": 1})).ok();
        newcomer.pin("mill2", "test").ok();
        assert_eq!(Api::new(&server.url, None).get("/readyz").status, 200);
    }
}

#[test]
fn an_abandoned_request_is_logged_and_counted() {
    let server = Server::start();
    let _lock = server.database.hold("LOCK TABLE facts");
    let (mut stream, body) = (connect(&server), r#"{"facts": {"a": 1}}"#);
    let headers = format!(
        "Authorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: {}",
        body.len()
    );
    write!(
        stream,
        "POST /node/mill1 HTTP/1.1\r\nHost: a\r\n{headers}\r\n\r\n{body}"
    )
    .unwrap();
    let waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query NOT LIKE '%heartbeat%'";
    eventually("the report to wait", || {
        server.database.sql(waiting).unwrap().pop()
    });
    drop(stream);
    eventually("the log", || {
        server
            .log()
            .lines()
            .find(|line| line.contains("abandoned") && line.contains("/node/mill1"))
            .map(drop)
    });
    let metrics = server.get("/metrics").text;
    assert!(
        metrics.contains("holdfast_abandoned_requests_total{kind=\"report\"} 1\n"),
        "{metrics}"
    );
}

#[test]
fn a_stop_answers_the_requests_in_flight_and_saves_check_ins() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = Server::on(
            &Database::new(),
            &[("HOLDFAST_LIMITS_HEADER_TIMEOUT", "5m")],
        );
        let (idle, mut busy) = (connect(&server), begin_report(&server));
        server.process.signal(signal);
        assert_eq!(rest(idle), "");
        eventually("the port to close", || {
            TcpStream::connect(address(&server)).err()
        });
        busy.write_all(b"{}").unwrap();
        assert!(rest(busy).contains("HTTP/1.1 200 OK"));
        assert_eq!(server.process.exit_code(), Some(0));
        assert_eq!(
            server.database.sql("SELECT node FROM check_ins").unwrap(),
            ["mill1"]
        );
        assert!(
            server
                .log()
                .lines()
                .last()
                .unwrap()
                .contains(r#""message":"stopped""#)
        );
    }
}

#[test]
fn a_stuck_request_does_not_hold_up_a_stop() {
    let limits = [
        ("HOLDFAST_SHUTDOWN_TIMEOUT", "100ms"),
        ("HOLDFAST_LIMITS_BODY_TIMEOUT", "5m"),
    ];
    let mut server = Server::on(&Database::new(), &limits);
    let _stuck = begin_report(&server);
    server.process.signal(Signal::TERM);
    assert_eq!(server.process.exit_code(), Some(0));
    assert!(server.log().contains("shutdown_timeout"));
}
