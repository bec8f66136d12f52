use serde_json::json;

use super::TIERS;
use crate::harness::{Database, Server, eventually};

fn count(server: &Server, rows: &str) -> usize {
    let count = server.database.sql(&format!("SELECT count(*) FROM {rows}"));
    count.unwrap()[0].parse().unwrap()
}

#[test]
fn pruning_is_recorded_and_keeps_what_is_still_in_force() {
    let server = Server::with_policy(TIERS);
    server.report("n", json!({"tier": "dev"})).ok();
    server.report("n", json!({"tier": "test"})).ok();
    assert_eq!(server.delete("/api/v1/events?before=now").ok()["events"], 4);
    assert_eq!(server.event_kinds(""), ["events.pruned"]);
    assert_eq!(
        server.database.sql("SELECT count(*) FROM answers").unwrap(),
        ["1"]
    );
    assert_eq!(
        server.get("/api/v1/nodes/n/history?at=now").ok()["items"][0]["answer"]["environment"],
        "test"
    );
    server
        .get("/api/v1/nodes/n/history?at=1h")
        .refused(422, "pruned");
}

#[test]
fn a_long_history_is_pruned_and_the_event_comes_last() {
    let server = Server::start();
    server.pin("n", "test").ok();
    server.ask("n").ok();
    let columns = |table| {
        let names = "SELECT string_agg(column_name, ',') FROM information_schema.columns WHERE column_name <> 'id' AND table_name";
        server
            .database
            .sql(&format!("{names} = '{table}'"))
            .unwrap()
            .remove(0)
    };
    for table in ["history", "events"] {
        let columns = columns(table);
        let copy = format!(
            "INSERT INTO {table} ({columns}) SELECT {columns} FROM (SELECT * FROM {table} LIMIT 1) one, generate_series(1, 35000)"
        );
        server.database.sql(&copy).unwrap();
    }
    let (events, lock) = (
        count(&server, "events"),
        server
            .database
            .hold("SELECT FROM history LIMIT 1 FOR UPDATE"),
    );
    std::thread::scope(|scope| {
        let pruning = scope.spawn(|| server.delete("/api/v1/events?before=now").ok());
        eventually("the events to go", || {
            (count(&server, "events") == 0).then_some(())
        });
        drop(lock);
        assert_eq!(pruning.join().unwrap()["events"], events);
    });
    assert_eq!(count(&server, "history"), 1);
    assert_eq!(server.events("")[0]["after"]["events"], events);
}

#[test]
fn nothing_is_left_of_a_forgotten_node_on_any_replica() {
    let database = Database::new();
    let (server, other) = (Server::on(&database, &[]), Server::on(&database, &[]));
    server
        .assign("gone", json!({"parameters": {"own": "x".repeat(100_000)}}))
        .ok();
    server.report("gone", json!({"a": 1})).ok();
    server.ask("kept").ok();
    eventually("the check-ins", || {
        (count(&server, "check_ins") == 2).then_some(())
    });
    server.delete("/api/v1/nodes/gone").ok();
    server.delete("/api/v1/events?before=now").ok();
    // The change log empties itself; `replicas::reconnection` tests that.
    let tables = database
        .sql("SELECT relname::text FROM pg_stat_user_tables WHERE relname <> 'change_log'")
        .unwrap();
    for table in tables {
        let rows = format!("{table} it WHERE it::text LIKE '%gone%'");
        assert_eq!(count(&server, &rows), 0, "{table}");
    }
    assert_eq!(
        [count(&server, "answers"), count(&server, "answer_parts")],
        [1, 0]
    );
    other.get("/node/gone/last").refused(404, "not been served");
    assert_eq!(other.ask("kept").placement(), "production by default");
}

#[test]
fn the_retention_prunes_by_itself() {
    let server = Server::start();
    let retention = |words: &[&str]| server.cli(&[&["events", "retention"], words].concat());
    assert_eq!(retention(&[]).ok(), "Events are kept for ever.\n");
    server.pin("old", "test").ok();
    let age =
        "SET session_replication_role = replica; UPDATE events SET at = at - interval '40 days'";
    server.database.sql(age).unwrap();
    server.pin("recent", "test").ok();

    retention(&["30d"]).fails(2, "add `--yes`");
    retention(&["30m", "--yes"]).fails(1, "from an hour to 100 years");
    retention(&["30"]).fails(2, "such as `400d`");
    assert_eq!(
        retention(&["30d", "--yes"]).ok(),
        "Events are kept for 30d.\n"
    );
    let pruned = eventually("the pruning", || server.events("kind=events.pruned").pop());
    assert_eq!(
        (&pruned["after"]["events"], &pruned["reason"]),
        (&json!(2), &json!("retention"))
    );
    assert_eq!(
        server.event_kinds(""),
        ["pin.set", "events.retention_set", "events.pruned"]
    );
    assert_eq!(server.ask("old").placement(), "test by pin");
    assert_eq!(retention(&["forever"]).ok(), "Events are kept for ever.\n");
}
