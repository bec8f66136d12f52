//! No administrative work delays another node's answer (promise 8). A delayed answer would be stale.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::api::TIERS;
use crate::harness::{Database, Reply, Server, eventually};

fn fleet() -> Server {
    let server = Server::with_policy(TIERS);
    for name in ["a", "bystander", "stuck"] {
        server.report(name, json!({"tier": "dev"})).ok();
    }
    server
}

/// A column of `pg_stat_activity`, once a connection meets the condition.
fn await_query(database: &Database, column: &str, condition: &str) -> String {
    let found = format!(
        "SELECT {column}::text FROM pg_stat_activity WHERE datname = current_database() AND {condition}"
    );
    eventually(condition, || database.sql(&found).unwrap().pop())
}

fn assert_unhindered(server: &Server, name: &str) {
    for (tier, environment) in [("test", "test"), ("dev", "development")] {
        let report = json!({"facts": {"tier": tier}, "collected_in": environment});
        assert_eq!(
            server.post_report(name, report).placement(),
            format!("{environment} by rule")
        );
    }
}

/// Has `work` wait for a lock that another program holds, while other nodes report.
fn beside_stuck_work(server: &Server, lock: &str, work: impl FnOnce() -> Reply + Send) -> Value {
    let lock = server.database.hold(lock);
    std::thread::scope(|scope| {
        let work = scope.spawn(work);
        await_query(&server.database, "pid", "wait_event_type = 'Lock'");
        assert_unhindered(server, "bystander");
        assert_unhindered(server, "newcomer");
        assert!(!work.is_finished());
        drop(lock);
        work.join().unwrap().ok()
    })
}

const STUCK: &str = "SELECT FROM nodes WHERE name = 'stuck' FOR UPDATE";

fn pin_all(server: &Server, dry_run: bool) -> Reply {
    let action = json!({"pin": {"environment": "canary"}});
    let change = json!({"action": action, "names": ["a", "stuck"], "dry_run": dry_run});
    server.json("POST", "/api/v1/changes", &change)
}

#[test]
fn a_locked_node_holds_up_neither_a_policy_nor_other_nodes() {
    let server = fleet();
    let _lock = server.database.hold(STUCK);
    std::thread::scope(|scope| {
        // More than the pool has connections.
        let report = || server.report("stuck", json!({"tier": "test"})).placement();
        let waiting = [(); 20].map(|()| scope.spawn(report));
        server.apply(&format!("{TIERS}  - {{name: more, classes: [ntp]}}"));
        assert_unhindered(&server, "bystander");
        for report in waiting {
            assert_eq!(report.join().unwrap(), "development by rule stale");
        }
    });
}

#[test]
fn a_policy_that_waits_for_a_nodes_transaction_lets_other_nodes_pass() {
    let server = fleet();
    let running = "SELECT pg_advisory_xact_lock_shared(8144, 1)";
    let policy = format!("{TIERS}  - {{name: more, classes: [ntp]}}");
    beside_stuck_work(&server, running, || server.put_policy(&policy));
    assert_eq!(server.ask("a").ok()["classes"], json!({"ntp": {}}));
}

#[test]
fn a_change_of_many_nodes_holds_up_no_other_and_its_dry_run_locks_none() {
    let server = fleet();
    let lock = server
        .database
        .hold("SELECT FROM nodes FOR UPDATE; SELECT pg_advisory_xact_lock(8144, 2)");
    assert_eq!(pin_all(&server, true).ok()["items"][1]["changed"], true);
    drop(lock);
    beside_stuck_work(&server, STUCK, || pin_all(&server, false));
    assert_eq!(server.ask("stuck").placement(), "canary by pin");
}

#[test]
fn pruning_holds_up_no_node() {
    let server = fleet();
    let lock = "SELECT FROM events WHERE node = 'stuck' FOR UPDATE";
    beside_stuck_work(&server, lock, || server.delete("/api/v1/events?before=now"));
    assert!(server.events("node=stuck").is_empty());
}

#[test]
fn a_frozen_replica_loses_its_locks() {
    let frozen = fleet();
    let other = Server::on(&frozen.database, &[]);
    // More than the socket's buffers hold, so that Postgres is left waiting to send it.
    let policy = format!("{TIERS}  - {{name: big, rule: facts.big is null}}");
    frozen.apply(&policy);
    frozen
        .report("stuck", json!({"big": "x".repeat(1_900_000)}))
        .ok();
    let change = json!({"action": "unpin", "names": ["a", "stuck"]}).to_string();
    // The statement runs without the replica only on a connection that has prepared it before.
    eventually("Postgres to be left sending to a frozen replica", || {
        let lock = frozen.database.hold("LOCK TABLE facts");
        let (api, change) = (frozen.clone(), change.clone());
        let request =
            std::thread::spawn(move || api.try_send("POST", "/api/v1/changes", &[], change));
        let reading = "wait_event_type = 'Lock' AND query LIKE '%record%facts%'";
        let pid = await_query(&other.database, "pid", reading);
        frozen.process.signal(Signal::STOP);
        drop(lock);
        let at_rest = format!("pid = {pid} AND wait_event_type = 'Client'");
        if await_query(&other.database, "wait_event", &at_rest) == "ClientWrite" {
            return Some(());
        }
        frozen.process.signal(Signal::CONT);
        drop(request.join().unwrap());
        None
    });
    eventually("the node to be free", || {
        (other.pin("stuck", "canary").status == 200).then_some(())
    });
}
