//! Real PgBouncer, in each of its modes.

use rustix::process::Signal;

use super::bouncer::Bouncer;
use super::host::Host;
use crate::harness::{Database, Server, eventually};

#[test]
fn session_mode_gives_each_node_its_own_answer() {
    let database = Database::new();
    let bouncer = Bouncer::start(&database, "pool_mode = session");
    let server = Server::on(&database, &[("HOLDFAST_DATABASE_URL", &bouncer.url())]);
    let check = |thread| {
        for round in 0..10 {
            let (node, environment) = (format!("mill{thread}"), format!("e{thread}_{round}"));
            server.pin(&node, &environment).ok();
            assert_eq!(
                server.ask(&node).placement(),
                format!("{environment} by pin")
            );
        }
    };
    std::thread::scope(|scope| (0..6).for_each(|thread| drop(scope.spawn(move || check(thread)))));
}

#[test]
fn modes_that_share_connections_are_refused_before_anything_is_written() {
    let database = Database::new();
    for settings in [
        "pool_mode = transaction",
        "pool_mode = statement",
        "pool_mode = transaction\nserver_round_robin = 1",
    ] {
        let bouncer = Bouncer::start(&database, settings);
        Host::new()
            .run(&["serve", "--database-url", &bouncer.url()])
            .fails(1, "set `pool_mode = session`");
    }
    assert_eq!(
        database
            .sql("SELECT count(*) FROM pg_stat_user_tables")
            .unwrap(),
        ["0"]
    );
}

#[test]
fn a_change_of_mode_under_a_running_replica_is_an_outage() {
    let database = Database::new();
    let bouncer = Bouncer::start(&database, "pool_mode = session");
    let server = Server::on(&database, &[("HOLDFAST_DATABASE_URL", &bouncer.url())]);
    server.pin("mill1", "development").ok();
    assert_eq!(server.ask("mill1").placement(), "development by pin");

    bouncer.configure("pool_mode = transaction");
    bouncer.process.as_ref().unwrap().signal(Signal::HUP);
    eventually("the replica to notice", || {
        server.get("/api/v1/nodes/mill1");
        server
            .log()
            .contains("set `pool_mode = session`")
            .then_some(())
    });
    assert_eq!(server.ask("mill1").placement(), "development by pin stale");
    assert_eq!(server.pin("mill1", "test").status, 503);
}
