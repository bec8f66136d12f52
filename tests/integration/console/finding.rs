//! The search box and the audit trail's filters.

use super::{Visitor, assert_page, encode};
use crate::harness::Server;

#[test]
fn a_search_finds_what_was_meant() {
    let server = Server::with_policy(
        "groups: [{name: test labs, rule: \"name ~ '^lab'\", environment: development}]",
    );
    for name in [
        "web1.example.test",
        "web2.example.test",
        "oldweb.example.test",
        "lab1.example.test",
    ] {
        server.ask(name).ok();
    }
    server.pin("web2.example.test", "test").ok();
    let visitor = Visitor::sign_in(&server);
    for (typed, phrases) in [
        ("web", ["3 nodes", "oldweb"]),
        ("web*", ["2 nodes", "web2"]),
        ("WEB?", ["2 nodes", "web1"]),
        ("development", ["in the environment development", "lab1"]),
        ("developement", ["in the environment development", "lab1"]),
        ("test labs", ["in the group test labs", "lab1"]),
        ("pinned", ["that are pinned", "web2"]),
        ("pin.owner is null", ["3 nodes", "web1"]),
        ("odlweb", ["nearest spelling", "oldweb"]),
        ("nothing-like-it", ["No node matches", "Show all nodes"]),
    ] {
        let page = visitor.get(&format!("/console/nodes?{}", encode(&[("query", typed)])));
        assert_page(&page, 200, &phrases);
    }
}

#[test]
fn the_audit_trails_filters_include_the_last_day_and_ignore_case() {
    let server = Server::start();
    server.ask("web1").ok();
    for environment in ["test", "canary", "test"] {
        server.pin("web1", environment).ok();
        server.ask("web1").ok();
    }
    let day = server.events("kind=pin")[0]["at"].as_str().unwrap()[..10].to_owned();
    let visitor = Visitor::sign_in(&server);
    let period = format!("Up to and including {day} 23:59:59");
    let until = visitor.get(&format!("/console/audit?kind=pin&until={day}"));
    assert_page(&until, 200, &["3 events", &period]);
    for (filter, count) in [
        ("kind=PIN&actor=Admin&node=WEB1", "3 events"),
        ("kind=node.moved&environment=Test&direction=in", "2 events"),
        ("kind=node.moved&environment=test&direction=out", "1 event "),
        ("kind=node.moved&environment=test&direction=any", "3 events"),
    ] {
        assert_page(
            &visitor.get(&format!("/console/audit?{filter}")),
            200,
            &[count],
        );
    }
}
