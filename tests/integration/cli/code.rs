//! Writes are judged by the deployed code.

use serde_json::{Value, json};

use super::{Shell, assert_says, field, small_fleet};
use crate::harness::{Reply, Server};

fn put_classes(server: &Server, environment: &str, classes: Value, complete: bool) -> Reply {
    let path = format!("/api/v1/environments/puppet/{environment}/classes");
    let list = json!({"classes": classes, "complete": complete});
    server.json("PUT", &path, &list)
}

fn put_list(server: &Server, tool: &str, names: &[&str]) -> Value {
    let path = format!("/api/v1/environments/{tool}");
    server.json("PUT", &path, &json!({"names": names})).ok()
}

fn fleet_with_classes() -> Server {
    let server = small_fleet(0);
    let classes = json!({"role::web": ["workers", "port"], "ntp": []});
    put_classes(&server, "production", classes, true).ok();
    server
}

#[test]
fn a_mistyped_class_or_parameter_is_planned_with_a_hint_and_refused() {
    let server = fleet_with_classes();
    for (classes, lack, hint) in [
        (
            "{role::web: {wrokers: 8}}",
            "the class `role::web` in `production` has no parameter `wrokers`",
            "did you mean `workers`?",
        ),
        (
            "[role::wbe]",
            "`production` has no class `role::wbe`",
            "did you mean `role::web`?",
        ),
    ] {
        let policy = format!("groups: [{{name: web, rule: name ~ '^web', classes: {classes}}}]");
        server.write("policy.yaml", &policy);
        let plan = server
            .sh("policy plan policy.yaml")
            .fails(3, "--allow-unknown");
        assert_says(&plan.stdout, &[lack, "(for web1, web2, web3)", hint]);
        server.sh("policy apply policy.yaml -y").fails(1, hint);
        server.put_policy(&policy).refused(422, lack);
    }
    assert_eq!(server.events("kind=policy").len(), 1);

    server.sh("policy plan policy.yaml --allow-unknown").ok();
    server
        .sh("policy apply policy.yaml -y --allow-unknown")
        .ok();
    assert_eq!(server.ask("web1").ok()["classes"], json!({"role::wbe": {}}));
    // What is already missing keeps no other edit out.
    server.apply("groups: [{name: web, rule: name ~ '^web', classes: [role::wbe, ntp]}]");
    server.sh("policy rollback 1 -y").ok();
    server.sh("policy rollback 2 -y").fails(1, "role::wbe");
}

#[test]
fn metaparameters_and_another_case_are_no_slips() {
    let server = fleet_with_classes();
    let classes = json!({"nTP": {"stage": "main", "require": "Class[role::web]"}});
    server.assign("db1", json!({"classes": classes})).ok();
}

#[test]
fn every_way_to_give_a_node_an_unknown_class_is_refused() {
    let server = fleet_with_classes();
    put_classes(&server, "bare", json!({}), true).ok();
    server.apply("groups: [{name: web, rule: name ~ '^web', classes: [role::web]}, {name: new, rule: labels.new = 'yes', classes: [later]}]");
    server.write("nodes.csv", "name,environment\nweb1,bare\n");
    for (command, words) in [
        ("pin web1 bare", "`bare` has no class `role::web`"),
        ("pin web1 bare --from 2999-01-01", "`bare` has no class"),
        ("assign web1 -e bare", "`bare` has no class"),
        ("assign db1 --class ntpd", "did you mean `ntp`?"),
        (
            "assign db1 --class-parameter ntp::servers=x",
            "no parameter `servers`",
        ),
        ("assign db1 --label new=yes", "no class `later`"),
        ("assign newcomer --class ntpd", "no class `ntpd`"),
        ("import csv nodes.csv", "`bare` has no class"),
    ] {
        server.sh(command).fails(1, words);
        let allowed = server.sh(&format!("{command} --allow-unknown --dry-run"));
        allowed.fails(0, words);
    }
    server.pin("web1", "bare").refused(422, "--allow-unknown");
    let pin = json!({"environment": "bare"});
    let pinned = server.json("PUT", "/api/v1/nodes/web1/pin?allow_unknown=true", &pin);
    assert_eq!(pinned.ok()["unknown"][0]["name"], "role::web");

    // A pin or a freeze only puts the effect off.
    server.sh("pin web2 unlisted --for 1h").ok();
    server
        .sh("assign web2 -e bare")
        .fails(1, "`bare` has no class");
    server.sh("freeze web3").ok();
    server.sh("pin web3 bare").fails(1, "`bare` has no class");
}

#[test]
fn an_incomplete_list_only_warns_and_no_list_changes_nothing() {
    let server = small_fleet(0);
    assert_eq!(server.sh("assign db1 --class one").fails(0, "").stderr, "");
    put_classes(&server, "production", json!({"two": []}), false).ok();
    let warned = server.sh("assign db1 --class twi").fails(0, "incomplete");
    assert_says(&warned.stderr, &["no class `twi`", "did you mean `two`?"]);
    assert_eq!(server.warnings("db1"), "");
}

#[test]
fn nodes_that_a_deployment_breaks_are_named_and_keep_their_whole_answer() {
    let server = fleet_with_classes();
    let answer = server.ask("web1").ok();
    let change = put_classes(&server, "production", json!({"role::web": ["port"]}), true).ok();
    assert_eq!(change["removed"], json!(["ntp"]));
    assert_eq!(server.ask("web1").ok(), answer);

    let lack = "the class `role::web` in `production` has no parameter `workers`";
    server.write("names", "production\n");
    assert_says(
        &server.sh("env sync -f names").ok(),
        &[lack, "web1, web2, web3"],
    );
    assert_says(&server.sh("why web2").ok(), &["Warning:", lack]);
    assert_eq!(
        server.names("'warning = \"unknown_class\"'"),
        ["web1", "web2", "web3"]
    );
    assert_eq!(
        server.get("/node/any/checks").ok()["unknown"][0]["count"],
        3
    );

    let again = put_classes(&server, "production", json!({"role::web": ["port"]}), true);
    assert_eq!(again.ok()["changed"], false);
    assert_eq!(server.events("kind=environments.code_synced").len(), 2);
    server.sh("env clear").ok();
    assert_eq!(server.warnings("web1"), "");
}

#[test]
fn another_replica_judges_by_the_newest_list_which_goes_with_its_environment() {
    let server = fleet_with_classes();
    let other = Server::on(&server.database, &[]);
    put_classes(&server, "branch", json!({}), true).ok();
    other.pin("web1", "branch").refused(422, "no class");
    put_classes(&server, "branch", json!({"role::web": ["workers"]}), true).ok();
    other.pin("web1", "branch").ok();

    put_classes(&server, "short_lived", json!({}), true).ok();
    put_list(&server, "puppet", &["production", "branch"]);
    put_list(&server, "puppet", &["production", "branch", "short_lived"]);
    other.pin("web1", "short_lived").ok();
}

#[test]
fn a_class_list_holds_only_legal_names() {
    let server = Server::start();
    put_classes(&server, "a", json!({"two words": []}), true).refused(422, "two words");
    put_classes(&server, "a", json!({"a": ["$b"]}), true).refused(422, "$b");
    put_classes(&server, "with-dash", json!({}), true).refused(400, "with-dash");
    let many = Vec::from_iter((0..5001).map(|number| format!("p{number}")));
    put_classes(&server, "a", json!({"a": many}), true).refused(413, "5,000 parameters");
    let unsure = json!({"classes": {}});
    let path = "/api/v1/environments/puppet/a/classes";
    server.json("PUT", path, &unsure).refused(422, "complete");
}

#[test]
fn states_come_from_several_folders_and_are_checked_where_they_are_taken_from() {
    let server = Server::start();
    server.get("/minion/m1").ok();
    for path in [
        "one/base/common/init.sls",
        "two/base/role/web.sls",
        "two/dev/tools.sls",
    ] {
        server.write(path, "");
    }
    server.sh("env sync --salt one two").ok();
    server.sh("assign m1 --state anything -n").ok();
    let synced = server.sh("env sync --salt --states one two").ok();
    assert_says(&synced, &["base has 2 states", "common, role.web"]);

    for state in ["common", "common.init", "role/web", "role.*", "dev:tools"] {
        server.sh(&format!("assign m1 --state {state}")).ok();
    }
    for (state, words) in [
        (
            "role.wbe",
            "`base` has no state `role.wbe` (for m1); did you mean `role.web`?",
        ),
        ("dev:common", "`dev` has no state `common`"),
        ("db.*", "no state `db.*`"),
        ("prod:common", "`prod` is not deployed for Salt"),
    ] {
        server
            .sh(&format!("assign m1 --state {state}"))
            .fails(1, words);
    }
    server
        .sh("assign m1 --state gone --allow-unknown")
        .fails(0, "");
    assert_eq!(
        server.get("/node/any/checks").ok()["unknown"][0]["name"],
        "gone"
    );
}

#[test]
fn a_canary_cannot_be_widened_once_its_environment_is_gone() {
    let server = Server::with_policy(&super::rollout(30));
    for number in 0..20 {
        server
            .report(&format!("web{number}"), super::debian(12))
            .ok();
    }
    let synced = put_list(&server, "puppet", &["production"]);
    let stranded = field(&synced["stranded"], "name");
    assert!(!stranded.is_empty());

    let widened = super::rollout(90);
    let plan = server.send("POST", "/api/v1/policy/plan", &[], widened.clone());
    plan.refused(422, "`canary` is not deployed for Puppet");
    let forced = server.send("PUT", "/api/v1/policy?allow_unknown=true", &[], widened);
    forced.refused(422, "`canary` is not deployed");
    server.apply(&super::rollout(30).replace("north", "south"));

    let name = stranded[0].as_str().unwrap();
    server.sh(&format!("pin {name} production")).ok();
    server
        .sh(&format!("unpin {name}"))
        .fails(1, "`canary` is not deployed");
    server.apply(&super::rollout(0));
    server.sh(&format!("unpin {name}")).ok();
}

#[test]
fn each_node_is_judged_for_the_tools_that_it_uses() {
    let server = Server::start();
    server.get("/minion/minion").ok();
    server.ask("agent").ok();
    server.ask("both").ok();
    server.get("/minion/both").ok();
    put_list(&server, "salt", &["base", "salty"]);
    server.apply("groups: [{name: a, rule: name = 'agent', environment: unlisted}]");
    server.pin("agent", "anything").ok();
    put_list(&server, "puppet", &["production", "branch"]);

    for (name, environment, tool) in [
        ("minion", "branch", "Salt"),
        ("agent", "salty", "Puppet"),
        ("both", "branch", "Salt"),
        ("both", "salty", "Puppet"),
    ] {
        let words = format!("`{environment}` is not deployed for {tool}");
        server.pin(name, environment).refused(422, &words);
    }
    server.pin("expected1", "salty").ok();
    server.pin("expected2", "branch").ok();
    assert_eq!(server.warnings("expected1"), "");

    put_list(&server, "salt", &["salty"]);
    let undeployed = server.names("'warning = \"undeployed\"'");
    assert_eq!(undeployed, ["agent", "both", "minion"]);
}

#[test]
fn a_policy_is_judged_by_what_it_gives_once_a_freeze_or_a_pin_has_ended_or_begun() {
    let document = "groups: [{name: db, rule: name = 'db1', classes: [later]}]";
    for (cover, is_refused) in [
        (&["freeze db1"][..], true),
        (&["pin db1 branch --for 1h"], true),
        (
            &["pin db1 branch", "pin db1 production --from 2999-01-01"],
            true,
        ),
        (&["pin db1 branch"], false),
    ] {
        let server = fleet_with_classes();
        cover.iter().for_each(|it| drop(server.sh(it).ok()));
        server.write("policy.yaml", document);
        let applied = server.sh("policy apply policy.yaml --yes");
        match is_refused {
            true => drop(applied.fails(1, "no class `later`")),
            false => {
                applied.ok();
                server.sh("unpin db1").fails(1, "no class `later`");
            }
        }
    }
}
