//! `token`, `cert` and `whoami`.

use serde_json::json;

use super::{Person, Shell, assert_says, field, small_fleet};
use crate::harness::Server;

#[test]
fn a_token_works_within_its_scope_until_it_is_revoked() {
    let server = small_fleet(0);
    let alice = Person::new(
        &server,
        "alice",
        "operator --names web*,lab* --environments dev* --for 90d",
    );
    assert_says(
        &alice.sh("whoami").ok(),
        &[
            "You are alice",
            "the role operator for nodes web*, lab* and environments dev*.",
        ],
    );
    alice.sh("pin web1 development").ok();
    alice.sh("pin db1 development").fails(1, "`db1`");
    alice.sh("token list").fails(1, "role `admin`");

    let listed = server.sh("token list").ok();
    assert_says(&listed, &["alice operator nodes web*", "admin in 90d"]);
    assert!(!listed.contains(&alice.token));
    assert!(server.sh_json("token list")[1]["last_used_at"].is_string());
    server.sh("token revoke alice --reason left").ok();
    alice.sh("whoami").fails(1, "came from `HOLDFAST_TOKEN`");
    server.write("old.token", &alice.token);
    server
        .sh("whoami --token-file old.token")
        .fails(1, "came from `old.token`");
    assert_says(
        &server.sh("events --kind token --limit 1").ok(),
        &[
            "token.revoked - admin alice, with the role operator",
            "\"left\"",
        ],
    );
}

#[test]
fn a_certificate_is_granted_a_role_and_loses_it() {
    let server = Server::start();
    assert_eq!(
        server
            .sh("cert grant Puppet.Example.com --role classifier")
            .ok(),
        "The certificate of puppet.example.com now has the role classifier.\n"
    );
    assert_eq!(field(&server.sh_json("cert list"), "role"), ["classifier"]);
    server.sh("cert revoke puppet.example.com").ok();
    assert_eq!(server.sh_json("cert list"), json!([]));
    server
        .sh("cert revoke puppet.example.com")
        .fails(1, "no certificate");
}

#[test]
fn no_command_shows_a_viewer_a_sensitive_value() {
    let policy =
        "sensitive: ['*password*']\ngroups: [{name: all, parameters: {db_password: hunter2}}]";
    let server = Server::with_policy(policy);
    server
        .report("db1", json!({"root_password": "hunter2"}))
        .ok();
    server.sh("assign db1 -p ldap_password=hunter2").ok();
    server.ask("db1").ok();
    server.write(
        "new.yaml",
        policy.replace("hunter2", "hunter3, new_password: hunter4"),
    );
    let viewer = Person::new(&server, "auditor", "viewer");
    for command in [
        "facts db1",
        "why db1 --all",
        "why db1 --at now",
        "events",
        "policy show",
        "policy history",
        "policy plan new.yaml --list --diff",
        "policy check new.yaml --name db1",
    ] {
        for format in ["", "--json"] {
            let shown = viewer.sh(&format!("{command} {format}")).ok();
            assert!(
                shown.contains("[redacted]") && !shown.contains("hunter"),
                "{shown}"
            );
        }
    }
    let copy = viewer.sh("policy show").fails(0, "cannot be applied");
    server.write("copy.yaml", copy.stdout);
    server
        .sh("policy apply copy.yaml --yes")
        .fails(1, "redacted");
}
