use serde_json::json;
use sqlx::{Connection, Executor, PgConnection};

use crate::harness::{Database, Server, block_on, eventually};

#[test]
fn a_pruning_runs_on_one_replica_and_survives_its_death() {
    let database = Database::new();
    let (mut first, second) = (Server::on(&database, &[]), Server::on(&database, &[]));
    for environment in ["old", "new"] {
        first.pin("n", environment).ok();
        first.ask("n").ok();
    }
    let mut blocker = block_on(PgConnection::connect(&database.url())).unwrap();
    block_on(blocker.execute("BEGIN; SELECT FROM history FOR UPDATE")).unwrap();
    let admin = first.clone();
    let request = std::thread::spawn(move || {
        admin
            .try_send("DELETE", "/api/v1/events?before=now", &[], "")
            .is_err()
    });
    let lease = |column: &str| {
        database
            .sql(&format!(
                "SELECT {column} FROM jobs WHERE holder IS NOT NULL"
            ))
            .unwrap()
            .pop()
    };
    let holder = eventually("a lease", || lease("holder"));

    // The holder renews its lease, so the other replica leaves the job alone past the lease's first end.
    let has_lapsed = format!(
        "now() > '{}'::timestamptz + '1.5s'",
        lease("leased_until").unwrap()
    );
    eventually("the first end", || {
        lease(&has_lapsed).filter(|it| it == "t")
    });
    assert_eq!(lease("holder"), Some(holder.clone()));

    first.kill();
    assert!(request.join().unwrap());
    // Postgres would otherwise finish the dead replica's statement.
    database.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()").unwrap();
    block_on(blocker.close()).unwrap();
    eventually("the job's end", || lease("holder").is_none().then_some(()));
    assert_eq!(second.event_kinds(""), ["events.pruned"]);
    let left = database.sql("SELECT count(*) FROM history UNION ALL SELECT count(*) FROM answers");
    assert_eq!(left.unwrap(), ["1", "1"]);
}

#[test]
fn an_expiry_waits_for_a_dead_replicas_lease_and_is_recorded_once() {
    let database = Database::new();
    let (first, _second) = (Server::on(&database, &[]), Server::on(&database, &[]));
    database
        .sql("INSERT INTO jobs (kind, holder, leased_until) VALUES ('expiry', 7, 'infinity')")
        .unwrap();
    let pin =
        json!({"action": {"pin": {"environment": "brief", "expires_in": 1}}, "names": ["a", "b"]});
    first.json("POST", "/api/v1/changes", &pin).ok();
    let is_wanted = || database.sql("SELECT requests > 3 FROM jobs").unwrap() == ["t"];
    eventually("replicas to notice", || is_wanted().then_some(()));
    assert_eq!(first.event_kinds("kind=pin.expired"), [""; 0]);

    database
        .sql("UPDATE jobs SET leased_until = now()")
        .unwrap();
    eventually("the job's end", || {
        database
            .sql("SELECT kind FROM jobs")
            .unwrap()
            .is_empty()
            .then_some(())
    });
    assert_eq!(first.event_kinds("kind=pin.expired"), ["pin.expired"; 2]);
}
