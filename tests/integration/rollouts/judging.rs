//! What advances a roll-out, and what stops it.

use serde_json::json;

use super::{Fleet, policy};
use crate::harness::Server;

#[test]
fn good_runs_take_it_to_the_end_and_each_step_is_one_event_on_any_number_of_replicas() {
    let fleet = Fleet::new();
    let _others = [(); 2].map(|()| Server::on(&fleet.database, &[]));
    fleet.apply(&policy("steps: [0.5, 1, 25, 100], quorum: 60"));
    fleet.comes_to("running 25");
    assert_eq!(fleet.in_canary(), [0, 1, 2]);
    fleet.run_all(0..2, "ok");
    fleet.comes_to("running 100");
    // Earlier steps' nodes say nothing of this one.
    fleet.run_all(0..8, "ok");
    fleet.waits_for("from 1 more node");
    fleet.run(8, "ok");
    fleet.comes_to("complete 100");

    let events = fleet.events("kind=rollout");
    let steps = Vec::from_iter(
        events
            .iter()
            .map(|it| json!([it["kind"], it["after"]["percent"], it["reason"]])),
    );
    let wanted = json!([
        ["rollout.started", 0.5, null],
        ["rollout.advanced", 1.0, "the step of 0.5% has no nodes"],
        ["rollout.advanced", 25.0, "the step of 1% has no nodes"],
        ["rollout.advanced", 100.0, "2 of 3 live nodes ran well"],
        ["rollout.completed", 100.0, "6 of 9 live nodes ran well"],
    ]);
    assert_eq!(json!(steps), wanted);
    let evidence = json!({"total": 12, "nodes": 3, "live": 3, "passed": 2, "failed": 0});
    assert_eq!(events[3]["after"]["evidence"], evidence);
    fleet.run(0, "failed");
    assert_eq!(fleet.standing(), "complete 100");
}

#[test]
fn only_a_real_good_run_on_the_new_answer_is_evidence() {
    let fleet = Fleet::with("steps: [25, 100], quorum: 0");
    let name = fleet.name(0);
    // It has not asked since the roll-out began.
    fleet.ran(name, json!({"outcome": "ok"})).ok();
    fleet.run(1, "noop");
    fleet.run(1, "cached");
    fleet.environment(2);
    fleet
        .ran(
            fleet.name(2),
            json!({"outcome": "ok", "environment": "production"}),
        )
        .ok();
    fleet.run_all(3..12, "ok");
    fleet.waits_for("from 1 more node");
    let awaited = fleet.query("/api/v1/counts", &[("query", "rollout.awaited = 'new'")]);
    assert_eq!(awaited.ok()["total"], 3);
    fleet.run(0, "ok");
    fleet.comes_to("running 100");
}

#[test]
fn the_soak_holds_back_a_step_that_has_its_quorum() {
    let fleet = Fleet::new();
    fleet.apply(&policy("steps: [25, 100]").replace("0s", "1h"));
    fleet.run_all(0..3, "ok");
    fleet.waits_for("the soak, which ends in 1h");
    fleet.apply(&policy("steps: [25, 100]").replace("0s", "1s"));
    fleet.comes_to("running 100");
}

#[test]
fn a_halt_comes_with_the_result_and_admits_nobody_else_even_of_the_same_step() {
    let fleet = Fleet::with("steps: [50, 100], max_failures: 1");
    let other = Server::on(&fleet.database, &[]);
    fleet.run(0, "ok");
    fleet.run(1, "failed");
    fleet.run(1, "failed");
    fleet.run(1, "ok");
    fleet.run(7, "failed");
    assert_eq!(fleet.standing(), "running 50");
    fleet.run(2, "compile_failed");

    assert_eq!(
        other.ask(fleet.name(3)).placement(),
        "production by default"
    );
    assert_eq!(other.ask(fleet.name(0)).placement(), "canary by rule");
    assert_eq!(
        (fleet.standing(), fleet.in_canary()),
        ("halted 50".into(), vec![0, 1, 2])
    );
    let why = fleet.cli(&["why", fleet.name(3)]).ok();
    assert!(
        why.contains("is halted at 50%: the node had not been served the change"),
        "{why}"
    );
    assert!(
        fleet
            .get("/metrics")
            .text
            .contains("holdfast_rollouts{state=\"halted\"} 1\n")
    );

    fleet.run_all(0..12, "ok");
    fleet.waits_for("a person");
    let halt = fleet.events("kind=rollout.halted");
    assert_eq!(
        (halt.len(), &halt[0]["after"]["failed"]["count"]),
        (1, &json!(2))
    );

    fleet.steer("resume").ok();
    assert_eq!(fleet.in_canary(), [0, 1, 2, 3, 4, 5]);
    assert_eq!(fleet.status()["failed"]["count"], 0);
}

#[test]
fn nodes_that_were_failing_before_neither_stop_it_nor_hold_it_up() {
    let fleet = Fleet::new();
    fleet.run_all(0..2, "failed");
    fleet.apply(&policy("steps: [25, 100], quorum: 100"));
    fleet.run(0, "failed");
    fleet.run(1, "ok");
    fleet.run(1, "failed");
    fleet.run(1, "ok");
    assert_eq!(fleet.standing(), "running 25");
    fleet.run(2, "ok");
    fleet.comes_to("running 100");
}

#[test]
fn a_late_failure_of_the_old_answer_is_not_blamed_on_it() {
    let fleet = Fleet::new();
    let (name, report) = (fleet.name(0), json!({"facts": {"a": 1}, "run": "old"}));
    fleet.post_report(name, report).ok();
    fleet.apply(&policy("steps: [25, 100]"));
    assert_eq!(fleet.environment(0), "canary");
    fleet
        .ran(name, json!({"outcome": "failed", "run": "old"}))
        .ok();
    assert_eq!(fleet.standing(), "running 25");
}

#[test]
fn a_roll_back_returns_the_nodes_once_and_says_why() {
    let fleet = Fleet::with("steps: [25, 100], on_failure: roll_back");
    fleet.run(0, "ok");
    fleet.run(1, "failed");
    assert_eq!(
        (fleet.standing(), fleet.in_canary()),
        ("rolled_back 0".into(), vec![])
    );
    fleet.run_all(0..12, "ok");
    fleet.apply(&policy("steps: [50, 100], on_failure: roll_back").replace("canary", "fixed"));
    assert_eq!(fleet.standing(), "rolled_back 0");

    let moves = fleet.events(&format!("kind=node.moved&node={}", fleet.name(0)));
    let last = moves.last().unwrap();
    let reason = format!("{} failed", fleet.name(1));
    assert_eq!(moves.len(), 3);
    assert_eq!(
        (&last["cause"], &last["reason"]),
        (&json!("rollout.rolled_back"), &json!(reason))
    );
    fleet.steer("resume").ok();
    assert_eq!(fleet.standing(), "running 50");
}

#[test]
fn a_stop_that_its_replica_did_not_live_to_make_is_made_by_the_job() {
    let mut fleet = Fleet::with("steps: [25, 100]");
    let other = Server::on(&fleet.database, &[]);
    fleet.environment(0);
    let lock = fleet.database.hold("SELECT pg_advisory_xact_lock(8144, 2)");
    let (api, path) = (
        fleet.server.clone(),
        format!("/node/{}/runs", fleet.name(0)),
    );
    std::thread::spawn(move || api.try_send("POST", &path, &[], r#"{"outcome": "failed"}"#));
    crate::harness::eventually("the failure", || fleet.events("kind=node.failing").pop());
    fleet.server.kill();
    drop(lock);
    fleet.server = other;
    fleet.comes_to("halted 25");
}

#[test]
fn overridden_nodes_give_no_evidence_and_frozen_ones_are_not_skipped() {
    let fleet = Fleet::new();
    (0..3).for_each(|rank| drop(fleet.pin(fleet.name(rank), "mine").ok()));
    fleet
        .cli(&["freeze", fleet.name(3), fleet.name(4), fleet.name(5)])
        .ok();
    fleet.apply(&policy("steps: [25, 50, 100]"));
    fleet.comes_to("running 50");
    fleet.run_all(0..6, "ok");
    fleet.run(0, "failed");
    fleet.run(3, "failed");
    fleet.waits_for("the step has no live node");
    fleet.cli(&["thaw", fleet.name(4)]).ok();
    fleet.run(4, "ok");
    fleet.comes_to("running 100");
}

#[test]
fn a_roll_out_that_reaches_no_node_does_not_complete() {
    let fleet = Fleet::new();
    fleet
        .apply(&policy("steps: [25, 100]").replace("name: new", "name: new, rule: facts.typo = 1"));
    fleet.waits_for("nodes: the group changes none");
}

#[test]
fn states_are_judged_by_highstates_and_not_by_puppet_runs() {
    let fleet = Fleet::new();
    let minion = format!("/minion/{}", fleet.name(0));
    fleet.get(&minion).ok();
    fleet.apply(&policy("steps: [25, 100]").replace("environment: canary", "states: [extra]"));
    fleet.run_all(0..3, "ok");
    fleet.run(0, "failed");
    fleet.waits_for("from 1 more node");
    assert_eq!(
        fleet.get(&minion).ok()["states"],
        json!({"base": ["extra"]})
    );
    fleet
        .json(
            "POST",
            &format!("{minion}/runs"),
            &json!({"outcome": "failed"}),
        )
        .ok();
    assert_eq!(fleet.standing(), "halted 25");
}

#[test]
fn it_does_not_widen_into_an_environment_that_is_gone() {
    let fleet = Fleet::with("steps: [25, 100]");
    let sync = |names| {
        fleet
            .json(
                "PUT",
                "/api/v1/environments/puppet",
                &json!({"names": names}),
            )
            .ok()
    };
    sync(json!(["production"]));
    fleet.run_all(0..3, "ok");
    fleet.waits_for("a deployment: the environment `canary` is not deployed");
    fleet
        .steer("advance")
        .refused(422, "`canary` is not deployed");
    let was_checked = "SELECT 1 FROM rollouts WHERE check_at > now()";
    fleet
        .database
        .sql("UPDATE rollouts SET check_at = now()")
        .unwrap();
    crate::harness::eventually("a look", || fleet.database.sql(was_checked).unwrap().pop());
    assert_eq!(fleet.standing(), "running 25");
    sync(json!(["production", "canary"]));
    fleet.comes_to("running 100");
}

#[test]
fn a_pin_hides_the_change_but_neither_wins_nor_loses_a_place_in_a_halted_roll_out() {
    let fleet = Fleet::new();
    fleet.pin(fleet.name(0), "mine").ok();
    fleet.apply(&policy("steps: [25, 100]").replace("canary,", "canary, classes: [ntp],"));
    fleet.run(0, "compile_failed");
    fleet.run(1, "ok");
    fleet.pin(fleet.name(1), "mine").ok();
    fleet.run(1, "failed");
    assert_eq!(fleet.standing(), "running 25");

    fleet.run(2, "failed");
    fleet.run_all(0..2, "ok");
    fleet.cli(&["unpin", fleet.name(0), fleet.name(1)]).ok();
    assert_eq!(
        (fleet.standing(), fleet.in_canary()),
        ("halted 25".into(), vec![1, 2])
    );
}

#[test]
fn a_halt_keeps_for_each_tool_what_that_tool_was_served() {
    let fleet = Fleet::new();
    let saltenv =
        |rank| fleet.get(&format!("/minion/{}", fleet.name(rank))).ok()["environment"].clone();
    fleet.run(0, "ok");
    assert_eq!(saltenv(1), "base");
    fleet.apply(&policy("steps: [25, 100]"));
    assert_eq!(saltenv(0), "canary");
    fleet.run(1, "failed");
    assert_eq!([saltenv(0), saltenv(1)], ["canary", "base"]);
    assert_eq!(
        [0, 1].map(|rank| fleet.environment(rank)),
        ["production", "canary"]
    );
}

#[test]
fn nodes_whose_assignments_replace_all_of_the_change_are_no_evidence() {
    let fleet = Fleet::new();
    fleet
        .cli(&[
            "assign",
            fleet.name(0),
            "-p",
            "v=old",
            "--class-parameter",
            "app::v=old",
        ])
        .ok();
    let content = "parameters: {v: new}, classes: {app: {v: new}}";
    fleet.apply(&policy("steps: [25, 100]").replace("environment: canary", content));
    fleet.run_all(0..2, "ok");
    let evidence = &fleet.status()["evidence"];
    assert_eq!([&evidence["nodes"], &evidence["passed"]], [2, 1]);
}

#[test]
fn a_node_that_the_first_edition_mended_can_stop_the_second() {
    let fleet = Fleet::new();
    fleet.run(0, "failed");
    fleet.apply(&policy("steps: [25, 100]"));
    fleet.run(0, "ok");
    fleet.apply(&policy("steps: [25, 100]").replace("canary,", "canary, classes: [bad],"));
    fleet.run(0, "failed");
    assert_eq!(fleet.standing(), "halted 25");
}
