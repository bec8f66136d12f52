//! `policy`.

use serde_json::{Value, json};

use super::{Person, Shell, assert_says, field, rollout, small_fleet, words};
use crate::harness::{Server, holdfast, run, sample};

#[test]
fn a_plan_summarises_first_and_lists_on_request() {
    let server = small_fleet(0);
    server.sh("pin web2 development").ok();
    server.sh("assign web3 -e staging").ok();
    let unused = "  - {name: mail, rule: name ~ '^mx'}\n";
    server.write("new.yaml", rollout(100).replace("north", "south") + unused);
    let summary = server.sh("policy plan new.yaml").ok();
    assert_says(
        &summary,
        &[
            "Plan for 4 known nodes, against version 1: 1 to move 3 to stay",
            "2 kept from moving",
            "1 node production -> canary by group canaries web1",
            "4 nodes parameter site changed: \"north\" -> \"south\" db1, web1 and 2 more",
            "Masked",
            "Groups that match no node: mail",
        ],
    );
    assert_says(&summary, &["development -> canary kept by pin web2"]);
    assert_says(&summary, &["staging -> canary kept by assignment web3"]);
    let listed = server.sh("policy plan new.yaml --list --diff").ok();
    assert!(listed.starts_with(&summary));
    assert_says(
        &listed,
        &[
            "web1: production (default) -> canary (group canaries) facts.os.release.major is \"12\"",
            "~ parameter site: \"north\" -> \"south\"",
            "web2: stays in development (pin), not canary (group canaries)",
            "- percent: 0 + percent: 100",
        ],
    );
    assert_eq!(server.sh("policy plan new.yaml --exit-code").code, 3);
    server.write("same.yaml", rollout(0) + "# only a comment\n");
    assert_says(
        &server.sh("policy plan same.yaml --exit-code").ok(),
        &["none is affected"],
    );
    assert_eq!(server.sh("policy show").ok(), rollout(0));
}

#[test]
fn without_a_terminal_apply_needs_consent_and_keeps_to_its_terms() {
    let server = small_fleet(0);
    server.write("new.yaml", rollout(100));
    for (flags, code, words) in [
        ("", 2, "add `--yes`, or `--max-changes N`"),
        ("--json", 2, "add `--yes`"),
        ("--max-changes 2", 1, "3 nodes would move or change"),
        (
            "--max-changes 2 --yes",
            1,
            "allows 2, so nothing was applied",
        ),
        ("--yes --if-version 7", 1, "at version 1, not 7"),
        ("--yes --dry-run", 0, ""),
    ] {
        server
            .sh(&format!("policy apply new.yaml {flags}"))
            .fails(code, words);
        assert_eq!(server.sh("policy show").ok(), rollout(0), "{flags}");
    }
    let applied = server.sh("policy apply new.yaml --max-changes 3 --if-version 1");
    assert_says(&applied.ok(), &["3 to move", "Applied as version 2."]);
    assert_says(
        &server.sh("policy apply new.yaml").ok(),
        &["already in force, as version 2"],
    );
    server.sh("policy rollback").fails(2, "add `--yes`");
    server
        .sh("policy rollback 9 --yes")
        .fails(1, "no version 9");
    assert_eq!(server.events("kind=policy").len(), 2);
}

#[test]
fn history_has_author_reason_and_diff_and_show_has_the_comments() {
    let server = small_fleet(0);
    let ci = Person::new(&server, "ci", "deployer");
    server.write(
        "new.yaml",
        format!("\u{feff}{}", rollout(5).replace('\n', "\r\n")),
    );
    ci.sh("policy apply new.yaml --yes --reason 'canary at 5%'")
        .ok();
    assert_eq!(server.sh("policy show").ok(), rollout(5));
    assert_says(
        &server.sh("policy rollback --yes").ok(),
        &["Restored version 1, as version 3."],
    );
    assert_eq!(server.sh("policy show --version 2").ok(), rollout(5));
    assert_eq!(server.sh_json("policy show")["groups"][0]["name"], "common");
    assert_says(
        &server.sh("policy history").ok(),
        &[
            "Version 3, by admin",
            "- percent: 5 + percent: 0",
            "Version 2, by ci",
            "\"canary at 5%\"",
            "- percent: 0 + percent: 5",
        ],
    );
    assert_says(
        &server.sh("policy history --brief").ok(),
        &["UTC ci 1 1 canary at 5%"],
    );
    assert_eq!(
        field(&server.sh_json("policy history --limit 2"), "version"),
        [3, 2]
    );
}

#[test]
fn check_needs_no_server() {
    let home = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(home.path().join(name), text).unwrap();
    let check = |line: &str| {
        run(holdfast(home.path())
            .args(["policy", "check"])
            .args(words(line)))
    };
    write("policy.yaml", &rollout(100));
    assert_says(&check("policy.yaml").ok(), &["is valid, with 3 groups"]);
    for facts in [
        "facter.json",
        "puppet-facts-show.json",
        "server-facts.json",
        "server-facts.yaml",
    ] {
        let facts = sample(&format!("puppet/{facts}"));
        assert_says(
            &check(&format!("policy.yaml --facts '{facts}' --name web9")).ok(),
            &[
                "web9 would get the environment canary",
                "(it is \"12\")",
                "class role::web",
            ],
        );
    }
    write("nameless.json", "{\"a\": 1}");
    check("policy.yaml --facts nameless.json").fails(2, "give `--name`");

    write(
        "salt.yaml",
        "groups: [{name: g, rule: grains.os = 'Debian' and labels.a = 'b', states: [web]}]",
    );
    write("grains.json", r#"{"local": {"id": "m1", "os": "Debian"}}"#);
    let checked: Value =
        serde_json::from_str(&check("salt.yaml --grains grains.json -l a=b --json").ok()).unwrap();
    assert_eq!(
        (&checked["name"], &checked["answer"]["states"]),
        (&json!("m1"), &json!({"base": ["web"]}))
    );

    for (broken, complaint) in [
        (
            "groups:\n  - name: a\n    enviroment: b",
            "`bad.yaml`: line 3, column 5: unknown field `enviroment`; did you mean",
        ),
        (
            "groups: [{name: a, rule: name == 1}]",
            "did you mean `=`?\n  name == 1\n       ^\n",
        ),
        ("groups: [{name: a, percent: '5'}]", "expected a number"),
        ("", "the document is empty"),
        (&"#".repeat(33 << 20), "limit of 8 MiB"),
    ] {
        write("bad.yaml", broken);
        assert_eq!(check("bad.yaml").fails(1, complaint).stdout, "");
    }
}

#[test]
fn check_agrees_with_the_server_on_its_cached_facts() {
    let server = small_fleet(50);
    server.write("policy.yaml", rollout(50));
    for name in server.names("") {
        server.write(
            "facts.json",
            server.sh(&format!("facts {name} --json")).ok(),
        );
        let checked = server.sh_json("policy check policy.yaml --facts facts.json");
        assert_eq!(checked["answer"], server.ask(&name).ok());
    }
}

#[test]
fn the_first_policy_can_be_rolled_back_and_a_return_to_a_rolled_back_one_is_warned_of() {
    let server = Server::start();
    server
        .sh("policy rollback -y")
        .fails(1, "no earlier policy");
    server.apply(&rollout(0));
    let said = server.sh("policy rollback -y -m 'too early'").ok();
    assert_says(&said, &["Restored version 0, as version 2"]);
    assert!(!said.contains("Warning"), "{said}");
    assert_says(
        &server.sh("policy rollback -n").ok(),
        &["version 1 was itself rolled back, in version 2 by `admin`: \"too early\""],
    );

    server.apply(&rollout(10));
    server.apply(&rollout(20));
    assert!(!server.sh("policy rollback -n").ok().contains("rolled back"));
}

#[test]
fn a_plan_shows_old_and_new_values_but_no_secret_ones() {
    let policy = |all: u32, key: &str| {
        format!("sensitive: [key]\ngroups: [{{name: a, parameters: {{size: {all}, key: {key}}}}}]")
    };
    let server = small_fleet(0);
    server.apply(&policy(1, "first"));
    server.write("policy.yaml", policy(2, "second"));
    let plan = Person::new(&server, "ci", "deployer").sh("policy plan policy.yaml");
    assert_says(
        &plan.ok(),
        &[
            "key changed: \"[redacted]\" -> \"[redacted]\"",
            "size changed: 1 -> 2 db1",
        ],
    );
    server.apply(&policy(1, "first").replace(
        "}]",
        "}, {name: b, rule: name = 'web3', parameters: {size: 5}}]",
    ));
    assert_says(
        &server.sh("policy plan policy.yaml").ok(),
        &["size changed: 1 -> 2, and other values"],
    );
}
