//! Labels that an operator may not set.

use serde_json::json;

use crate::harness::{Api, Reply, Server};

const POLICY: &str = "
sensitive: ['*password*']
protected_labels: [pci_*]
groups:
  - {name: all, parameters: {root_password: everyone}}
  - {name: db, rule: labels.role = 'db', classes: {db: {password: a}}}
  - {name: later, rule: labels.role = 'cache' and facts.kernel = 'Plan9', data: {cache::password: b}}
  - {name: rolling, rule: labels.role = 'queue', rollout: {steps: [0.001, 100]}, parameters: {mq: {password: c}}}
  - {name: mail, rule: name ~ '^web', parameters: {mail_password: d}}
  - {name: dmz, rule: labels.zone = 'dmz', remove: {parameters: [mail_password]}}
  - {name: vault, rule: facts.tier = 'vault', parameters: {vault_password: e}}
  - {name: locked, rule: labels.locked = 'yes', remove: {parameters: [vault_password]}}
  - {name: static, rule: labels.role = 'static', classes: [nginx]}
";

fn label(caller: &Api, name: &str, value: Option<&str>) -> Reply {
    caller.json(
        "PATCH",
        "/api/v1/nodes/web1/assignment",
        &json!({"labels": {name: value}}),
    )
}

#[test]
fn a_scoped_operator_cannot_hand_a_node_a_secret_now_or_later() {
    let server = Server::with_policy(POLICY);
    server.report("web1", json!({"kernel": "Linux"})).ok();
    let alice =
        server.as_grant(json!({"name": "alice", "role": "operator", "scope": {"names": ["web*"]}}));
    for (role, secret) in [
        ("db", "db::password"),
        ("cache", "cache::password"),
        ("queue", "mq"),
    ] {
        label(&alice, "role", Some(role)).refused(403, &format!("the sensitive `{secret}`"));
    }
    label(&alice, "role", Some("static")).ok();
    label(&alice, "locked", Some("yes")).ok();
    label(&alice, "locked", None).refused(403, "`vault_password`");
    label(&alice, "zone", Some("dmz")).ok();
    label(&alice, "zone", None).refused(403, "`mail_password`");
    alice
        .delete("/api/v1/nodes/web1/assignment")
        .refused(403, "`mail_password`");

    // A freeze hides the effect only for now.
    server.ask("web1").ok();
    alice
        .json("PUT", "/api/v1/nodes/web1/freeze", &json!({}))
        .ok();
    label(&alice, "zone", None).refused(403, "`mail_password`");
    label(&server.as_role("bob", "operator"), "role", Some("db")).ok();
}

#[test]
fn only_an_admin_sets_or_removes_a_protected_label() {
    let server = Server::with_policy(POLICY);
    let bob = server.as_role("bob", "operator");
    label(&bob, "PCI_zone", Some("a")).refused(403, "the protected label `PCI_zone`");
    label(&server, "pci_zone", Some("a")).ok();
    label(&bob, "pci_zone", None).refused(403, "protected");
    bob.assign("web1", json!({"environment": "test"}))
        .refused(403, "protected");
    label(&bob, "site", Some("north")).ok();
    assert_eq!(
        server.node("web1")["assignment"]["labels"],
        json!({"pci_zone": "a", "site": "north"})
    );
}
