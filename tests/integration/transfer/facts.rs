use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{TIERS, cached, is_unknown, last_event};
use crate::harness::{Server, eventually, sample};

fn save(server: &Server, file: &str, content: impl AsRef<[u8]>, age: u64) {
    let file = File::open(server.write(file, content)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(age))
        .unwrap();
}

fn saved(name: &str, tier: &str) -> String {
    format!(
        "{:#}",
        json!({"name": name, "values": {"tier": tier}, "timestamp": tier})
    )
}

#[test]
fn imported_facts_decide_the_first_answer_and_are_no_check_in() {
    let server = Server::with_policy(TIERS);
    save(
        &server,
        "var/server_data/facts/a.json",
        saved("a", "dev"),
        60,
    );
    save(
        &server,
        "var/yaml/facts/flat.yaml",
        "tier: dev\ntrusted: {certname: root}\n",
        60,
    );
    let dry = server.cli(&["import", "facts", "var", "--dry-run"]).ok();
    assert!(
        dry.starts_with("Would store the facts of 2 nodes."),
        "{dry}"
    );
    assert!(is_unknown(&server, "a"));

    server
        .cli(&["import", "facts", "var", "-m", "moving in"])
        .ok();
    assert_eq!(server.node("a")["status"], "expected");
    assert_eq!(cached(&server, "flat")["trusted"], Value::Null);
    let event = &server.events("kind=facts.imported")[0];
    assert_eq!(
        (&event["reason"], &event["after"]["nodes"]),
        (&json!("moving in"), &json!(["a", "flat"]))
    );

    let listed = server.cli(&["events", "--kind", "facts.imported"]);
    assert_eq!(listed.stderr, "");

    let again = server.cli(&["import", "facts", "var"]).ok();
    assert_eq!(again, "Stored the facts of 0 nodes; 2 already known.\n");
    assert_eq!(last_event(&server), event["id"]);
    assert_eq!(server.ask("a").placement(), "development by rule");
}

#[test]
fn both_of_puppet_servers_formats_give_the_same_facts() {
    let facts = ["json", "yaml"].map(|format| {
        let server = Server::start();
        let file = sample(&format!("puppet/server-facts.{format}"));
        server.cli(&["import", "facts", &file]).ok();
        cached(&server, "web01.example.test")["facts"]["os"].clone()
    });
    assert_eq!(
        (&facts[0], &facts[0]["family"]),
        (&facts[1], &json!("Debian"))
    );
}

#[test]
fn older_facts_replace_none_and_bring_no_forgotten_node_back() {
    let server = Server::with_policy(TIERS);
    for name in ["live", "gone"] {
        server.report(name, json!({"tier": "live"})).ok();
        save(
            &server,
            &format!("facts/{name}.json"),
            saved(name, "dev"),
            60,
        );
    }
    server.delete("/api/v1/nodes/gone").ok();
    server
        .post_report("quiet", json!({"facts": {"tier": "live"}, "age": 600}))
        .ok();
    save(&server, "facts/quiet.json", saved("quiet", "dev"), 60);
    save(&server, "facts/quiet.yaml", "tier: stale", 120);
    save(
        &server,
        "facts/quiet-copy.json",
        saved("quiet", "staler"),
        90,
    );
    assert_eq!(
        server.cli(&["import", "facts", "facts"]).ok(),
        "These facts change the environment of quiet.\n\
         Stored the facts of 1 node; 3 older than the cached facts; 1 from before the node was forgotten.\n"
    );
    assert_eq!(server.ask("live").placement(), "production by default");
    assert!(is_unknown(&server, "gone"));
    assert_eq!(server.ask("quiet").placement(), "development by rule");
    assert_eq!(
        server.events("node=quiet&kind=node.moved").pop().unwrap()["cause"],
        "import"
    );
}

#[test]
fn a_bad_file_is_named_and_keeps_no_other_out() {
    let server = Server::start();
    let deep = format!("{{\"a\": {}{}}}", "[".repeat(100), "]".repeat(100));
    let bad = [
        ("cut.json", "{\"name\": \"cut\", \"val"),
        ("nothing.yaml", ""),
        ("deep.json", &deep),
        ("a b.json", "{\"a\": 1}"),
        ("record.json", "{\"name\": \"a\", \"facts\": {\"a\": 1}}"),
    ];
    for (file, content) in bad {
        save(&server, &format!("facts/{file}"), content, 0);
    }
    save(
        &server,
        "facts/odd.json",
        b"{\"a\": \"\\u0000\\ud800\xE9\"}",
        0,
    );
    for number in 0..1100 {
        save(&server, &format!("facts/n{number}.json"), "{\"a\": 1}", 0);
    }
    let output = server
        .cli(&["import", "facts", "facts"])
        .fails(1, "100 levels");
    assert_eq!(
        output.stdout,
        "Stored the facts of 1101 nodes; 5 bad and skipped.\n"
    );
    for (file, _) in bad {
        assert!(
            output.stderr.contains(&format!("skipped `facts/{file}`")),
            "{}",
            output.stderr
        );
    }
    assert_eq!(cached(&server, "odd")["facts"]["a"], "\u{fffd}".repeat(3));
    assert_eq!(server.get("/api/v1/counts").ok()["total"], 1101);

    server.write("elsewhere/notes.txt", "");
    server
        .cli(&["import", "facts", "elsewhere"])
        .fails(1, "no NAME.json");
    server
        .cli(&["import", "facts", "nowhere"])
        .fails(1, "cannot read `nowhere`");
}

#[test]
fn the_route_answers_line_by_line_and_has_a_limit() {
    let server = Server::start();
    let send = |body: &str| server.send("POST", "/api/v1/import/facts", &[], body);
    let good = "{\"name\": \"a\", \"facts\": {\"a\": 1}, \"age\": 0}\r\n";
    let lines = format!(
        "{{\"name\": \"../x\"}}\n\n{good}not JSON\n{}",
        good.replace("{\"a\": 1}", "[]")
    );
    let items = send(&lines).ok()["items"].as_array().unwrap().clone();
    let failed: Vec<bool> = items.iter().map(|item| item["error"].is_string()).collect();
    assert_eq!(
        (failed, &items[1]["outcome"]),
        (vec![true, false, true, true], &json!("stored"))
    );
    send(&good.repeat(1001)).refused(413, "limit of 1000");
}

fn import(server: &Server, report: Value) -> Value {
    server.json("POST", "/api/v1/import/facts", &report).ok()["items"][0]["outcome"].clone()
}

#[test]
fn trusted_data_alone_is_imported_once_and_older_data_only_fills_a_gap() {
    let server = Server::start();
    let role = || cached(&server, "n")["trusted"]["role"].clone();
    let report = |role, facts: Value, age| json!({"name": "n", "facts": facts, "trusted": {"role": role}, "age": age});
    server.report("n", json!({"a": 1})).ok();
    for old in ["first", "second"] {
        assert_eq!(import(&server, report(old, json!({"a": 0}), 600)), "older");
        assert_eq!(role(), "first");
    }
    for _ in 0..2 {
        assert_eq!(import(&server, report("alone", json!({}), 0)), "empty");
        assert_eq!(role(), "alone");
    }
    assert_eq!(server.events("kind=facts.imported").len(), 2);
    assert_eq!(cached(&server, "n")["facts"], json!({"a": 1}));
}

#[test]
fn facts_that_are_reported_while_an_import_waits_for_the_node_stay() {
    let server = Server::start();
    server.report("n", json!({"tier": "fresh"})).ok();
    // Stands for a live report that takes the node's lock just before the import does.
    let report = "DO $$ BEGIN
        PERFORM FROM nodes FOR UPDATE;
        WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))) LOOP
            PERFORM pg_sleep(0.02);
        END LOOP;
        UPDATE nodes SET record = jsonb_set(record::jsonb, '{contact,puppet,report,gathered_at}', to_jsonb(clock_timestamp()))::json;
    END $$";
    let sleeping = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    std::thread::scope(|scope| {
        scope.spawn(|| server.database.sql(report).unwrap());
        eventually("the lock", || server.database.sql(sleeping).unwrap().pop());
        let old = |name| json!({"name": name, "facts": {"tier": "old"}, "age": 600});
        let lines = format!("{}\n{}", old("n"), old("other"));
        let receipts = server.send("POST", "/api/v1/import/facts", &[], lines).ok();
        assert_eq!(receipts["items"][0]["outcome"], "older");
    });
    assert_eq!(cached(&server, "n")["facts"]["tier"], "fresh");
}

#[test]
fn files_of_hosts_that_call_themselves_alike_are_both_named() {
    let server = Server::start();
    for file in ["facts/a.json", "facts/b.json"] {
        server.write(file, r#"{"fqdn": "localhost.localdomain"}"#);
    }
    server.write("facts/c.json", r#"{"fqdn": "c"}"#);
    server
        .cli(&["import", "facts", "facts"])
        .fails(1, "skipped `facts/a.json`")
        .fails(1, "skipped `facts/b.json`");
    assert!(is_unknown(&server, "localhost.localdomain") && !is_unknown(&server, "c"));
}
