//! `nodes` and `facts`.

use serde_json::json;

use super::{Shell, assert_says, field, rollout, small_fleet};

#[test]
fn nodes_are_found_by_anything_known_of_them() {
    let server = small_fleet(100);
    server.sh("pin web2 planned development").ok();
    server.sh(r#"assign db1 --label 'on call=a "b"'"#).ok();
    for (arguments, expected) in [
        ("'facts.os.release.major < 12'", &["db1"][..]),
        (r#"--label 'on call=a "b"'"#, &["db1"]),
        ("--environment canary", &["web1", "web3"]),
        ("--source pin", &["planned", "web2"]),
        ("--status expected", &["planned"]),
        ("--group canaries", &["web1", "web2", "web3"]),
        (r#"'name = "db1" or name = "web2"' --source pin"#, &["web2"]),
        (r#"'last_seen > "1h"' --limit 2"#, &["db1", "web1"]),
    ] {
        assert_eq!(server.names(arguments), expected, "{arguments}");
    }
    server.sh("nodes --limit 2").fails(0, "more nodes match");
    server
        .sh("nodes -e canry")
        .fails(0, "Did you mean the environment `canary`?");
    server
        .sh("nodes -g canarys")
        .fails(0, "Did you mean the group `canaries`?");
    server.sh("nodes web1").fails(2, "holdfast why web1");
    let broken = server
        .sh("nodes 'name == 1' --source pin")
        .fails(2, "column 6");
    assert!(
        broken.stderr.ends_with("\n  name == 1\n       ^\n"),
        "{broken:?}"
    );
}

#[test]
fn columns_and_counts_show_how_far_a_roll_out_has_come() {
    let server = small_fleet(0);
    server.apply(&rollout(100));
    server.ask("web1").ok();
    let listed = server.sh(r#"nodes -c facts.os."family",facts.absent -c facts.os.release"#);
    assert_says(
        &listed.fails(0, "4 nodes; 2 not yet served").stdout,
        &[
            "NAME ENVIRONMENT SOURCE SERVED STATUS LAST SEEN WARNINGS facts.os.family facts.absent",
            "web1 canary group canaries canary active",
            "web2 canary group canaries production active",
            r#"Debian - {"major":"12"}"#,
        ],
    );
    assert_eq!(server.names("--pending"), ["web2", "web3"]);
    assert_eq!(server.sh("nodes --count -e canary").ok(), "3\n");
    assert_eq!(
        server
            .sh("nodes --group web --count-by environment,served --format csv")
            .ok(),
        "environment,served,nodes\ncanary,production,2\ncanary,canary,1\n"
    );
    let counts = server.sh_json("nodes --count-by facts.os.release.major");
    assert_eq!(
        field(&counts["items"], "values"),
        [json!(["12"]), json!(["11"])]
    );
    assert_eq!(field(&counts["items"], "count"), [3, 1]);
}

#[test]
fn each_line_of_facts_is_a_rule_that_finds_the_node() {
    let server = small_fleet(0);
    let facts = json!({"mounts": {"/var": {"size": 5}}, "disks": [{"ssd": true}], "os": {"family": "Suse"}});
    server.report("odd.example.com", facts.clone()).ok();
    let shown = server
        .sh("facts odd.example.com")
        .fails(0, "The facts were gathered");
    assert_eq!(
        shown.stdout,
        "facts.disks[0].ssd = true\nfacts.mounts.\"/var\".size = 5\nfacts.os.family = \"Suse\"\n"
    );
    for line in shown.stdout.lines() {
        assert_eq!(server.names(&format!("'{line}'")), ["odd.example.com"]);
    }
    assert_eq!(server.sh_json("facts odd.example.com")["facts"], facts);
    assert_eq!(
        server.sh_json("facts db1 os.family"),
        json!({"facts.os.family": "Debian"})
    );
    server
        .sh("facts db1 os.famly")
        .fails(1, "did you mean `facts.os.family`?");
    server
        .sh("facts odd")
        .fails(1, "did you mean `odd.example.com`?");
}
