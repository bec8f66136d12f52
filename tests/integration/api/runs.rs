//! Taking in the results of runs, and the warnings that follow from them.

use serde_json::{Value, json};

use super::TIERS;
use crate::harness::Server;

const RUN_EVENTS: &str = "kind=node.failing,node.recovered,node.flipping,node.strayed";

fn outcome(word: &str) -> Value {
    json!({"outcome": word})
}

fn outcomes(server: &Server, name: &str) -> Vec<Value> {
    Vec::from_iter(server.runs(name).iter().map(|run| run["outcome"].clone()))
}

#[track_caller]
fn assert_warns(server: &Server, name: &str, start: &str) {
    let warnings = server.warnings(name);
    assert!(warnings.starts_with(start), "{warnings}");
}

#[test]
fn a_failure_is_blamed_on_the_answer_that_its_run_was_served() {
    let server = Server::with_policy(TIERS);
    let catalog = |run: &str| {
        let report = json!({"facts": {"tier": "live"}, "run": run});
        server.post_report("web1", report).placement()
    };
    catalog("1");
    server
        .ran("web1", json!({"outcome": "ok", "run": "1"}))
        .ok();
    server.apply("groups: [{name: all, environment: canary}]");
    server.apply("groups: [{name: all, environment: canary}, {name: other, rule: name = 'x'}]");
    assert_eq!(catalog("2"), "canary by rule");
    // The node moves on before the result arrives, which names the environment of the cached catalog.
    server.pin("web1", "test").ok();
    assert_eq!(catalog("3"), "test by pin");
    let result = json!({"outcome": "compile_failed", "run": "2", "environment": "production"});
    server.ran("web1", result).ok();
    assert_eq!(
        server.warnings("web1"),
        "failing since policy version 2 moved it to canary: its last run did not compile"
    );

    for proves_nothing in ["noop", "cached"] {
        server.ran("web1", outcome(proves_nothing)).ok();
        let warnings = server.warnings("web1");
        assert!(warnings.ends_with("its last real run did not compile"));
    }
    server
        .ran("web1", json!({"outcome": "failed", "run": "3"}))
        .ok();
    assert!(
        server
            .warnings("web1")
            .ends_with("to canary: its last run failed in test")
    );
    server.ran("web1", outcome("ok")).ok();
    assert_eq!(server.warnings("web1"), "");
    assert_eq!(
        server.event_kinds(RUN_EVENTS),
        ["node.failing", "node.recovered"]
    );
    let failing = &server.events("kind=node.failing&environment=canary")[0];
    assert_eq!(failing["cause"], "policy.applied");

    server.ran("web1", outcome("failed")).ok();
    assert_warns(&server, "web1", "failing since 20");
    server.ran("web1", outcome("ok")).ok();
    server.assign("web1", json!({"classes": {"ntp": {}}})).ok();
    server.ask("web1").ok();
    server.ran("web1", outcome("failed")).ok();
    assert_warns(
        &server,
        "web1",
        "failing since admin's change to its assignment changed its answer",
    );
}

#[test]
fn a_result_counts_once_and_in_its_place_and_a_routine_one_changes_nothing_else() {
    let server = Server::start();
    server.report("web1", json!({"a": 1})).ok();
    let stored = || {
        let sql = "SELECT concat((SELECT sum(revision) FROM stripes), record, (SELECT count(*) FROM events)) FROM nodes";
        server.database.sql(sql).unwrap()
    };
    let before = stored();
    let recorded = |result: Value| server.ran("web1", result).ok()["recorded"] == true;
    assert!(recorded(json!({"outcome": "ok", "run": "a"})));
    assert!(!recorded(json!({"outcome": "failed", "run": "a"})));
    assert!(recorded(json!({"outcome": "failed", "age": 600})));
    assert_eq!(outcomes(&server, "web1"), ["ok", "failed"]);
    assert_eq!(server.warnings("web1"), "");

    std::thread::scope(|scope| {
        for run in 0..24 {
            scope.spawn(move || recorded(json!({"outcome": "ok", "run": (run % 12).to_string()})));
        }
    });
    assert_eq!(server.runs("web1").len(), 14);
    assert!((0..10).all(|_| recorded(outcome("noop"))));
    assert!(!recorded(json!({"outcome": "failed", "age": 9000})));
    assert_eq!(server.runs("web1").len(), 20);
    assert_eq!(stored(), before);

    let first = server.get("/api/v1/nodes/web1/runs?limit=15").ok();
    let rest = format!(
        "/api/v1/nodes/web1/runs?cursor={}",
        first["next"].as_str().unwrap()
    );
    assert_eq!(
        server.get(&rest).ok()["items"],
        json!(server.runs("web1")[15..])
    );
}

#[test]
fn a_node_that_another_classifier_serves_is_seen_to_flip() {
    let server = Server::start();
    let flip =
        json!({"outcome": "ok", "path": ["production", "development", "test"], "restarts": 1});
    for _ in 0..4 {
        server.ran("web1", flip.clone()).ok();
    }
    assert_eq!(
        server.warnings("web1"),
        "flipping: it restarted in 4 of its last 4 runs, with no change behind that; it went \
         production -> development -> test (the node request switched it to development, then the catalog request \
         restarted it in test); the likely cause is \"An upload of facts overwrites the assignment\", in docs/flip-flop.md"
    );
    assert_eq!(server.event_kinds(""), ["token.created", "node.flipping"]);
    // Only its runs show that it is alive.
    let age = "UPDATE nodes SET record = '{}', seen_at = now() - interval '2 days'";
    server.database.sql(age).unwrap();
    assert_eq!(server.node("web1")["status"], "active");
    let metrics = server.get("/metrics").text;
    for line in [
        r#"holdfast_runs_total{tool="puppet",outcome="ok"} 4"#,
        "holdfast_needless_restarts_total 3",
        r#"holdfast_warned_nodes{warning="flipping"} 1"#,
        r#"holdfast_warned_nodes{warning="failing"} 0"#,
        r#"holdfast_nodes{status="active"} 1"#,
        r#"holdfast_nodes{status="silent"} 0"#,
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line}\n{metrics}");
    }
    for _ in 0..3 {
        assert_warns(&server, "web1", "flipping");
        server.ran("web1", outcome("ok")).ok();
    }
    assert_eq!(server.warnings("web1"), "");
}

#[test]
fn a_node_that_applies_another_environment_has_strayed() {
    let server = Server::with_policy(
        "saltenvs: {production: base}\ngroups: [{name: all, environment: production}]",
    );
    let ran = |word: &str, environment: &str| {
        let result = json!({"outcome": word, "environment": environment});
        server.ran("web1", result).ok();
        server.warnings("web1")
    };
    server.report("web1", json!({"a": 1})).ok();
    assert_eq!(ran("noop", "test"), "");
    let strayed = "strayed: it was served production but applied test, from a cached catalog";
    assert_eq!(ran("cached", "test"), strayed);
    assert_eq!(ran("noop", "production"), strayed);
    assert!(ran("ok", "test").ends_with("another classifier"));
    // A move that it has not been served yet is no straying.
    server.pin("web1", "canary").ok();
    assert_eq!(ran("ok", "production"), "");
    // As in Foreman's reports, which could never end the warning.
    let only_path = json!({"outcome": "ok", "path": ["production", "test"]});
    server.ran("web1", only_path).ok();
    assert_eq!(server.event_kinds(RUN_EVENTS), ["node.strayed"]);

    server
        .json("POST", "/minion/Db1", &json!({"grains": {"a": 1}}))
        .ok();
    let highstate = |id: &str, word: &str| {
        let result = json!({"outcome": word, "environment": "base"});
        server.json("POST", &format!("/minion/{id}/runs"), &result)
    };
    highstate("Db1", "ok").ok();
    assert_eq!(server.warnings("db1"), "");
    highstate("DB1", "failed").refused(409, "differs only in case");
    highstate("Db1", "failed").ok();
    assert!(
        server
            .warnings("db1")
            .ends_with("its last highstate failed in production")
    );
}

#[test]
fn only_admins_see_the_error_which_is_one_short_line() {
    let server = Server::start();
    let error = format!(
        "\n`mysql -ps3cret` \u{0}failed {}\nsecond line",
        "é".repeat(400)
    );
    server
        .ran("web1", json!({"outcome": "failed", "error": error}))
        .ok();
    let runs = server.runs("web1");
    let kept = runs[0]["error"].as_str().unwrap();
    assert!(kept.starts_with("`mysql -ps3cret`") && kept.chars().count() == 300);
    for role in ["viewer", "operator", "deployer"] {
        assert_eq!(
            server.as_role(role, role).runs("web1")[0].get("error"),
            None
        );
    }
    for path in ["events", "nodes", "nodes/web1/explanation"] {
        let text = server.get(&format!("/api/v1/{path}")).text;
        assert!(
            text.contains("failing") && !text.contains("s3cret"),
            "{text}"
        );
    }
}

#[test]
fn a_bad_result_is_refused_by_its_field_and_changes_nothing() {
    let server = Server::start();
    for (field, value) in [
        ("outcome", json!("changed")),
        ("outcome", json!(null)),
        ("run", json!(7)),
        ("run", json!("x".repeat(257))),
        ("environment", json!("with space")),
        ("path", json!("production")),
        ("path", json!(["a", ""])),
        ("path", json!(vec!["a"; 21])),
        ("restarts", json!(-1)),
        ("restarts", json!(101)),
        ("changes", json!(1.5)),
        ("changes", json!(u64::MAX)),
        ("failures", json!("2")),
        ("seconds", json!(-1)),
        ("seconds", json!(true)),
        ("seconds", json!(1e300)),
        ("age", json!(1e300)),
        ("error", json!(["a"])),
        ("age", json!(-1)),
        ("enviroment", json!("test")),
    ] {
        let mut result = outcome("failed");
        result[field] = value;
        server
            .ran("web1", result)
            .refused(422, &format!("`{field}"));
    }
    server.ran("web1", json!({})).refused(422, "`outcome`");
    server.ran("web 1", outcome("ok")).refused(400, "web 1");
    let dry_run = server.json("POST", "/node/web1/runs?dry_run=true", &outcome("ok"));
    dry_run.refused(400, "dry_run");
    server.get("/api/v1/nodes/web1/runs").refused(404, "web1");
}

#[test]
fn forgetting_drops_the_runs_and_one_under_way_does_not_bring_the_node_back() {
    let server = Server::start();
    server.ran("web1", outcome("failed")).ok();
    server.delete("/api/v1/nodes/web1").ok();
    assert_eq!(
        server.database.sql("SELECT count(*) FROM runs").unwrap(),
        ["0"]
    );
    for late in [
        json!({"outcome": "ok", "age": 60}),
        json!({"outcome": "ok", "seconds": 60}),
    ] {
        assert_eq!(server.ran("web1", late).ok()["recorded"], false);
    }
    assert_eq!(server.get("/api/v1/nodes/web1").status, 404);
    server.ran("web1", outcome("noop")).ok();
    assert_eq!(outcomes(&server, "web1"), ["noop"]);
    assert_eq!(server.warnings("web1"), "");
}

#[test]
fn results_that_wait_for_their_table_hold_up_no_answer() {
    let server = Server::start();
    server.report("web1", json!({"a": 1})).ok();
    let lock = server.database.hold("LOCK TABLE runs");
    std::thread::scope(|scope| {
        let results =
            Vec::from_iter((0..24).map(|_| scope.spawn(|| server.ran("web1", outcome("ok")))));
        for run in 0..10 {
            let answer = server.report("web1", json!({"a": run}));
            assert_eq!(answer.placement(), "production by default");
        }
        drop(lock);
        for result in results {
            assert!([200, 503].contains(&result.join().unwrap().status));
        }
    });
}
