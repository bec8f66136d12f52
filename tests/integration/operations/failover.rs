//! A crash of the primary, and the promotion of its synchronous standby.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use holdfast::embedded::Postgres;
use parking_lot::Mutex;
use rustix::process::Signal;

use super::host::{Host, signal_postgres};
use crate::harness::{eventually, run};

fn sql(postgres: &Postgres, sql: &str) -> String {
    run(postgres.client("psql").unwrap().args(["-Atc", sql]))
        .ok()
        .trim()
        .to_owned()
}

fn configure(data_dir: &Path, settings: &str) {
    fs::write(
        data_dir.join("postgres/data/postgresql.auto.conf"),
        settings,
    )
    .unwrap();
}

fn primary_and_standby(first: &Path, second: &Path) -> (Postgres, Postgres) {
    drop(Postgres::start(first, None).unwrap());
    run(Command::new("cp").arg("-a").args([first, second])).ok();
    // The standby may run as another user, who must reach the primary's socket.
    for dir in [first, first.parent().unwrap()] {
        fs::set_permissions(dir, fs::Permissions::from_mode(0o755)).unwrap();
    }
    configure(first, "synchronous_standby_names = '*'");
    configure(
        second,
        &format!(
            "primary_conninfo = 'user=holdfast host={}/postgres'",
            first.display()
        ),
    );
    let marker = second.join("postgres/data/standby.signal");
    run(Command::new("cp")
        .arg("-p")
        .arg(second.join("postgres/data/PG_VERSION"))
        .arg(marker))
    .ok();
    let (primary, standby) = (
        Postgres::start(first, None).unwrap(),
        Postgres::start(second, None).unwrap(),
    );
    eventually("replication", || {
        (sql(&primary, "SELECT sync_state FROM pg_stat_replication") == "sync").then_some(())
    });
    (primary, standby)
}

#[test]
fn no_acknowledged_write_is_lost_and_no_node_moves() {
    let host = Host::new();
    let (first, second) = (host.path("first"), host.path("second"));
    let (_primary, standby) = primary_and_standby(&first, &second);
    // Stands for a virtual address.
    let address = host.path("current");
    symlink(first.join("postgres"), &address).unwrap();
    let url = format!(
        "postgres://holdfast@localhost/postgres?host={}",
        address.display()
    );
    let (_server, api) = host.serve_with(&mut host.command(&["serve", "--database-url", &url]));
    api.pin("mill1", "development").ok();
    assert_eq!(api.ask("mill1").placement(), "development by pin");

    let (acknowledged, done) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for node in (0..10_000)
                .map(|n| format!("node{n}"))
                .take_while(|_| !done.load(Ordering::Relaxed))
            {
                if api.pin(&node, "test").status < 300 {
                    acknowledged.lock().push(node);
                }
            }
        });
        eventually("some writes", || {
            (acknowledged.lock().len() > 20).then_some(())
        });
        configure(
            &first,
            "a line that keeps the old primary from starting again",
        );
        signal_postgres(&first, Signal::QUIT);
        eventually("the outage", || {
            (api.get("/readyz").status == 503).then_some(())
        });
        done.store(true, Ordering::Relaxed);
    });

    fs::remove_file(&address).unwrap();
    symlink(second.join("postgres"), &address).unwrap();
    assert_eq!(api.ask("mill1").placement(), "development by pin stale");
    assert_eq!(api.pin("mill2", "test").status, 503);

    assert_eq!(sql(&standby, "SELECT pg_promote()"), "t");
    eventually("recovery", || {
        (api.get("/readyz").status == 200).then_some(())
    });
    assert_eq!(api.ask("mill1").placement(), "development by pin");
    for node in acknowledged.into_inner() {
        assert_eq!(api.ask(&node).placement(), "test by pin");
    }
}

#[test]
fn with_several_hosts_a_replica_starts_on_the_standby_and_follows_the_primary() {
    let host = Host::new();
    let (first, second) = (host.path("first"), host.path("second"));
    let (primary, standby) = primary_and_standby(&first, &second);
    let hosts =
        [&host.path("nowhere"), &second, &first].map(|dir| format!("{}/postgres", dir.display()));
    let url = format!(
        "postgres:///postgres?user=holdfast&host={}&target_session_attrs=read-write",
        hosts.join(",")
    );
    let serve = || host.serve_with(&mut host.command(&["serve", "--database-url", &url]));
    let (server, api) = serve();
    api.pin("mill1", "development").ok();
    api.ask("mill1").ok();
    host.run(&["backup", "saved", "--database-url", &url]).ok();
    drop((server, primary));

    let (_server, api) = serve();
    assert_eq!(api.ask("mill1").placement(), "development by pin stale");
    assert_eq!(
        (api.get("/readyz").status, api.pin("mill2", "test").status),
        (503, 503)
    );
    assert_eq!(sql(&standby, "SELECT pg_promote()"), "t");
    eventually("recovery", || {
        (api.get("/readyz").status == 200).then_some(())
    });
    api.pin("mill2", "test").ok();
    assert_eq!(api.ask("mill1").placement(), "development by pin");
}
