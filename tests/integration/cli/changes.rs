//! `pin`, `unpin`, `assign`, `unassign`, `release` and `forget`.

use serde_json::json;

use super::{Person, Shell, assert_says, debian, field, small_fleet};
use crate::harness::{Server, run};

#[test]
fn a_short_name_is_refused_until_it_is_declared_new() {
    let server = Server::start();
    server.report("db07.example.com", debian(12)).ok();
    for command in ["pin db07 development", "assign db07 -e development"] {
        let words =
            "did you mean `db07.example.com`? if it really is a new node, add `--allow-new`";
        server.sh(command).fails(1, words);
    }
    assert_eq!(server.names(""), ["db07.example.com"]);
    assert_says(
        &server.sh("pin db07 development --allow-new").ok(),
        &["no record of this node before", "with no expiry"],
    );
    assert_eq!(server.ask("db07").placement(), "development by pin");
}

#[test]
fn one_refusal_stops_the_whole_change() {
    let server = small_fleet(0);
    let [alice, bob] = ["alice", "bob"].map(|name| Person::new(&server, name, "operator"));
    alice.sh("pin web2 web3 feature_a --reason mine").ok();
    let refused = bob.sh("pin web1 web2 web3 feature_b").fails(1, "--replace");
    assert_says(
        &refused.stderr,
        &["`web2`: `alice` pinned", "`web3`: `alice` pinned"],
    );
    assert_eq!(server.names("--source pin"), ["web2", "web3"]);
    for command in ["unpin", "unassign", "release", "forget"] {
        let outcome = server.sh(&format!("{command} web2 absent"));
        outcome.fails(1, "no node is named `absent`");
    }
    assert_eq!(server.names("--source pin"), ["web2", "web3"]);

    bob.sh("pin web1 web2 feature_b --replace").ok();
    assert_eq!(
        field(&server.sh_json("pins"), "owner"),
        ["bob", "bob", "alice"]
    );
    assert_eq!(
        field(&server.sh_json("pins --owner alice"), "name"),
        ["web3"]
    );
    bob.sh("pin web3 feature_b --force").ok();
    assert_says(
        &server.sh("events --limit 1").ok(),
        &["replacing alice's pin"],
    );
}

#[test]
fn a_dry_run_reports_what_the_real_one_does_and_changes_nothing() {
    let server = small_fleet(100);
    server.write("names", "web2\n");
    for command in [
        "pin x",
        "unpin",
        "assign -e x -c extra",
        "unassign",
        "forget",
    ] {
        let (verb, rest) = command.split_once(' ').unwrap_or((command, ""));
        let line = format!(r#"{verb} web1 {rest} --file names --query 'name = "db1"'"#);
        let state = || (server.sh_json("nodes"), server.events(""));
        let before = state();
        assert_says(
            &server.sh(&format!("{line} -n")).ok(),
            &["Would", "3 nodes", "dry run"],
        );
        let planned = server.sh_json(&format!("{line} --dry-run"));
        assert_eq!(state(), before, "{command}");

        let done = server.sh_json(&line);
        assert_eq!(field(&done["items"], "name"), ["db1", "web1", "web2"]);
        for part in ["before", "after", "changes", "changed"] {
            assert_eq!(field(&done["items"], part), field(&planned["items"], part));
        }
        assert_ne!(state(), before, "{command}");
    }
}

#[test]
fn files_of_names_are_read_as_people_save_them() {
    let server = small_fleet(0);
    let marked = "\u{feff}web1\r\nWEB2 \r\n\r\nweb1\r\n";
    let exported = server
        .sh(r#"nodes 'name in ["web1", "web2"]' --format csv"#)
        .ok();
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [marked.as_bytes().to_vec(), utf16, exported.into_bytes()] {
        let file = std::fs::File::open(server.write("names", saved)).unwrap();
        let report = server.sh_json("pin --file names x --dry-run");
        assert_eq!(field(&report["items"], "name"), ["web1", "web2"]);
        let piped = run(server.typed("pin --file - x --dry-run").stdin(file));
        assert_says(&piped.ok(), &["Would pin 2 nodes"]);
    }
    for (saved, complaint) in [
        ("web1\n../x\n", "`names`: line 2: the node name `../x`"),
        (
            "web1,production\n",
            "line 1: `web1,production` has several columns",
        ),
        ("\n# none\n", "holds no names"),
    ] {
        server.write("names", saved);
        server.sh("pin --file names x").fails(1, complaint);
    }
    server
        .sh("pin --file absent x")
        .fails(1, "cannot read `absent`");
    assert_eq!(server.sh_json("pins"), json!([]));
}

#[test]
fn slips_in_the_arguments_are_named_before_anything_is_sent() {
    let server = small_fleet(0);
    for (command, complaint) in [
        ("pin web1", "name the nodes and then the environment"),
        ("pin a.example.com b.example.com", "looks like a node"),
        ("pin web1 feature/add-ntp", "did you mean `feature_add_ntp`"),
        ("pin web1 release-1.2", "did you mean `release_1_2`"),
        ("pin web* x", "contains `*`"),
        ("pin web1 x --for 4", "a number and a unit"),
        ("pin web1 x --for 0s", "at least a second"),
        ("pin web1 x --until 2h", "`--for`"),
        ("pin --query '' x", "expected a path"),
        ("unpin", "name a node"),
        ("assign web1", "say what to assign"),
        ("assign web1 -p trusted=x", "is reserved"),
        ("assign web1 --class-parameter workers=8", "names no class"),
        (
            "assign web1 --class-parameter Web::workers=8",
            "did you mean `web`",
        ),
    ] {
        server.sh(command).fails(2, complaint);
    }
    server
        .sh("pin web1 x --until 2001-01-01")
        .fails(1, "in the past");
    let unmatched = server.sh(r#"forget --query 'name = "none"'"#).ok();
    assert_eq!(unmatched, "No node matches the rule, so nothing changed.\n");
    assert!(server.events("kind=pin,assignment").is_empty());
}

#[test]
fn assign_keeps_the_parts_that_are_not_named() {
    let server = small_fleet(0);
    let assignment = || server.node("db1")["assignment"].clone();
    server
        .sh("assign db1 -e staging -l rack=a -p version=1.10 --state base:common --state db")
        .ok();
    assert_says(
        &server
            .sh("assign db1 -l tier:=2 -c ntp --class-parameter role::db::port:=5432")
            .ok(),
        &["+ class ntp, + class role::db, + class parameter role::db::port = 5432"],
    );
    server.sh("assign db1 -c role::db").ok();
    assert_eq!(
        assignment(),
        json!({
            "environment": "staging",
            "labels": {"rack": "a", "tier": 2},
            "classes": {"ntp": {}, "role::db": {"port": 5432}},
            "parameters": {"version": "1.10"},
            "states": [{"base": "common"}, "db"],
        })
    );
    server
        .sh("unassign db1 --environment -l rack -c role::db -p version --states")
        .ok();
    let rest = json!({"environment": null, "labels": {"tier": 2}, "classes": {"ntp": {}}, "parameters": {}, "states": []});
    assert_eq!(assignment(), rest);

    server.write(
        "db1.yaml",
        "\u{feff}parameters: {site: north, mode: 0755}\r\n",
    );
    server.sh("assign db1 --from db1.yaml").ok();
    let answer = server.ask("db1").ok();
    assert_says(
        &server.sh("assign db1 --prune").ok(),
        &["Pruned the assignment of 1 node."],
    );
    assert_eq!(assignment()["parameters"], json!({"mode": "0755"}));
    assert_eq!(server.ask("db1").ok(), answer);

    server.sh("unassign db1").ok();
    assert_eq!(assignment(), json!(null));
    assert_says(
        &server.sh("unassign db1").ok(),
        &["Nothing to change: 1 node had no assignment."],
    );
}
