//! What a replica reads again after it has lost its connection.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Database, Proxy, Server, eventually};

fn full_reads(server: &Server) -> usize {
    server.log().matches("reading every node").count()
}

fn pinned(server: &Server) -> String {
    let found = server.query(
        "/api/v1/counts",
        &[("query", "source = 'pin'"), ("by", "name")],
    );
    found.ok()["items"].to_string()
}

/// Waits for a mark that vouches for all that the only replica has read. Its second mark shows that it saw the first.
fn await_mark(database: &Database) {
    let is_marked = "SELECT 1 FROM bookmarks WHERE marks[1] IS NOT NULL";
    eventually("a mark", || database.sql(is_marked).unwrap().pop());
}

fn await_recovery(server: &Server) {
    eventually("recovery", || {
        (server.get("/readyz").status == 200).then_some(())
    });
}

#[test]
fn after_a_restart_of_postgres_the_fleet_is_not_read_again_and_the_log_stays_short() {
    let database = Database::alone();
    let mut server = Server::on(&database, &[]);
    server.apply("groups: [{name: g, rule: facts.a = 1, environment: test}]");
    server.report("mill1", json!({"a": 1})).ok();
    await_mark(&database);
    database.stop();
    database.start();
    await_recovery(&server);
    assert_eq!(server.ask("mill1").placement(), "test by rule");
    assert_eq!(full_reads(&server), 1, "{}", server.log());
    let is_trimmed = "SELECT 1 WHERE NOT EXISTS (SELECT FROM change_log WHERE of_facts)";
    eventually("trimming", || database.sql(is_trimmed).unwrap().pop());
    server.process.signal(Signal::TERM);
    assert_eq!(server.process.exit_code(), Some(0));
    let bookmarks = database.sql("SELECT count(*) FROM bookmarks");
    assert_eq!(bookmarks.unwrap(), ["0"]);
}

/// Has the database lose a pin that the replica has served, and then take another under the same revision.
fn lose_a_pin(also_lose: &str) -> usize {
    let database = Database::new();
    let proxy = Proxy::to(&database);
    let server = Server::on(&database, &[("HOLDFAST_DATABASE_URL", &proxy.url)]);
    for name in ["lost", "kept"] {
        server.report(name, json!({"a": 1})).ok();
    }
    await_mark(&database);
    let save = "CREATE RULE stay AS ON UPDATE TO bookmarks DO INSTEAD NOTHING;
        UPDATE nodes SET stripe = (SELECT stripe FROM nodes ORDER BY revision DESC LIMIT 1);
        CREATE TABLE old_nodes AS TABLE nodes; CREATE TABLE old_stripes AS TABLE stripes";
    database.sql(save).unwrap();
    server.pin("lost", "test").ok();
    assert_eq!(server.ask("lost").placement(), "test by pin");
    assert!(pinned(&server).contains("lost"));

    proxy.cut();
    let go_back = "SET session_replication_role = replica; DELETE FROM nodes; DELETE FROM stripes;
        INSERT INTO nodes TABLE old_nodes; INSERT INTO stripes TABLE old_stripes";
    database.sql(&format!("{go_back}; {also_lose}")).unwrap();
    let other = Server::on(&database, &[]);
    other.pin("kept", "development").ok();
    other.ask("kept").ok();
    proxy.heal();
    await_recovery(&server);
    assert_eq!(pinned(&server), r#"[{"values":["kept"],"count":1}]"#);
    assert_eq!(server.ask("lost").placement(), "production by default");
    assert_eq!(server.ask("kept").placement(), "development by pin");
    full_reads(&server)
}

#[test]
fn if_the_database_lost_only_what_came_after_the_mark_only_that_is_read_again() {
    assert_eq!(lose_a_pin(""), 1);
}

#[test]
fn if_it_lost_the_mark_too_everything_is() {
    assert_eq!(
        lose_a_pin("UPDATE bookmarks SET marks = '{}', written_by = DEFAULT"),
        2
    );
}

#[test]
fn a_mark_that_came_from_a_dump_counts_for_nothing() {
    assert_eq!(lose_a_pin("UPDATE bookmarks SET marks = marks"), 2);
}
