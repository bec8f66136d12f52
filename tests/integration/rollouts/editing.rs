//! What changes of the policy do to a roll-out.

use serde_json::json;

use super::{Fleet, policy};
use crate::harness::Server;

#[test]
fn a_plan_says_how_many_nodes_an_edit_reaches_at_once_and_the_share_stays() {
    let fleet = Fleet::new();
    let planned = |document: &str| {
        fleet.write("policy.yaml", document);
        let plan = fleet.cli(&["policy", "apply", "policy.yaml", "--yes"]).ok();
        plan.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let plan = planned(&policy("steps: [25, 50, 100]"));
    assert!(
        plan.contains("new running at 25% reaches 3 nodes at once, and 9 more in later steps"),
        "{plan}"
    );
    fleet.steer("advance").ok();
    fleet.run_all(0..5, "ok");

    let edited =
        policy("steps: [5, 100], quorum: 50").replace("canary,", "canary, classes: [extra],");
    let plan = planned(&edited);
    assert!(
        plan.contains("running at 50% reaches 6 nodes at once, and 6 more"),
        "{plan}"
    );
    // What was learnt of the old answer no longer counts, and all nodes so far are judged again.
    fleet.waits_for("from 3 more nodes");
    fleet.run_all(0..3, "ok");
    fleet.comes_to("running 100");

    let unrelated = edited.replace("[{", "[{name: other, classes: [ntp]}, {");
    fleet.run(6, "ok");
    assert!(!planned(&unrelated).contains("Roll-outs"));
    assert_eq!(fleet.status()["evidence"]["passed"], 1);
}

#[test]
fn turning_percent_into_a_roll_out_keeps_its_share_and_a_halt_keeps_its_nodes() {
    let fleet = Fleet::new();
    fleet.apply("groups: [{name: new, environment: canary, percent: 50}]");
    fleet.run_all(2..5, "ok");
    fleet.apply(&policy("steps: [2, 10, 75, 100]"));
    assert_eq!(
        (fleet.standing(), fleet.in_canary()),
        ("running 50".into(), vec![0, 1, 2, 3, 4, 5])
    );
    fleet.run(0, "failed");
    assert_eq!(
        (fleet.standing(), fleet.in_canary()),
        ("halted 50".into(), vec![0, 2, 3, 4])
    );
}

#[test]
fn a_group_that_had_every_node_is_complete_at_once_and_a_new_last_step_goes_on() {
    let fleet = Fleet::new();
    fleet.apply("groups: [{name: new, environment: canary}]");
    fleet.apply(&policy("steps: [25, 100]"));
    assert_eq!(fleet.standing(), "complete 100");

    fleet.apply("groups: []");
    assert_eq!(fleet.get("/api/v1/rollouts").ok()["items"], json!([]));
    fleet.apply(&policy("steps: [25]"));
    fleet.steer("advance").ok();
    fleet.apply(&policy("steps: [25, 50, 100]"));
    assert_eq!(fleet.standing(), "running 50");
}

#[test]
fn a_slip_that_only_a_later_step_would_meet_is_refused_at_once() {
    let fleet = Fleet::new();
    let classes = json!({"classes": {"role": ["workers"]}, "complete": true});
    fleet
        .json(
            "PUT",
            "/api/v1/environments/puppet/canary/classes",
            &classes,
        )
        .ok();
    let slip =
        policy("steps: [0.5, 100]").replace("canary,", "canary, classes: {role: {wrokers: 8}},");
    fleet
        .put_policy(&slip)
        .refused(422, "did you mean `workers`?");
    fleet
        .send("PUT", "/api/v1/policy?allow_unknown=true", &[], slip)
        .ok();
    fleet.comes_to("running 100");
}

#[test]
fn a_policy_cannot_have_both_shares_or_senseless_terms() {
    let server = Server::start();
    for (group, words) in [
        (
            "percent: 5, rollout: {steps: [100]}",
            "`percent` or `rollout`, not both",
        ),
        (
            "rollout: {steps: [50, 10]}",
            "in `rollout`: `steps` must rise",
        ),
        ("rollout: {steps: [100], sook: 1h}", "sook"),
        ("rollout: {steps: [100], on_failure: rollback}", "roll_back"),
        ("rollout: ", "no value"),
    ] {
        server
            .put_policy(&format!("groups: [{{name: g, {group}}}]"))
            .refused(422, words);
    }
}

#[test]
fn a_restored_export_keeps_the_share_and_waits_for_a_person() {
    let fleet = Fleet::with("steps: [25, 50, 100]");
    fleet.steer("advance").ok();
    let restored = Server::start();
    restored.write("export.yaml", fleet.cli(&["export"]).ok());
    restored.cli(&["import", "export.yaml", "--yes"]).ok();
    let listed = &restored.get("/api/v1/rollouts").ok()["items"][0];
    assert_eq!(
        (&listed["state"], &listed["percent"]),
        (&json!("paused"), &json!(50.0))
    );
    assert_eq!(restored.ask(fleet.name(5)).placement(), "canary by rule");
}

#[test]
fn an_edit_of_a_rule_has_all_nodes_so_far_judged_again() {
    let fleet = Fleet::new();
    let with_rule =
        |rule| policy("steps: [25, 50, 100]").replace("new,", &format!("new, rule: {rule},"));
    fleet.apply(&with_rule(format!("name = '{}'", fleet.name(0))).replace("25, 50", "25, 26"));
    fleet.steer("pause").ok();
    fleet.steer("advance").ok();
    fleet.run(0, "ok");
    fleet.apply(&with_rule("name ~ '^n'".to_owned()));
    let evidence = &fleet.status()["evidence"];
    assert_eq!([&evidence["nodes"], &evidence["passed"]], [3, 0]);
}

#[test]
fn a_plan_warns_before_it_forgets_that_a_roll_out_had_stopped() {
    let fleet = Fleet::new();
    fleet.apply("groups: [{name: new, environment: canary, percent: 50}]");
    fleet.apply(&policy("steps: [50, 100]"));
    fleet.steer("abort").ok();
    let plan = fleet.cli(&["policy", "rollback", "-n"]).fails(0, "");
    let said = format!("{}{}", plan.stdout, plan.stderr);
    assert!(said.contains("is rolled back; without it"), "{said}");
}
