//! Refused writes and failed sign-ins are on record, and the log names the caller.

use rustix::process::Signal;
use serde_json::Value;

use crate::harness::{Server, eventually};

#[test]
fn refusals_are_on_record_and_a_flood_hides_none_of_a_known_caller() {
    let mut server = Server::start();
    let (viewer, other) = (
        server.as_role("vera", "viewer"),
        Server::on(&server.database, &[]),
    );
    viewer.get("/api/v1/tokens").refused(403, "viewer");
    server
        .with_token(None)
        .get("/whoami")
        .refused(401, "no token");
    for number in 0..200 {
        let status = server
            .with_token(Some("hf_wrong"))
            .get(&format!("/node/n{number}"))
            .status;
        assert!([401, 429].contains(&status));
    }
    for number in 0..40 {
        viewer
            .pin(&format!("n{number}"), "test")
            .refused(403, "may not change nodes");
    }
    eventually("the first events", || {
        other.events("kind=refused.write").pop()
    });
    server.process.signal(Signal::TERM);
    assert_eq!(server.process.exit_code(), Some(0));

    let write = &other.events("kind=refused.write")[0];
    assert_eq!(
        (&write["actor"], &write["after"]["path"]),
        (&"vera".into(), &"/api/v1/nodes/n0/pin".into())
    );
    assert_eq!(
        other.events("kind=refused.sign_in")[0]["after"]["address"],
        "127.0.0.1"
    );
    let all = other.events("kind=refused");
    let counts = all
        .iter()
        .map(|it| it["after"]["count"].as_u64().unwrap_or(1));
    assert_eq!(counts.sum::<u64>(), 240);
    // The requests can straddle two minutes.
    assert!(all.len() <= 36, "{}", all.len());
    assert!(!Value::from(all).to_string().contains("hf_wrong"));

    let log = server.log();
    let line = log
        .lines()
        .find(|it| it.contains("/api/v1/nodes/n0/pin"))
        .unwrap();
    assert!(line.contains(r#""caller":"vera""#), "{line}");
}

#[test]
fn a_wrong_token_in_the_console_is_on_record() {
    let server = Server::start();
    let form = [("content-type", "application/x-www-form-urlencoded")];
    assert_eq!(
        server
            .with_token(None)
            .send("POST", "/console/sign-in", &form, "token=x")
            .status,
        401
    );
    let event = eventually("the event", || server.events("kind=refused").pop());
    assert_eq!(event["kind"], "refused.sign_in");
}
