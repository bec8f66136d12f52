//! `rename`.

use serde_json::json;

use super::{Person, Shell, assert_says, field, now};
use crate::harness::Server;

#[test]
fn the_choices_move_and_the_history_follows_through_two_names() {
    let server = Server::start();
    server.sh("assign a --label role=web --class ntp").ok();
    Person::new(&server, "alice", "operator")
        .sh("pin a canary --reason trial")
        .ok();
    let (answer, then) = (server.ask("a").ok(), now(&server));

    assert_says(
        &server.sh("rename a b --dry-run").ok(),
        &["Would rename a to b", "dry run"],
    );
    server.get("/api/v1/nodes/b").refused(404, "no node");
    assert_says(
        &server.sh("rename a b --reason moved").ok(),
        &["Renamed a to b, with its assignment and pin."],
    );
    server.get("/api/v1/nodes/a").refused(404, "no node");
    assert_eq!(server.ask("b").ok(), answer);
    assert_eq!(server.node("b")["pin"]["owner"], "alice");
    // Another machine takes the old name.
    server.pin("a", "elsewhere").ok();
    server.ask("a").ok();
    server.sh("rename b c --keep").ok();
    assert_eq!(
        (server.ask("b").ok(), server.ask("c").ok()),
        (answer.clone(), answer)
    );

    let moves = json!(server.events("node=c&kind=node.moved,node.renamed"));
    assert_eq!(field(&moves, "node"), ["a", "b", "b", "c", "c"]);
    let history = server.get("/api/v1/nodes/c/history").ok();
    assert_eq!(field(&history["items"], "name"), ["c", "b", "a"]);
    assert_says(
        &server.sh(&format!("why c --at {then}")).ok(),
        &["a was in canary"],
    );
    assert_says(
        &server.sh("events --node a").ok(),
        &["node.renamed", "a became b", "moved"],
    );
}

#[test]
fn nothing_is_lost_to_a_rename() {
    let server = Server::start();
    server.sh("pin a b canary").ok();
    server.sh("rename a b").fails(1, "`b` has its own pin");
    server.ask("web1.example.test").ok();
    server
        .sh("rename a web1")
        .fails(1, "did you mean `web1.example.test`");
    assert_says(
        &server.sh("rename a web1.example.test -n").ok(),
        &["a known node already"],
    );
    server.sh("rename a A").fails(1, "already");
    server.sh("rename x y").fails(1, "no node is named `x`");
    server.ask("a").ok();
    server.sh("freeze a").ok();
    server.sh("rename a c").fails(1, "thaw it first");
    assert!(server.events("kind=node.renamed").is_empty());
}
