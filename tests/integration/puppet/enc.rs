//! `enc` and `cache refresh` against the real server.

use std::fs;

use serde_json::json;

use super::{Compiler, NODE, POLICY, set_age};
use crate::harness::{Server, sample};

#[test]
fn both_formats_of_saved_facts_decide_the_answer() {
    let policy =
        "groups: [{name: bookworm, rule: facts.os.release.major = 12, environment: '2026_01'}]";
    for extension in ["json", "yaml"] {
        let server = Server::with_policy(policy);
        let compiler = Compiler::of(&server, "one");
        assert!(compiler.enc().ok().contains("holdfast::awaiting_facts"));

        let saved =
            fs::read_to_string(sample(&format!("puppet/server-facts.{extension}"))).unwrap();
        let as_windows_saves_it = format!("\u{feff}{}", saved.replace('\n', "\r\n"));
        compiler.write(
            &format!("var/server_data/facts/{NODE}.{extension}"),
            as_windows_saves_it,
        );
        assert_eq!(
            compiler.run(&["enc", &NODE.to_uppercase()]).environment(),
            "2026_01"
        );
        assert_eq!(server.ask(NODE).placement(), "2026_01 by rule");
    }
}

#[test]
fn older_facts_from_another_compiler_decide_nothing() {
    let server = Server::with_policy(POLICY);
    let (fresh, behind) = (Compiler::of(&server, "one"), Compiler::of(&server, "two"));
    fresh.save_facts(json!({"tier": "dev"}));
    set_age(&behind.save_facts(json!({"tier": "live"})), 300);
    for compiler in [&fresh, &behind, &fresh] {
        assert_eq!(compiler.enc().environment(), "development");
    }
}

#[test]
fn invalid_unicode_is_classified_and_a_broken_file_moves_nothing() {
    let server = Server::with_policy(POLICY);
    let compiler = Compiler::of(&server, "one");
    let file = format!("var/server_data/facts/{NODE}.json");
    compiler.write(&file, b"{\"tier\": \"dev\", \"a\": \"\xE9 \\u0000 \\ud800\", \"b\": 123456789012345678901234567890}");
    assert_eq!(compiler.enc().environment(), "development");

    for (content, cause) in [
        ("{\"tier\": \"li", "invalid JSON"),
        ("", "empty"),
        ("tier: [", "invalid YAML"),
    ] {
        compiler.write(&file, content);
        let output = compiler.enc();
        assert_eq!(output.environment(), "development");
        assert!(
            output.stderr.contains(&file) && output.stderr.contains(cause),
            "{output:?}"
        );
    }
}

#[test]
fn a_path_and_a_wrong_token_are_refused() {
    let server = Server::start();
    let compiler = Compiler::of(&server, "one");
    compiler.run(&["enc", "../x"]).assert_failed(1, "`../x`");
    assert_eq!(compiler.enc().environment(), "production");
    compiler.connect(&server.url, "not-the-token");
    compiler.enc().assert_failed(1, "token");
}

#[test]
fn facts_from_an_outage_arrive_through_the_replica_that_is_left() {
    let mut first = Server::with_policy(POLICY);
    let mut second = Server::on(&first.database, &[]);
    let token = first.as_role("one", "classifier").token.unwrap();
    let compiler = Compiler::new(&format!("{},{}", first.url, second.url), &token);
    compiler.save_facts(json!({"tier": "dev"}));
    assert_eq!(compiler.enc().environment(), "development");

    first.kill();
    second.kill();
    compiler.save_facts(json!({"tier": "live"}));
    assert_eq!(compiler.enc().environment(), "development");
    second.restart();
    assert_eq!(compiler.enc().environment(), "production");
}

#[test]
fn a_refresh_learns_what_other_compilers_were_told_and_moves_nobody() {
    let mut server = Server::start();
    let (idle, busy) = (Compiler::of(&server, "one"), Compiler::of(&server, "two"));
    let refresh = || idle.run(&["cache", "refresh"]);
    for name in [NODE, "gone", "steady"] {
        idle.run(&["enc", name]).ok();
    }
    server.pin(NODE, "test").ok();
    let before = (server.events(""), server.node(NODE));
    assert_eq!(refresh().ok(), "0 updated, 0 removed, 3 unchanged\n");
    assert_eq!((server.events(""), server.node(NODE)), before);

    assert_eq!(busy.enc().environment(), "test");
    server.delete("/api/v1/nodes/gone").ok();
    assert_eq!(refresh().ok(), "1 updated, 1 removed, 1 unchanged\n");

    idle.run(&[
        "cache",
        "refresh",
        "--url",
        &format!("{}/wrong", server.url),
    ])
    .fails(1, "");
    server.kill();
    refresh().fails(4, "did not answer");
    assert_eq!(idle.enc().environment(), "test");
    idle.run(&["enc", "gone"])
        .assert_failed(4, "no last answer");
}

#[test]
fn a_process_that_hangs_with_the_caches_lock_holds_up_no_answer() {
    let mut server = Server::with_policy(POLICY);
    let compiler = Compiler::of(&server, "one");
    compiler.save_facts(json!({"tier": "live"}));
    assert_eq!(compiler.enc().environment(), "production");

    let lock = std::fs::File::open(compiler.path("cache/holdfast")).unwrap();
    lock.lock().unwrap();
    server.pin(NODE, "development").ok();
    assert_eq!(compiler.enc().environment(), "development");
    server.kill();
    assert_eq!(compiler.enc().environment(), "development");
}
