//! `events`.

use std::fs::File;
use std::process::Child;

use serde_json::Value;

use super::{Person, Shell, assert_says, field, now, small_fleet};
use crate::harness::{Server, eventually};

fn ids(events: &[Value]) -> Vec<i64> {
    events
        .iter()
        .map(|event| event["id"].as_i64().unwrap())
        .collect()
}

#[test]
fn every_filter_narrows_the_trail() {
    let server = small_fleet(0);
    let alice = Person::new(&server, "alice", "operator");
    alice.sh("pin web1 development --reason 'ticket 7'").ok();
    let between = now(&server);
    server.sh("pin web2 staging").ok();
    server.sh("unpin web1").ok();
    let found = |filters: &str| {
        let events = server.sh_json(&format!("events {filters}"));
        let describe =
            |event: &Value| format!("{} {}", event["kind"], event["node"]).replace('"', "");
        events
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
    };
    assert_eq!(found("--actor alice"), ["pin.set web1"]);
    assert_eq!(found("--node WEB2"), ["node.moved web2", "pin.set web2"]);
    assert_eq!(
        found("--kind pin.removed,policy"),
        ["policy.applied null", "pin.removed web1"]
    );
    assert_eq!(
        found("--environment development"),
        ["pin.set web1", "pin.removed web1"]
    );
    assert_eq!(
        found(&format!("--since {between}")),
        ["pin.set web2", "pin.removed web1"]
    );
    assert_eq!(
        found(&format!("--kind pin --since 2d --until {between}")),
        ["pin.set web1"]
    );
    assert_eq!(found("--limit 2"), ["pin.set web2", "pin.removed web1"]);
    assert!(found("--until 2d").is_empty());

    assert_says(
        &server.sh("events --kind pin").ok(),
        &[
            "UTC pin.set web1 alice production -> development: \"ticket 7\"",
            "UTC pin.removed web1 admin development -> production; was alice's pin",
        ],
    );
    server
        .sh("events --kind moved")
        .fails(0, "did you mean `node.moved`?");
    server
        .sh("events --since someday")
        .fails(2, "is not a time");
}

#[test]
fn paging_neither_skips_nor_repeats_while_others_write() {
    let server = Server::start();
    let names: String = (0..2100).map(|number| format!("n{number}\n")).collect();
    server.write("names", names);
    server.sh("pin --file names development").ok();
    let listed = std::thread::scope(|scope| {
        let readers =
            ["events", "events --limit 2050"].map(|line| scope.spawn(|| server.sh_json(line)));
        for number in 0.. {
            server.pin("busy", &format!("e{number}")).ok();
            if readers.iter().all(|reader| reader.is_finished()) {
                break;
            }
        }
        readers.map(|reader| ids(reader.join().unwrap().as_array().unwrap()))
    });
    let all = ids(&server.events(""));
    assert!(listed[0].len() > 2100 && all.starts_with(&listed[0]));
    assert!(all.windows(2050).any(|window| window == listed[1]));

    let glance = server.sh("events").fails(0, "These are the last 50");
    assert_eq!(glance.stdout.lines().count(), 51);
    assert_eq!(server.names("").len(), 2101);
    assert_eq!(field(&server.sh_json("pins"), "name").len(), 2101);
}

struct Follower(Child);

impl Drop for Follower {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn following_misses_nothing_across_writers_and_an_outage() {
    let mut server = Server::start();
    let other = Server::on(&server.database, &[]);
    server.pin("first", "development").ok();
    let [out, errors] = ["out", "errors"].map(|name| server.path(name));
    let mut command = server.typed("events --follow --json --kind pin");
    command
        .stdout(File::create(&out).unwrap())
        .stderr(File::create(&errors).unwrap());
    let _follower = Follower(command.spawn().unwrap());
    let followed = |count: usize| {
        eventually("the events to be printed", || {
            let text = std::fs::read_to_string(&out).unwrap();
            let events = text.lines().map(serde_json::from_str);
            let events: Vec<Value> = events.collect::<Result<_, _>>().ok()?;
            (events.len() >= count).then(|| ids(&events))
        })
    };
    followed(1);
    std::thread::scope(|scope| {
        for (writer, replica) in [&server, &other, &server, &other].into_iter().enumerate() {
            scope.spawn(move || {
                for number in 0..10 {
                    replica.pin(&format!("w{writer}n{number}"), "x").ok();
                }
            });
        }
    });
    server.kill();
    eventually("the outage to be noticed", || {
        let said = std::fs::read_to_string(&errors).unwrap();
        said.contains("still trying").then_some(())
    });
    other.pin("meanwhile", "x").ok();
    server.restart();
    let all = ids(&other.events("kind=pin"));
    assert_eq!(followed(42), all);

    let resumed = server.sh_json(&format!("events --after {}", all[40]));
    assert_eq!(field(&resumed, "node"), ["meanwhile"]);
}

#[test]
fn only_an_admin_prunes_and_the_pruning_is_on_record() {
    let server = small_fleet(0);
    let operator = Person::new(&server, "alice", "operator");
    let (old, cut) = (server.events("").len(), now(&server));
    server.sh("pin web1 development").ok();
    let prune = format!("events prune --before {cut}");
    server.sh(&prune).fails(2, "add `--yes`");
    operator
        .sh(&format!("{prune} --yes"))
        .fails(1, "role `admin`");
    assert_eq!(server.sh_json(&format!("{prune} --dry-run"))["events"], old);
    assert_eq!(server.events("").len(), old + 1);

    let extent = format!("{old} events from before");
    assert_says(
        &server.sh(&format!("{prune} --yes -m retention")).ok(),
        &["Deleted", &extent],
    );
    assert_eq!(server.event_kinds(""), ["pin.set", "events.pruned"]);
    assert_says(
        &server.sh("events").ok(),
        &["events.pruned - admin", &extent, "\"retention\""],
    );
    server.sh("nodes --at 1d").fails(1, "have been pruned");
}
