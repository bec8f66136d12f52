//! An admin's jobs, from start to end.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Person, Shell, assert_says, debian, field, now, rollout, small_fleet};
use crate::harness::{Server, eventually};

#[test]
fn try_a_branch_on_three_nodes_for_an_afternoon() {
    let server = small_fleet(100);
    let alice = Person::new(&server, "alice", "operator");
    let pinned = alice.sh("pin web1 web2 db1 feature_ntp --for 4h --reason 'try ntp'");
    assert_says(
        &pinned.ok(),
        &[
            "NODE BEFORE AFTER WHEN THE PIN ENDS",
            "db1 production (default) feature_ntp (pin) production (default)",
            "web1 canary (group canaries) feature_ntp (pin) canary (group canaries)",
            "Pinned 3 nodes to feature_ntp for 4h, until 20",
        ],
    );
    assert_eq!(server.names("--pending"), ["db1", "web1", "web2"]);
    for name in ["web1", "web2", "db1"] {
        let answer = server.report(name, debian(13));
        assert_eq!(answer.placement(), "feature_ntp by pin");
    }
    assert_eq!(server.ask("web3").placement(), "canary by rule");
    assert_says(
        &server.sh("pins").ok(),
        &[
            "OWNER PINNED ENDS REASON",
            "db1 feature_ntp alice",
            "in ",
            "try ntp",
        ],
    );

    // The afternoon ends early for two of them.
    alice.sh("pin web1 db1 feature_ntp --for 1s").ok();
    eventually("the pins to end", || {
        (server.events("kind=pin.expired").len() == 2).then_some(())
    });
    assert_eq!(field(&server.sh_json("pins"), "name"), ["web2"]);
    assert_eq!(server.ask("web1").placement(), "canary by rule");
    assert_eq!(server.ask("db1").placement(), "production by default");
    assert_says(
        &server.sh("why db1").ok(),
        &["It came to production after its pin expired"],
    );
    assert_says(
        &alice.sh("unpin web2").ok(),
        &[
            "web2 feature_ntp (pin) canary (group canaries)",
            "Unpinned 1 node.",
        ],
    );
}

#[test]
fn roll_out_and_back_with_each_plan_coming_true() {
    let server = Server::with_policy(&rollout(0));
    let names: Vec<String> = (1..=80).map(|number| format!("web{number}")).collect();
    for (index, name) in names.iter().enumerate() {
        let major = if index % 10 == 9 { 11 } else { 12 };
        server.report(name, debian(major)).ok();
    }
    server.sh(r#"pin --query 'name ~ "^web1.$"' frozen"#).ok();
    let check_in = || -> BTreeMap<String, Value> {
        let environment =
            |name: &String| (name.clone(), server.ask(name).ok()["environment"].clone());
        names.iter().map(environment).collect()
    };
    let step = |command: &str| {
        let mut expected = check_in();
        let plan = server.sh_json(&format!("policy {command} --list --yes"))["plan"].clone();
        for item in plan["items"].as_array().unwrap() {
            let planned = expected.get_mut(item["name"].as_str().unwrap()).unwrap();
            assert_eq!(*planned, item["before"]["environment"]);
            *planned = item["after"]["environment"].clone();
        }
        assert_ne!(plan["moved"], 0);
        assert_eq!(plan["moved"], server.names("--pending").len());
        assert_eq!(check_in(), expected);
        assert!(server.names("--pending").is_empty());
        (server.names("--environment canary"), plan)
    };

    server.write("5.yaml", rollout(5));
    server.write("50.yaml", rollout(50));
    let (few, _) = step("apply 5.yaml --reason 'canary at 5%'");
    let (half, plan) = step("apply 50.yaml");
    assert!(few.len() < 10 && (20..45).contains(&half.len()), "{half:?}");
    assert!(few.iter().all(|name| half.contains(name)));
    assert_eq!(field(&plan["masks"], "source"), ["pin"]);
    assert_eq!(step("rollback").0, few);
    assert!(step("rollback 1").0.is_empty());
    assert_eq!(server.sh("policy show").ok(), rollout(0));
    assert_eq!(server.names("--environment frozen").len(), 10);
}

#[test]
fn delete_a_branch_under_pinned_nodes() {
    let server = small_fleet(0);
    let r10k = Person::new(&server, "r10k", "deployer");
    for name in ["production", "canary", "feature_ntp"] {
        server.write(&format!("code/{name}/environment.conf"), "");
    }
    r10k.sh("env sync code").ok();
    let alice = Person::new(&server, "alice", "operator");
    alice.sh("pin web1 web2 feature_ntp").ok();

    std::fs::remove_dir_all(server.path("code/feature_ntp")).unwrap();
    assert_says(
        &r10k.sh("env sync code").ok(),
        &[
            "Gone: feature_ntp",
            "(2 nodes)",
            "web1 feature_ntp pin by alice",
            "web2 feature_ntp pin by alice",
        ],
    );
    assert_eq!(server.ask("web1").placement(), "feature_ntp by pin");
    assert_says(
        &server.sh("pins").ok(),
        &["web1 feature_ntp (not deployed)"],
    );
    assert_says(
        &server.sh("why web1").ok(),
        &["Warning:", "`feature_ntp`", "deployed"],
    );
    alice.sh("pin web3 feature_ntp").fails(1, "is not deployed");

    alice.sh(r#"unpin --query 'warning = "undeployed"'"#).ok();
    assert_eq!(server.ask("web1").placement(), "production by default");
    assert_eq!(r10k.sh_json("env sync code")["stranded"], json!([]));
}

#[test]
fn rebuild_a_node_under_the_same_name() {
    let server = small_fleet(100);
    server
        .sh("assign web1 --label rack=a --class old::role")
        .ok();
    server.sh("pin web1 development").ok();
    let rebuilt = server.report("web1", json!({"uuid": "second"}));
    assert_eq!(rebuilt.placement(), "development by pin");
    assert_eq!(server.sh("facts web1").ok(), "facts.uuid = \"second\"\n");
    let before = now(&server);

    assert_says(
        &server.sh("forget web1 --reason rebuilt").ok(),
        &["web1 development (pin)", "Forgot 1 node."],
    );
    assert_eq!(server.names(""), ["db1", "web2", "web3"]);
    assert_says(
        &server.sh("why web1 --at now").ok(),
        &["no record of web1, because admin forgot it", "\"rebuilt\""],
    );
    let fresh = server.report("web1", debian(12));
    assert_eq!(fresh.placement(), "canary by rule");
    assert_eq!(fresh.ok()["classes"], json!({"role::web": {"workers": 8}}));
    assert_says(
        &server.sh(&format!("why web1 --at {before}")).ok(),
        &["was in development, by a pin", "class old::role"],
    );
    assert_says(
        &server.sh("events --node web1").ok(),
        &[
            "assignment.set",
            "pin.set",
            "node.forgotten",
            "node.moved",
            "to canary",
        ],
    );
}

#[test]
fn report_who_was_in_development_and_who_put_them_there() {
    let server = small_fleet(0);
    let [alice, bob] = ["alice", "bob"].map(|name| Person::new(&server, name, "operator"));
    let ci = Person::new(&server, "ci", "deployer");
    let check_in = || ["web1", "web2", "web3", "db1"].map(|name| server.ask(name).ok());
    let earlier = now(&server);
    alice.sh("pin web1 development --reason 'ticket 7'").ok();
    bob.sh("assign db1 --environment development --reason 'schema work'")
        .ok();
    let third = "  - {name: third, rule: name = 'web3', environment: development}\n";
    server.write("policy.yaml", rollout(0) + third);
    ci.sh("policy apply policy.yaml --yes --reason 'commit abc'")
        .ok();
    check_in();
    let then = now(&server);

    server.sh("unpin web1").ok();
    server.sh("unassign db1").ok();
    server.sh("pin web2 development").ok();
    server.sh("policy rollback --yes").ok();
    check_in();

    let report = server.sh(&format!("nodes -e development --at {then} --format csv"));
    assert_says(
        &report.ok(),
        &[
            "name,environment,source,cause,by,when,reason",
            "db1,development,assignment,assignment.set,bob,20",
            "Z,schema work web1,development,pin,pin.set,alice,20",
            "Z,ticket 7 web3,development,rule,policy.applied,ci,20",
            "Z,commit abc",
        ],
    );
    assert_eq!(
        server.names(&format!("-e development --at {then}")),
        ["db1", "web1", "web3"]
    );
    assert!(
        server
            .names(&format!("-e development --at {earlier}"))
            .is_empty()
    );
    assert_eq!(server.names("-e development"), ["web2"]);
    assert_says(
        &server.sh(&format!("why web1 --at {then}")).ok(),
        &[
            "web1 was in development, by a pin.",
            "alice pinned it",
            "\"ticket 7\"",
            "class parameter role::web::workers = 8",
        ],
    );
}
