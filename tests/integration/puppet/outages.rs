//! `enc` and the client, when replicas and proxies fail.

use std::os::unix::fs::MetadataExt;

use holdfast::client::{Client, Error, Method, Options, Request, Settings};
use serde_json::json;

use super::{Compiler, NODE, set_age};
use crate::harness::stub::{Reply, Stub, closed_port};

fn compiler_of(stubs: &[&Stub]) -> Compiler {
    Compiler::new(
        &stubs
            .iter()
            .map(|stub| stub.url.as_str())
            .collect::<Vec<_>>()
            .join(","),
        "token",
    )
}

fn routes(stub: &Stub) -> Vec<String> {
    stub.requests()
        .into_iter()
        .map(|request| request.route.replace(NODE, "NAME"))
        .collect()
}

#[test]
fn every_kind_of_outage_gives_the_last_answer_or_nothing() {
    let stub = Stub::new(Reply::answer("test"));
    let (warm, cold) = (compiler_of(&[&stub]), compiler_of(&[&stub]));
    assert_eq!(warm.enc().environment(), "test");
    assert_eq!(warm.cache_file().metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(
        warm.cache_file()
            .parent()
            .unwrap()
            .metadata()
            .unwrap()
            .mode()
            & 0o777,
        0o700
    );

    let check = |url: &str| {
        let arguments = ["enc", "--url", url, "--timeout", "300ms", NODE];
        let outcome = warm.run(&arguments);
        assert_eq!(outcome.environment(), "test");
        assert!(
            outcome
                .stderr
                .contains("warning: using the stale last answer"),
            "{outcome:?}"
        );
        cold.run(&arguments).assert_failed(4, "no last answer");
        cold.run(&[&["ext-nodes"], &arguments[1..]].concat())
            .assert_failed(4, "did not answer");
    };
    check(&closed_port().0);
    let elsewhere = Stub::new(Reply::answer("wrong"));
    for reply in [
        Reply::Hang,
        Reply::problem(429),
        Reply::problem(500),
        Reply::problem(503),
        Reply::new(200, "content-type: text/html\r\n", "<html>Sign in</html>"),
        Reply::new(200, "", "environment: wrong"),
        Reply::new(200, "holdfast-source: rule\r\n", ""),
        Reply::new(302, &format!("location: {}\r\n", elsewhere.url), ""),
        Reply::Raw("HTTP/1.1 200 OK\r\nholdfast-source: rule\r\ncontent-length: 99\r\n\r\nenvironment: cut".into()),
    ] {
        stub.reply(reply);
        check(&stub.url);
    }
}

#[test]
fn the_url_is_doubted_only_if_holdfast_did_not_speak() {
    let stub = Stub::new(Reply::problem(503));
    let doubts_url = || {
        compiler_of(&[&stub])
            .enc()
            .stderr
            .contains("the setting `url`")
    };
    assert!(!doubts_url());
    stub.reply(Reply::new(503, "", "no healthy upstream"));
    assert!(doubts_url());
}

#[test]
fn a_refusal_is_final() {
    let (first, second) = (
        Stub::new(Reply::answer("test")),
        Stub::new(Reply::answer("wrong")),
    );
    let compiler = compiler_of(&[&first, &second]);
    compiler.enc().environment();
    for status in [400, 401, 403, 404, 413] {
        first.reply(Reply::problem(status));
        compiler.enc().assert_failed(1, "the cause; the remedy");
    }
    assert!(second.requests().is_empty());
}

#[test]
fn a_last_answer_lives_for_a_day_from_when_it_was_last_given() {
    let stub = Stub::new(Reply::answer("test"));
    let compiler = compiler_of(&[&stub]);
    compiler.enc().environment();
    set_age(&compiler.cache_file(), 25 * 3600);
    stub.reply(Reply::problem(503));
    compiler.enc().assert_failed(4, "more than a day old");

    stub.reply(Reply::answer("test"));
    compiler.enc().environment();
    stub.reply(Reply::problem(503));
    assert_eq!(compiler.enc().environment(), "test");
}

#[test]
fn a_provisional_answer_is_not_kept_and_ends_the_older_one() {
    let stub = Stub::new(Reply::answer("test"));
    let compiler = compiler_of(&[&stub]);
    compiler.enc().environment();
    stub.reply(Reply::new(
        200,
        "holdfast-source: provisional\r\n",
        "classes: {}",
    ));
    assert!(compiler.enc().environment().is_null());
    stub.reply(Reply::problem(503));
    compiler.enc().assert_failed(4, "no last answer");
}

#[test]
fn facts_are_sent_until_a_replica_has_stored_them() {
    let stub = Stub::new(Reply::stale("test"));
    let compiler = compiler_of(&[&stub]);
    compiler.save_facts(json!({"tier": "dev"}));
    assert!(compiler.enc().stderr.contains("is stale"));
    stub.reply(Reply::answer("test"));
    compiler.enc().environment();
    compiler.enc().environment();
    assert_eq!(
        routes(&stub),
        ["POST /node/NAME", "POST /node/NAME", "GET /node/NAME"]
    );

    stub.reply(Reply::new(
        200,
        "holdfast-source: provisional\r\n",
        "classes: {}",
    ));
    compiler.enc().environment();
    assert_eq!(
        routes(&stub),
        ["GET /node/NAME", "POST /node/NAME"],
        "the service has lost the facts"
    );
}

#[test]
fn a_fresh_answer_beats_a_stale_one_and_its_replica_is_asked_first_next_time() {
    let (stale, fresh) = (
        Stub::new(Reply::stale("old")),
        Stub::new(Reply::answer("new")),
    );
    let compiler = compiler_of(&[&stale, &fresh]);
    for _ in 0..2 {
        assert_eq!(compiler.enc().environment(), "new");
    }
    assert_eq!(stale.requests().len(), 1);
    assert_eq!(compiler.run(&["ext-nodes", NODE]).environment(), "new");
    fresh.reply(Reply::problem(503));
    assert_eq!(compiler.enc().environment(), "old");
}

#[test]
fn of_stale_answers_the_latest_is_taken() {
    let stale = |environment: &str, revision: u32| {
        let headers = format!(
            "holdfast-source: pin\r\nholdfast-stale: true\r\nholdfast-revision: {revision}\r\n"
        );
        Stub::new(Reply::new(
            200,
            &headers,
            &format!("environment: {environment}\n"),
        ))
    };
    let (old, new) = (stale("old", 9), stale("new", 10));
    for replicas in [[&old, &new], [&new, &old]] {
        assert_eq!(compiler_of(&replicas).enc().environment(), "new");
    }
}

#[test]
fn a_report_ages_while_a_replica_hangs() {
    let (hung, working) = (Stub::new(Reply::Hang), Stub::new(Reply::answer("test")));
    let compiler = compiler_of(&[&hung, &working]);
    set_age(&compiler.save_facts(json!({"tier": "dev"})), 300);
    assert_eq!(
        compiler
            .run(&["enc", "--timeout", "1s", NODE])
            .environment(),
        "test"
    );
    let [first, second] = [&hung, &working].map(|stub| stub.requests().remove(0).body);
    assert_eq!(first["timestamp"], second["timestamp"]);
    assert!(first["age"].as_f64().unwrap() >= 300.0);
    assert!(second["age"].as_f64().unwrap() >= 301.0);
}

#[test]
fn an_unusable_cache_costs_only_a_warning() {
    let stub = Stub::new(Reply::answer("test"));
    let compiler = compiler_of(&[&stub]);
    compiler.write("cache", "a file");
    let outcome = compiler.enc();
    assert_eq!(outcome.environment(), "test");
    assert!(
        outcome.stderr.contains("cannot keep the answer"),
        "{outcome:?}"
    );
}

#[tokio::test]
async fn a_write_moves_on_only_if_it_cannot_have_arrived() {
    let (first, second) = (Stub::new(Reply::Hang), Stub::new(Reply::new(200, "", "{}")));
    let (closed, _socket) = closed_port();
    let send = async |method| {
        let url = vec![closed.clone(), first.url.clone(), second.url.clone()];
        let settings = Settings::from_options(Options {
            url,
            timeout: Some("1s".into()),
            ..Options::default()
        });
        Client::new(&settings.unwrap())
            .unwrap()
            .send(Request::api(method, &["policy"]).unwrap())
            .await
    };
    for reply in [
        Reply::Hang,
        Reply::Raw(String::new()),
        Reply::new(504, "", ""),
        Reply::problem(503),
    ] {
        first.reply(reply);
        assert!(matches!(
            send(Method::PUT).await,
            Err(Error::Unconfirmed(_))
        ));
        assert_eq!(send(Method::GET).await.unwrap().url, second.url);
        assert_eq!(routes(&second), ["GET /api/v1/policy"]);
    }
    for reply in [
        Reply::problem(429),
        Reply::new(503, "", r#"{"type": "urn:holdfast:problem:overloaded"}"#),
    ] {
        first.reply(reply);
        assert_eq!(send(Method::PUT).await.unwrap().url, second.url);
    }
}
