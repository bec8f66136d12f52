//! A database that reads but cannot write is an outage (promise 5).

use serde_json::json;

use crate::api::TIERS;
use crate::harness::{Ailment, Api, Patient, eventually};

fn await_readiness(api: &Api, is_ready: bool) {
    let (status, gauge) = if is_ready { (200, 1) } else { (503, 0) };
    eventually("readiness and its metric to agree", || {
        let metrics = api.get("/metrics").text;
        let has_gauge = metrics.contains(&format!("holdfast_database_up {gauge}\n"));
        (has_gauge && api.get("/readyz").status == status).then_some(())
    });
}

fn assert_outage_and_recovery(ailment: Ailment) {
    let patient = Patient::new();
    let (server, _proxy) = patient.replica();
    server.apply(TIERS);
    server.report("known", json!({"tier": "dev"})).ok();
    server.pin("pinned", "canary").ok();
    server.ask("pinned").ok();
    patient.suffer(ailment, || {
        let report = |name| server.report(name, json!({"tier": "test"})).placement();
        assert_eq!(report("known"), "development by rule stale");
        assert_eq!(report("pinned"), "canary by pin stale");
        await_readiness(&server, false);
        assert_eq!(server.get("/healthz").status, 200);
        server.ask("unknown").refused(503, "no earlier answer");
        server
            .pin("other", "test")
            .refused(503, "database is unavailable");
    });
    await_readiness(&server, true);
    let report = json!({"facts": {"tier": "test"}, "collected_in": "test"});
    assert_eq!(
        server.post_report("known", report).placement(),
        "test by rule"
    );
    server.pin("other", "test").ok();
}

#[test]
fn an_absent_synchronous_standby_is_an_outage() {
    assert_outage_and_recovery(Ailment::StandbyAway);
}

#[test]
fn a_read_only_database_is_an_outage() {
    assert_outage_and_recovery(Ailment::ReadOnly);
}

#[test]
fn a_locked_table_is_an_outage() {
    assert_outage_and_recovery(Ailment::Locked("facts"));
}

#[test]
fn a_lack_of_connections_is_an_outage() {
    assert_outage_and_recovery(Ailment::NoConnections);
}

#[test]
fn a_full_disk_is_an_outage() {
    assert_outage_and_recovery(Ailment::DiskFull);
}

#[test]
fn connections_that_a_firewall_forgot_are_replaced() {
    let patient = Patient::new();
    let (server, proxy) = patient.replica();
    server.apply(TIERS);
    server.report("known", json!({"tier": "dev"})).ok();
    std::thread::sleep(std::time::Duration::from_secs(1));
    proxy.forget_idle();
    assert_eq!(
        server.report("new", json!({"tier": "test"})).placement(),
        "test by rule"
    );
    server.pin("known", "canary").ok();
    assert_eq!(server.ask("known").placement(), "canary by pin");
}

#[test]
fn a_replica_starts_on_a_database_that_takes_no_writes() {
    let patient = Patient::new();
    let (mut server, _proxy) = patient.replica();
    server.pin("known", "canary").ok();
    server.ask("known").ok();
    for ailment in [Ailment::ReadOnly, Ailment::StandbyAway] {
        patient.suffer(ailment, || {
            server.restart();
            let reply = server.report("known", json!({"a": 1}));
            assert_eq!(reply.placement(), "canary by pin stale", "{ailment:?}");
            await_readiness(&server, false);
        });
        await_readiness(&server, true);
        assert_eq!(server.ask("known").placement(), "canary by pin");
    }
}
