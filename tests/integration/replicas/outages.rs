use serde_json::json;

use crate::api::TIERS;
use crate::harness::{Api, Database, Proxy, Server, eventually};

/// Serves a node through `other`, and waits until `replica` has heard of it, without having served it.
fn serve_elsewhere(replica: &Api, other: &Api) -> Api {
    other.apply(TIERS);
    other.report("known", json!({"tier": "dev"})).ok();
    other.ask("awaiting").ok();
    other.pin("never-served", "test").ok();
    let compiler = replica.with_token(other.as_role("compiler", "classifier").token.as_deref());
    compiler.get("/whoami").ok();
    compiler
}

fn assert_outage(replica: &Api, compiler: &Api) {
    assert_eq!(
        compiler
            .report("known", json!({"tier": "test"}))
            .placement(),
        "development by rule stale"
    );
    assert_eq!(
        compiler.ask("known").placement(),
        "development by rule stale"
    );
    for name in ["unknown", "awaiting", "never-served"] {
        let refused = compiler.ask(name);
        refused.refused(503, "no earlier answer");
        assert!(refused.header("retry-after").is_some());
    }
    replica
        .pin("known", "test")
        .refused(503, "database is unavailable");
    replica
        .get("/api/v1/nodes")
        .refused(503, "database is unavailable");
    replica
        .with_token(Some("a-guess"))
        .ask("known")
        .refused(401, "unknown");
    compiler.get("/metrics").refused(403, "classifier");
    assert_eq!(
        (
            replica.get("/healthz").status,
            replica.get("/readyz").status
        ),
        (200, 503)
    );
    let metrics = replica.get("/metrics").text;
    assert!(
        metrics.contains("holdfast_database_up 0\n")
            && metrics.contains("holdfast_stale_answers_total{tool=\"puppet\"} 2\n"),
        "{metrics}"
    );
}

fn assert_recovery(compiler: &Api, expected: &str) {
    let fresh = eventually("recovery", || {
        Some(compiler.ask("known")).filter(|reply| reply.header("holdfast-stale").is_none())
    });
    assert_eq!(fresh.placement(), expected);
    assert_eq!(
        compiler.report("new", json!({"tier": "test"})).placement(),
        "test by rule"
    );
}

#[test]
fn a_stopped_database_moves_no_node() {
    let database = Database::alone();
    let (replica, other) = (Server::on(&database, &[]), Server::on(&database, &[]));
    let compiler = serve_elsewhere(&replica, &other);
    database.stop();
    assert_outage(&replica, &compiler);
    database.start();
    assert_recovery(&compiler, "development by rule");
}

#[test]
fn a_cut_or_hanging_connection_moves_no_node_and_heals() {
    for fault in [Proxy::cut, Proxy::freeze] {
        let database = Database::new();
        let proxy = Proxy::to(&database);
        let (replica, other) = (
            Server::on(&database, &[("HOLDFAST_DATABASE_URL", &proxy.url)]),
            Server::on(&database, &[]),
        );
        let compiler = serve_elsewhere(&replica, &other);
        compiler.report("fills-the-pool", json!({"a": 1})).ok();
        fault(&proxy);
        assert_outage(&replica, &compiler);
        other.pin("known", "meanwhile").ok();
        proxy.heal();
        assert_recovery(&compiler, "meanwhile by pin");
    }
}

#[test]
fn a_replica_knows_the_last_answers_from_its_start_and_not_the_ones_to_come() {
    let database = Database::new();
    let (proxy, other) = (Proxy::to(&database), Server::on(&database, &[]));
    other.ask("n").ok();
    other.get("/minion/m").ok();
    other.pin("n", "not_served_yet").ok();
    let replica = Server::on(&database, &[("HOLDFAST_DATABASE_URL", &proxy.url)]);
    proxy.cut();
    assert_eq!(replica.ask("n").placement(), "production by default stale");
    assert_eq!(
        replica.get("/minion/m").placement(),
        "base by default stale"
    );
}

#[test]
fn connections_killed_by_the_database_cause_no_stale_answer() {
    let server = Server::with_policy(TIERS);
    for (tier, environment) in [
        ("dev", "development"),
        ("test", "test"),
        ("dev", "development"),
    ] {
        let kill = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name LIKE 'holdfast/%' AND datname = current_database()";
        assert!(!server.database.sql(kill).unwrap().is_empty());
        let reply = server.post_report(
            "n",
            json!({"facts": {"tier": tier}, "collected_in": environment}),
        );
        assert_eq!(reply.placement(), format!("{environment} by rule"));
    }
}
