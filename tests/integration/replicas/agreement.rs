use serde_json::json;

use crate::api::TIERS;
use crate::harness::{Database, Server, eventually};

fn pair() -> (Server, Server) {
    let database = Database::new();
    let pair = (Server::on(&database, &[]), Server::on(&database, &[]));
    pair.0.apply(TIERS);
    pair
}

#[test]
fn every_kind_of_write_shows_in_the_other_replicas_next_answer() {
    let (one, other) = pair();
    // The second answer comes from memory, where it could be outdated by the next write.
    let expect =
        |placement: &str| (0..2).for_each(|_| assert_eq!(other.ask("n").placement(), placement));
    for round in 0..5 {
        one.post_report(
            "n",
            json!({"facts": {"tier": "dev"}, "collected_in": "development"}),
        )
        .ok();
        expect("development by rule");
        one.pin("n", "pinned").ok();
        expect("pinned by pin");
        one.post_report("n", json!({"facts": {"tier": "test", "round": round}}))
            .ok();
        one.delete("/api/v1/nodes/n/pin").ok();
        expect("test by rule");
        one.apply(&TIERS.replace("environment: test", "environment: renamed"));
        expect("renamed by rule");
        one.apply(TIERS);
        one.assign("n", json!({"environment": "assigned"})).ok();
        expect("assigned by assignment");
        one.delete("/api/v1/nodes/n").ok();
        expect("- by provisional");
    }
}

#[test]
fn a_change_of_many_nodes_shows_at_once() {
    let (one, other) = pair();
    let names: Vec<String> = (0..1200).map(|number| format!("n{number:04}")).collect();
    for environment in ["first", "second"] {
        one.json(
            "POST",
            "/api/v1/changes",
            &json!({"action": {"pin": {"environment": environment}}, "names": names}),
        )
        .ok();
        (0..3).for_each(|_| {
            assert_eq!(
                other.ask("n1199").placement(),
                format!("{environment} by pin")
            )
        });
    }
}

#[test]
fn concurrent_reports_and_pins_leave_an_unbroken_chain_of_moves() {
    let (one, other) = pair();
    std::thread::scope(|scope| {
        for (replica, tier, environment) in [(&one, "dev", "development"), (&other, "test", "test")]
        {
            scope.spawn(move || {
                (0..40).for_each(|_| {
                    drop(
                        replica
                            .post_report(
                                "n",
                                json!({"facts": {"tier": tier}, "collected_in": environment}),
                            )
                            .ok(),
                    )
                })
            });
        }
        for _ in 0..10 {
            one.pin("n", "pinned").ok();
            assert_eq!(
                other.report("n", json!({"tier": "dev"})).placement(),
                "pinned by pin"
            );
            other.delete("/api/v1/nodes/n/pin").ok();
            // A move is recorded when it is served.
            one.ask("n").ok();
        }
    });
    let last = one.ask("n").ok();
    assert_eq!(other.ask("n").ok(), last);
    let moves = one.events("kind=node.moved");
    assert!(
        moves.len() >= 20
            && moves
                .windows(2)
                .all(|pair| pair[0]["to"] == pair[1]["from"]),
        "{moves:?}"
    );
    assert_eq!(moves.last().unwrap()["to"], last["environment"]);
}

#[test]
fn an_expiry_ends_remembered_answers_and_is_recorded_once() {
    let (one, other) = pair();
    one.report("n", json!({"tier": "dev"})).ok();
    let pin = one
        .json(
            "PUT",
            "/api/v1/nodes/n/pin",
            &json!({"environment": "brief", "expires_in": 2}),
        )
        .ok();
    let is_over = format!(
        "SELECT now() > '{}'",
        pin["pin"]["expires_at"].as_str().unwrap()
    );
    eventually("the expiry", || {
        let was_over = one.database.sql(&is_over).unwrap() == ["t"];
        let placements = [one.ask("n").placement(), other.ask("n").placement()];
        was_over.then(|| assert_eq!(placements, ["development by rule"; 2]))
    });
    assert_eq!(one.event_kinds("kind=pin"), ["pin.set", "pin.expired"]);
}
