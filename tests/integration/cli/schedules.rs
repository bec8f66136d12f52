//! Pins that begin later, or end with their environment.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;

use super::{Person, Shell, assert_says, field, now, small_fleet};
use crate::harness::{Server, eventually};

fn in_seconds(server: &Server, seconds: i64) -> String {
    let now: DateTime<Utc> = now(server).parse().unwrap();
    (now + TimeDelta::seconds(seconds)).to_rfc3339()
}

fn sync(server: &Server, names: &str) -> String {
    server.write("names", names.replace(' ', "\n"));
    server.sh("env sync -f names").ok()
}

#[test]
fn a_scheduled_pin_replaces_the_present_one_at_its_time_and_lasts_from_then() {
    let server = small_fleet(0);
    server.sh("pin web1 first").ok();
    let start = in_seconds(&server, 3);
    server
        .sh(&format!(
            "pin web1 web2 second --from {start} --for 2s -m window"
        ))
        .ok();
    eventually("the end", || {
        server.events("kind=pin.expired").get(1).cloned()
    });
    assert_eq!(server.ask("web1").placement(), "production by default");

    let events = server.events("node=web1&kind=pin");
    let kinds = ["pin.set", "pin.scheduled", "pin.set", "pin.expired"];
    assert_eq!(field(&json!(events), "kind"), kinds);
    let begun = json!([
        events[2]["from"],
        events[2]["to"],
        events[2]["actor"],
        events[2]["reason"]
    ]);
    assert_eq!(begun, json!(["first", "second", "admin", "window"]));
}

#[test]
fn an_answer_from_memory_follows_the_schedule_without_the_job() {
    let server = small_fleet(0);
    let stuck = "INSERT INTO jobs (kind, holder, leased_until) VALUES ('expiry', 7, 'infinity')";
    server.database.sql(stuck).unwrap();
    let start = in_seconds(&server, 2);
    server.sh(&format!("pin web1 later --from {start}")).ok();
    eventually("the start", || {
        (server.ask("web1").placement() == "later by pin").then_some(())
    });
    assert!(
        now(&server).parse::<DateTime<Utc>>().unwrap() >= start.parse::<DateTime<Utc>>().unwrap()
    );
}

#[test]
fn a_schedule_is_shown_guarded_and_cancelled_by_unpin() {
    let server = small_fleet(0);
    let alice = Person::new(&server, "alice", "operator");
    let said = alice
        .sh("pin web1 later --from '2999-01-05 18:00' --for 1h")
        .ok();
    assert_says(
        &said,
        &["Scheduled a pin of 1 node to later from 2999-01-05 18:00:00 UTC until 2999-01-05 19:00"],
    );
    assert_eq!(server.ask("web1").placement(), "production by default");
    assert_says(
        &server.sh("why web1").ok(),
        &["alice has scheduled a pin to later"],
    );
    assert_says(&server.sh("pins").ok(), &["web1 later (scheduled) alice"]);

    server
        .sh("pin web1 now")
        .fails(1, "`alice` scheduled a pin to `later`");
    server.sh("pin web1 now --for 1h").ok();
    server
        .sh("pin web2 x --from 2020-01-01")
        .fails(1, "in the past");
    server.sh("pin web2 x --from 2h").fails(2, "write a time");
    let backwards = server.sh("pin web2 x --from 2999-01-02 --until 2999-01-01");
    backwards.fails(1, "not after the start");

    server.sh("unpin web1").ok();
    assert_eq!(server.sh_json("pins"), json!([]));
    assert_eq!(server.events("kind=pin.cancelled").len(), 1);
}

#[test]
fn a_pin_until_deleted_ends_once_with_its_environment() {
    let server = small_fleet(0);
    server
        .sh("pin web1 branch --until-deleted")
        .fails(1, "no list of environments is kept");
    sync(&server, "production branch");
    server.sh("pin web1 web2 branch --until-deleted").ok();
    server.sh("pin web2 branch").ok();
    server
        .sh("pin web3 branch --until-deleted --from 2999-01-01")
        .ok();
    assert_eq!(server.ask("web1").placement(), "branch by pin");
    assert_says(
        &server.sh("why web1").ok(),
        &["The pin ends when branch is deleted"],
    );

    assert_says(
        &sync(&server, "production"),
        &[
            "Pins that end with their environment: web1, web3",
            "(1 node): web2",
        ],
    );
    assert_eq!(
        server.event_kinds("kind=pin.expired,pin.cancelled"),
        ["pin.expired", "pin.cancelled"]
    );
    sync(&server, "production branch");
    assert_eq!(server.ask("web1").placement(), "production by default");
}

#[test]
fn a_scheduled_pin_does_not_begin_in_an_environment_that_is_gone() {
    let server = small_fleet(0);
    let start = in_seconds(&server, 3);
    server.sh(&format!("pin web1 branch --from {start}")).ok();
    sync(&server, "production");
    let event = eventually("its time", || {
        server.events("kind=pin.cancelled,pin.set").pop()
    });
    assert_eq!(event["reason"], "its environment was deleted");
    assert_eq!(server.ask("web1").placement(), "production by default");
}

#[test]
fn a_first_report_from_the_other_tool_does_not_end_a_pin_until_deleted() {
    let server = small_fleet(0);
    sync(&server, "production branch");
    let only_base = serde_json::json!({"names": ["base"]});
    server
        .json("PUT", "/api/v1/environments/salt", &only_base)
        .ok();
    server.sh("pin web1 branch --until-deleted").ok();
    server.get("/minion/web1").ok();
    assert_eq!(server.ask("web1").placement(), "branch by pin");
    sync(&server, "production");
    assert_eq!(server.ask("web1").placement(), "production by default");
}
