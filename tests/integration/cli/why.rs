//! `why`, and `ext-nodes`.

use serde_json::json;

use super::{Person, Shell, assert_says, debian, small_fleet};
use crate::harness::Server;

#[test]
fn a_rule_is_explained_with_the_values_it_met() {
    let server = small_fleet(100);
    let compiler = server.as_role("compiler1", "classifier");
    assert_eq!(
        compiler.report("web4", debian(11)).placement(),
        "production by default"
    );
    assert_says(
        &server.sh("why web4").ok(),
        &[
            "web4 gets the environment production, because nothing else names one",
            "It is not placed by: canaries (sets canary) no facts.os.release.major >= 12 (it is \"11\")",
        ],
    );
    compiler.report("web4", debian(12)).ok();
    server
        .sh("assign web4 --class-parameter role::web::workers:=2 -l rack=a")
        .ok();
    let before = (server.node("web4"), server.events(""));
    assert_says(
        &server.sh("why WEB4").ok(),
        &[
            "web4 gets the environment canary, because it is in the group \"canaries\" (policy version 1).",
            "yes name ~ '^web' (it is \"web4\")",
            "yes facts.os.release.major >= 12 (it is \"12\")",
            "yes within the 100% roll-out",
            "That overrides: production (default)",
            "Puppet last asked",
            "UTC), as compiler1, and got canary.",
            "facts.os.release.major went from \"11\" to \"12\"",
            "Its facts were gathered",
            "Its labels: rack = \"a\"",
            "role::web::workers = 2 from its assignment, overriding web",
        ],
    );
    assert_eq!((server.node("web4"), server.events("")), before);
    assert_says(
        &server.sh("why db1 --all").ok(),
        &[
            "common: matches",
            "web: does not match no name ~ '^web' (it is \"db1\")",
        ],
    );
}

#[test]
fn a_pin_is_explained_with_its_owner_and_all_that_it_overrides() {
    let server = small_fleet(100);
    server.sh("assign web1 -e staging").ok();
    let alice = Person::new(&server, "alice", "operator");
    alice
        .sh("pin web1 development --for 30d -m 'ticket 7'")
        .ok();
    assert_says(
        &server.sh("why web1").ok(),
        &[
            "web1 gets the environment development, because alice pinned it",
            "\"ticket 7\". The pin ends in 30d",
            "then it gets staging (assignment).",
            "That overrides: staging (assignment) canary (group canaries)",
            "(it is \"12\")",
            "and got canary. The node moves to development at its next run.",
        ],
    );
    assert_eq!(server.sh_json("why web1")["pin"]["owner"], "alice");
}

#[test]
fn a_hold_names_the_fact_and_ends_on_release() {
    let server =
        Server::with_policy("groups: [{name: tiers, rule: facts.tier = 'a', environment: canary}]");
    for (facts, here) in [
        (json!({"tier": "a"}), "production"),
        (json!({"other": 1}), "canary"),
        (json!({"tier": "a"}), "production"),
    ] {
        server
            .post_report(
                "web1",
                json!({"facts": facts, "collected_in": here, "run": "1"}),
            )
            .ok();
    }
    assert_says(
        &server.sh("why web1").ok(),
        &[
            "production, because it was held there",
            "facts.tier is missing in canary, \"a\" in production",
            "`holdfast release web1`",
        ],
    );
    assert_says(
        &server.sh("events --kind node.held").ok(),
        &["refusing canary; differing in facts.tier"],
    );
    assert_says(
        &server.sh(r#"release --query 'source = "hold"'"#).ok(),
        &[
            "web1 production (hold) canary (group tiers)",
            "Released 1 node.",
        ],
    );
    assert_eq!(server.ask("web1").placement(), "canary by rule");
}

#[test]
fn a_stranger_is_explained_without_becoming_known() {
    let server = small_fleet(100);
    server.report("web7.example.com", debian(12)).ok();
    assert_says(
        &server.sh("why web7").ok(),
        &[
            "holdfast has no record of web7. Did you mean web7.example.com?",
            "would get no environment yet, because the group \"canaries\" depends on facts",
        ],
    );
    assert_says(
        &server.sh("why web7 --at 1h").ok(),
        &["no record of an answer for web7"],
    );
    assert_eq!(server.names("").len(), 5);
}

#[test]
fn a_minion_is_classified_for_the_stock_adapter_and_explained() {
    let server = Server::with_policy(
        "saltenvs: {production: prod}\ngroups: [{name: all, environment: production, states: [web]}]",
    );
    assert_eq!(
        server.sh_json("ext-nodes m1"),
        json!({"environment": "prod", "classes": ["web"]})
    );
    assert_eq!(
        server.sh("ext-nodes m1").ok(),
        server.get("/minion/m1?format=ext_nodes").text
    );
    assert_eq!(server.sh("ext-nodes ../x").fails(1, "`../x`").stdout, "");
    assert_says(
        &server.sh("why m1").ok(),
        &[
            "Salt knows that environment as prod.",
            "Salt last asked",
            "state prod:web from all",
        ],
    );
}
