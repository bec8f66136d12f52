//! Every figure opens the very things that it counts.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::json;

use super::{Visitor, assert_page};
use crate::harness::{Server, eventually};

const POLICY: &str = r#"
saltenvs: {test: qa}
groups:
  - {name: testers, rule: "name ~ '^t'", environment: test}
  - {name: flip, rule: facts.old = true, environment: canary}
  - {name: broken, rule: name = "classless", classes: [missing]}
  - {name: "new \"tier\"", rule: "name ~ '^r'", environment: canary, rollout: {steps: [60, 100], soak: 1h, max_failures: 9}}
"#;

/// A fleet with each kind of node.
fn fleet() -> Server {
    let mut server = Server::with_policy(POLICY);
    let put = |path: &str, body| server.json("PUT", &format!("/api/v1/{path}"), &body).ok();
    let ran = |name: &str, result| server.ran(name, result).ok();
    let names =
        "t1 t2 quiet gone old brief planned assigned frozen failing flipping strayed classless";
    for name in names.split(' ') {
        server.report(name, json!({"kernel": "Linux"})).ok();
    }
    server
        .json(
            "POST",
            "/minion/t3",
            &json!({"grains": {"kernel": "Linux"}}),
        )
        .ok();
    server.get("/minion/unplaced").ok();
    server.ask("bare").ok();
    for name in ["held", "held-and-pinned"] {
        for old in [true, false, true] {
            server.report(name, json!({"old": old})).ok();
        }
    }
    for number in 0..12 {
        let (name, outcome) = (format!("r{number}"), ["ok", "ok", "failed"][number % 3]);
        let environment = server.report(&name, json!({"a": 1})).ok()["environment"].clone();
        ran(
            &name,
            json!({"outcome": outcome, "environment": environment}),
        );
    }
    ran("failing", json!({"outcome": "failed"}));
    ran(
        "strayed",
        json!({"outcome": "cached", "environment": "test"}),
    );
    for _ in 0..4 {
        ran(
            "flipping",
            json!({"outcome": "ok", "path": ["test", "production"], "restarts": 1}),
        );
    }
    for name in ["old", "held-and-pinned", "gone"] {
        server.pin(name, "canary").ok();
        server.ask(name).ok();
    }
    let end = json!({"tag": "salt/cloud/gone/destroyed", "name": "gone"});
    server.json("POST", "/salt/events", &end).ok();
    put(
        "nodes/brief/pin",
        json!({"environment": "canary", "expires_in": 7200}),
    );
    put("nodes/unborn/pin", json!({"environment": "canary"}));
    put(
        "nodes/planned/pin",
        json!({"environment": "canary", "starts_at": "2099-01-01T00:00:00Z"}),
    );
    put("nodes/frozen/freeze", json!({}));
    server
        .assign("assigned", json!({"environment": "canary"}))
        .ok();
    put(
        "environments/puppet",
        json!({"names": ["production", "canary", "unused"]}),
    );
    put("environments/salt", json!({"names": ["qa"]}));
    put(
        "environments/puppet/production/classes",
        json!({"classes": {}, "complete": true}),
    );
    eventually("the check-in", || {
        let saved = server
            .database
            .sql("SELECT node FROM check_ins WHERE node = 'quiet'");
        (saved.unwrap().len() == 1).then_some(())
    });
    let age = "UPDATE nodes SET record = jsonb_set(record::jsonb, '{pin,created_at}', to_jsonb(now() - interval '8 days'))::json WHERE name = 'old';
        UPDATE nodes SET record = '{}', seen_at = now() - interval '2 days' WHERE name = 'quiet';
        UPDATE check_ins SET puppet_at = now() - interval '2 days' WHERE node = 'quiet'";
    server.kill();
    server.database.sql(age).unwrap();
    server.restart();
    server
}

#[test]
fn every_figure_on_every_page_opens_as_many_things_as_it_says() {
    let server = fleet();
    assert_eq!(server.node("gone")["status"], "destroyed");
    let visitor = Visitor::sign_in(&server);
    assert_page(
        &visitor.get("/console"),
        200,
        &[
            "Assigned 1 Pinned 4 Frozen 1",
            "5 Failing",
            "1 Flipping",
            "1 Strayed",
            "2 Held",
            "3 In a deleted environment",
            "1 With an unknown class",
            "1 Silent",
            "3 Without facts",
            "1 Expiring pins",
            "1 Old pins",
        ],
    );
    let link = Regex::new(r#"<a [^>]*?href="(/console[^"]*)"(?: data-count="(\d+)")?"#).unwrap();
    let row = Regex::new(r#"class="pick"|<tr id="event"#).unwrap();
    let (mut known, mut queue) = (BTreeSet::new(), vec!["/console".to_owned()]);
    let mut pages_with_figures = BTreeSet::new();
    while let Some(address) = queue.pop() {
        let page = visitor.open(&address);
        assert_eq!(page.status, 200, "{address}: {}", page.text);
        for found in link.captures_iter(&page.text) {
            let (target, count) = (found[1].replace("&#38;", "&"), found.get(2));
            let count = count.map(|it| it.as_str().parse::<usize>().unwrap());
            if count.is_some() {
                pages_with_figures.insert(address.split('?').next().unwrap().to_owned());
            }
            // Facts link to searches without end, and have no figures.
            if target.contains("/facts") || !known.insert((target.clone(), count)) {
                continue;
            }
            match count {
                Some(count) => {
                    let list = visitor.get(&target);
                    assert_eq!(
                        (list.status, row.find_iter(&list.text).count()),
                        (200, count),
                        "{target} on {address}"
                    );
                }
                None => queue.push(target),
            }
        }
    }
    assert_eq!(
        Vec::from_iter(pages_with_figures),
        [
            "/console",
            "/console/environments",
            "/console/policy",
            "/console/rollout"
        ]
    );
}

#[test]
fn the_environments_page_names_what_is_missing() {
    let server = fleet();
    let page = Visitor::sign_in(&server).get("/console/environments");
    assert_page(
        &page,
        200,
        &["test not deployed", "missing", "unused 0 0 0"],
    );
}
