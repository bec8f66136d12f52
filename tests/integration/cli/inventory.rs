//! What the inventories hold. `tests/e2e/operations` has Ansible and Prometheus read them.

use serde_json::{Value, json};

use super::{Person, Shell};
use crate::harness::Server;

fn fleet() -> Server {
    let server = Server::with_policy(
        "sensitive: ['*key*']\ngroups: [{name: web tier, rule: name ~ '^web'}]",
    );
    for (name, site) in [("web1", "a-b"), ("web2", "a_b"), ("gone", "c")] {
        server
            .report(
                name,
                json!({"os": {"family": "Debian", "major": 12}, "api_key": "hidden"}),
            )
            .ok();
        server
            .assign(
                name,
                json!({"labels": {"site": site, "key": "hidden", "roles": ["x", 1]}}),
            )
            .ok();
    }
    server
        .json(
            "POST",
            "/salt/events",
            &json!({"tag": "salt/cloud/gone/destroyed", "name": "gone"}),
        )
        .ok();
    server
}

#[test]
fn ansible_gets_no_secret_no_destroyed_machine_and_no_group_that_mixes_two() {
    let server = fleet();
    let viewer = Person::new(&server, "ansible", "viewer");
    let output = viewer.sh("inventory --list");
    assert!(
        output.stderr.contains("`label_site_a_b` is left out"),
        "{}",
        output.stderr
    );
    assert!(!output.stdout.contains("hidden"));
    let all: Value = serde_json::from_str(&output.ok()).unwrap();
    let names = Vec::from_iter(all.as_object().unwrap().keys());
    assert_eq!(
        names,
        [
            "_meta",
            "all",
            "env_production",
            "group_web_tier",
            "label_roles_1",
            "label_roles_x"
        ]
    );
    assert_eq!(all["all"]["hosts"], json!(["web1", "web2"]));

    let read = |line| serde_json::from_str::<Value>(&viewer.sh(line).ok()).unwrap();
    assert_eq!(
        read("inventory --host web1"),
        all["_meta"]["hostvars"]["web1"]
    );
    assert_eq!(
        read("inventory --host web1 --facts facts.os.major")["holdfast_facts"],
        json!({"os": {"major": 12}})
    );
    assert!(read("inventory --host web1 --no-facts")["holdfast_facts"].is_null());
    assert_eq!(
        read("inventory 'name = \"x\"'"),
        json!({"_meta": {"hostvars": {}}, "all": {"hosts": []}})
    );
    viewer
        .sh("inventory --facts name")
        .fails(1, "cannot be handed on");
}

#[test]
fn prometheus_gets_only_text_and_no_secret() {
    let server = fleet();
    let viewer = server.as_role("prometheus", "viewer");
    let ask = |more: &[(&str, &str)]| {
        viewer.query(
            "/api/v1/inventory",
            &[&[("format", "prometheus")], more].concat(),
        )
    };
    assert_eq!(ask(&[]).ok().as_array().unwrap().len(), 2);
    let one = ask(&[
        ("query", "name = 'web1'"),
        ("port", "9273"),
        ("columns", "facts.os.major,facts.api_key"),
    ]);
    let labels = json!({
        "__meta_holdfast_environment": "production",
        "__meta_holdfast_facts_os_major": "12",
        "__meta_holdfast_group": ",web tier,",
        "__meta_holdfast_label_roles": ",x,1,",
        "__meta_holdfast_label_site": "a-b",
        "__meta_holdfast_name": "web1",
        "__meta_holdfast_source": "default",
        "__meta_holdfast_status": "active",
    });
    assert_eq!(
        one.ok(),
        json!([{"targets": ["web1:9273"], "labels": labels}])
    );
    ask(&[("query", "facts.api_key ~ '^h'")]).refused(403, "sensitive");
    ask(&[("query", "name =")]).refused(400, "expected");
}
