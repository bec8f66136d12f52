//! Rules and names that people get wrong, and what holdfast makes of them.

use serde_json::{Value, json};

use super::{Shell, assert_says};
use crate::harness::Server;

fn release(full: &str) -> Value {
    json!({"os": {"release": {"full": full}}})
}

#[test]
fn versions_compare_as_versions_and_a_plain_number_gets_a_warning() {
    let server = Server::start();
    for (rule, full) in [(">= 8.4", "8.10"), ("= 8.1", "8.10"), (">= 7", "8.10.0")] {
        let policy = format!("groups: [{{name: g, rule: facts.os.release.full {rule}}}]");
        server.write("policy.yaml", &policy);
        server.write("facts.json", release(full).to_string());
        server.report("el", release(full)).ok();
        let advice = "version(facts.os.release.full)";
        server
            .sh("policy check policy.yaml --facts facts.json --name n")
            .fails(0, advice);
        let plan = server.sh("policy plan policy.yaml");
        assert_says(&format!("{plan:?}"), &[advice, "(for el)"]);
        server.apply(&policy);
        assert_says(&server.sh("why el").ok(), &[advice]);
    }
    server.report("el", release("9")).ok();
    assert!(!server.sh("why el").ok().contains("version("));

    for (name, full) in [("a", "8.10"), ("b", "8.3.9"), ("c", "10.0"), ("d", "8.4")] {
        server.report(name, release(full)).ok();
    }
    let newer = r#"'version(facts.os.release.full) > "8.4"'"#;
    assert_eq!(server.names(newer), ["a", "c", "el"]);
}

#[test]
fn a_literal_beside_name_is_folded_to_lower_case() {
    let server = Server::start();
    for rule in [
        r#"name in ["WIN-DC01"]"#,
        r#"name = "Win-Dc01""#,
        r#"name contains "DC""#,
        r#"not name != "WIN-DC01""#,
    ] {
        server.apply(&format!(
            "groups:\n- name: g\n  rule: {rule}\n  environment: windows"
        ));
        assert_eq!(server.ask("WIN-DC01").placement(), "windows by rule");
        assert_eq!(server.names(&format!("'{rule}'")), ["win-dc01"]);
    }
}

#[test]
fn a_parameter_that_hides_a_fact_gets_a_warning() {
    let server = Server::start();
    server.report("web1", json!({"role": "web"})).ok();
    server.write("facts.json", r#"{"role": "web"}"#);
    server.write(
        "policy.yaml",
        "groups: [{name: g, parameters: {role: db, site: x}}]",
    );
    let warning = "the parameter `role` hides the fact";
    server
        .sh("policy check policy.yaml --facts facts.json --name n")
        .fails(0, warning);
    let applied = format!("{:?}", server.sh("policy apply policy.yaml --yes"));
    assert!(applied.contains(warning) && !applied.contains("`site` hides"));
    assert_says(&server.sh("why web1").ok(), &[warning]);
}

#[test]
fn why_says_which_environment_was_asked_for_and_why_it_was_not_given() {
    let server = Server::with_policy(
        "groups: [{name: own, environment_from: facts.agent_specified_environment}]",
    );
    let list = json!({"names": ["production"]});
    server
        .json("PUT", "/api/v1/environments/puppet", &list)
        .ok();
    for (asked, cause) in [("feature_typo", "not deployed"), ("feature-1", "name")] {
        let reply = server.report("web1", json!({"agent_specified_environment": asked}));
        assert_eq!(reply.placement(), "production by default");
        assert_says(&server.sh("why web1").ok(), &["own", asked, cause]);
    }
}

#[test]
fn only_salts_environments_may_have_dashes_and_dots() {
    let server = Server::with_policy(
        "saltenvs: {production: prod-eu}\ngroups: [{name: g, environment: production, states: [{release-1.2: common}, web]}]",
    );
    assert_eq!(
        server.get("/minion/m1").ok()["states"],
        json!({"release-1.2": ["common"], "prod-eu": ["web"]})
    );
    server.sh("pin m1 hotfix-2.0").ok();
    assert_eq!(server.get("/minion/m1").placement(), "hotfix-2.0 by pin");
    server.ask("web1").ok();
    server.sh("pin web1 hotfix-2.0").fails(2, "hotfix_2_0");
    server
        .put_policy("default_environment: prod-eu")
        .refused(422, "prod_eu");
}

#[test]
fn a_plan_warns_when_a_puppet_canary_takes_salt_along() {
    let server = Server::start();
    server.report("both", json!({"a": 1})).ok();
    let grains = json!({"grains": {"a": 1}});
    server.json("POST", "/minion/both", &grains).ok();
    let plan = |start: &str| {
        let canary = "groups: [{name: canary, rule: facts.a = 1, environment: canary}]";
        server.write("policy.yaml", format!("{start}\n{canary}"));
        format!("{:?}", server.sh("policy plan policy.yaml").fails(0, ""))
    };
    assert_says(&plan(""), &["Salt", "saltenvs"]);
    assert!(!plan("saltenvs: {'*': base}").contains("saltenvs"));
}

#[test]
fn an_invisible_fault_in_yaml_is_named_at_its_own_line() {
    let server = Server::start();
    for (text, words) in [
        (
            "groups:\n  - name: g\n    rule:\u{a0}a\n    classes: [a]\n",
            ["policy.yaml", "line 3", "no-break space"],
        ),
        (
            "groups:\n  - name: g\n    description: a\n\tclasses: [a]\n",
            ["policy.yaml", "line 4", "tab"],
        ),
    ] {
        server.write("policy.yaml", text);
        let output = server.sh("policy check policy.yaml");
        for word in words {
            assert!(output.stderr.contains(word), "{output:?}");
        }
    }
}
