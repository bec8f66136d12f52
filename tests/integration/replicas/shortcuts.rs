//! What a replica works out from memory, against what one finds by reading every node.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::harness::{Api, Database, Server};

const POLICIES: [&str; 3] = [
    r#"groups:
  - {name: web, rule: facts.role = "web", classes: [nginx], parameters: {tier: 1}}
  - {name: minions, rule: grains.role = "db", environment: test, states: [db]}
  - {name: flip, rule: facts.os.family = "Old", environment: test}
  - {name: labelled, rule: labels.team = "a", classes: [missing]}
  - {name: certified, rule: trusted.hostname = "n3" or trusted.extensions.zone = "x", environment: canary}"#,
    r#"groups:
  - {name: web, rule: facts.role = "web", classes: [nginx]}
  - {name: new, rule: facts.os.family != "Old", environment: canary, rollout: {steps: [50, 100], soak: 1h, max_failures: 99}}"#,
    r#"groups:
  - {name: whole, rule: facts.os is not null and facts.blob is not null, parameters: {role: big}}
  - {name: branch, environment_from: facts.role}"#,
];

/// Each is counted by, so that every node's value there is compared.
const COUNTS: [&str; 13] = [
    "environment,source,warning,status",
    "served,labels,pin.environment,pin.scheduled,pin.owner,pin.since,pin.ends",
    "run.outcome,run.environment,run.served,run.restarts,status",
    "name,environment,source,warning",
    "name,group,class",
    "name,last_seen,run.at,status",
    "name,rollout.step,rollout.good,rollout.failed,rollout.awaited,rollout.passed",
    "name,trusted",
    "name,facts.role,facts.os.family,grains.role",
    "name,facts.os.release.major,environment",
    "name,facts.os",
    "name,facts.blob,grains.other",
    "warning",
];

fn change_something(writer: &Server, rng: &mut StdRng) {
    let name = &format!("n{}.example.test", rng.random_range(0..14));
    let mut pick = |choices: &[&'static str]| *choices.choose(rng).unwrap();
    let (role, environment) = (
        pick(&["web", "db", "canary"]),
        pick(&["production", "test", "canary"]),
    );
    let (family, size) = (pick(&["Old", "New", "New"]), pick(&["", "", "", "large"]));
    let outcome = pick(&["ok", "ok", "ok", "failed", "noop"]);
    let put = |part: &str, body| writer.json("PUT", &format!("/api/v1/nodes/{name}/{part}"), &body);
    // Too large for a replica to keep.
    let blob = "x".repeat(size.len() * 1000);
    let mut facts = json!({"role": role, "os": {"family": family, "release": {"major": rng.random_range(0..3)}}});
    facts["blob"] = json!(blob);
    let trusted =
        json!({"certname": name, "hostname": name.split('.').next(), "extensions": {"zone": size}});
    let reply = match rng.random_range(0..20) {
        0..5 => writer.report(name, facts),
        5 => writer.post_report(name, json!({"facts": facts, "trusted": trusted})),
        6 => writer.json(
            "POST",
            &format!("/minion/{name}"),
            &json!({"grains": {"role": role, "other": 1}}),
        ),
        7..9 => writer.ask(name),
        9..12 => writer.ran(
            name,
            json!({"outcome": outcome, "environment": environment}),
        ),
        12 => writer.json(
            "POST",
            &format!("/minion/{name}/runs"),
            &json!({"outcome": outcome}),
        ),
        13 => put(
            "pin",
            json!({"environment": environment, "expires_in": 7200}),
        ),
        14 => put(
            "pin",
            json!({"environment": environment, "starts_at": "2099-01-01T00:00:00Z"}),
        ),
        15 => writer.delete(&format!("/api/v1/nodes/{name}/pin")),
        16 => writer.assign(
            name,
            json!({"labels": {"team": "a"}, "parameters": {"blob": blob}}),
        ),
        17 => put("freeze", json!({})),
        18 => writer.json(
            "POST",
            "/salt/events",
            &json!({"tag": format!("salt/cloud/{name}/destroyed"), "name": name}),
        ),
        _ => writer.delete(&format!("/api/v1/nodes/{name}")),
    };
    // Some are refused, such as the end of a pin that does not exist.
    assert!(reply.status < 500, "{}", reply.text);
}

fn observe(replica: &Api, proposal: &str) -> Vec<Value> {
    let counts = COUNTS.map(|by| replica.query("/api/v1/counts", &[("by", by)]).ok());
    let plan = replica.send("POST", "/api/v1/policy/plan?list=99", &[], proposal);
    let rollout = replica.get("/api/v1/rollouts/new");
    let evidence = (rollout.status == 200).then(|| rollout.ok()["evidence"].clone());
    let answers = (0..14).map(|it| {
        replica
            .get(&format!("/node/n{it}.example.test?dry_run=true"))
            .text
    });
    let others = [json!(plan.text), json!(evidence), answers.collect()];
    counts.into_iter().chain(others).collect()
}

#[test]
fn searches_plans_rollouts_and_answers_agree_with_reading_every_node() {
    let database = Database::new();
    let (writer, quick) = (Server::on(&database, &[]), Server::on(&database, &[]));
    // A replica without a bookmark keeps no roster.
    let refuse = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no more''; END';
        CREATE TRIGGER refuse BEFORE INSERT ON bookmarks EXECUTE FUNCTION refuse()";
    database.sql(refuse).unwrap();
    let plain = Server::on(&database, &[]);
    let (mut rng, mut compared) = (StdRng::seed_from_u64(8144), 0);
    for round in 0..12 {
        let policy = |offset: usize| POLICIES[(round / 3 + offset) % POLICIES.len()];
        if round % 3 == 0 {
            writer
                .send("PUT", "/api/v1/policy?allow_unknown=true", &[], policy(0))
                .ok();
        }
        if round == 2 {
            let classes = json!({"classes": {"nginx": []}, "complete": true});
            writer
                .json(
                    "PUT",
                    "/api/v1/environments/puppet/production/classes",
                    &classes,
                )
                .ok();
        }
        for _ in 0..if round == 0 { 60 } else { 15 } {
            change_something(&writer, &mut rng);
        }
        // The writer's check-ins may be saved between two looks, which then prove nothing.
        let [before, found, after] = [&plain, &quick, &plain].map(|it| observe(it, policy(1)));
        for ((before, found), after) in before.iter().zip(&found).zip(&after) {
            if before == after {
                assert_eq!(found, before, "in round {round}");
                compared += 1;
            }
        }
    }
    assert!(compared > 12 * COUNTS.len(), "{compared}");
    assert_eq!(
        database.sql("SELECT count(*) FROM bookmarks").unwrap(),
        ["2"]
    );
}

#[test]
fn first_answers_searches_plans_and_rollouts_read_no_facts() {
    let mut server = Server::with_policy(POLICIES[1]);
    for name in ["a", "b", "c"] {
        server
            .report(name, json!({"role": "web", "os": {"family": "Old"}}))
            .ok();
    }
    server.restart();
    let lock = server.database.hold("LOCK facts");
    assert_eq!(server.ask("a").placement(), "production by default");
    let found = server.query(
        "/api/v1/counts",
        &[("query", "facts.role = 'web' and environment = 'production'")],
    );
    assert_eq!(found.ok()["total"], 3);
    assert_eq!(
        server.get("/api/v1/rollouts/new").ok()["evidence"]["total"],
        0
    );
    let other = POLICIES[1].replace("[50, 100]", "[60, 100]");
    assert_eq!(
        server
            .send("POST", "/api/v1/policy/plan", &[], &*other)
            .ok()["nodes"],
        3
    );
    server.apply(&other);
    // As any search does, this brings the roster up to date. It would do so by itself a moment later.
    server.get("/api/v1/counts").ok();
    assert_eq!(server.ask("b").placement(), "production by default");
    drop(lock);
}

#[test]
fn a_fact_that_changed_unnoticed_under_the_old_policy_counts_under_the_new() {
    let server =
        Server::with_policy("groups: [{name: g, rule: facts.size > 10, environment: test}]");
    let other = Server::on(&server.database, &[]);
    server.report("a", json!({"size": 1})).ok();
    assert_eq!(other.get("/api/v1/counts").ok()["total"], 1);
    // No group's result changes, so no replica is told.
    server.report("a", json!({"size": 7})).ok();
    server.apply("groups: [{name: g, rule: facts.size > 5, environment: test}]");
    assert_eq!(other.ask("a").placement(), "test by rule");
}

#[test]
fn a_write_that_commits_late_is_not_missed() {
    let server = Server::with_policy(POLICIES[0]);
    let count = || {
        server
            .query("/api/v1/counts", &[("query", "facts.role = 'db'")])
            .ok()["total"]
            .clone()
    };
    server.report("early", json!({"role": "web"})).ok();
    let mut slow = server
        .database
        .hold(r#"UPDATE facts SET body = '{"role": "db"}'"#);
    server.report("late", json!({"role": "db"})).ok();
    assert_eq!(count(), 1);
    crate::harness::block_on(sqlx::raw_sql("COMMIT").execute(&mut slow)).unwrap();
    assert_eq!(count(), 2);
}

#[test]
fn a_routine_report_is_stored_only_under_the_rules_that_judged_it() {
    let database = Database::new();
    let _server = Server::on(&database, &[]);
    let holds = |sql: &str| {
        database
            .sql(&format!("SELECT lock_rules({sql})::text FROM head"))
            .unwrap()
    };
    assert_eq!(
        [holds("rules_stamp"), holds("rules_stamp + 1")],
        [["true"], ["false"]]
    );
    let _change_of_rules = database.hold("SELECT pg_advisory_xact_lock(8144, 1)");
    assert_eq!(holds("rules_stamp"), ["false"]);
}
