//! Parts of the policy that belong to teams.

use serde_json::json;

use super::{Person, Shell, assert_says, field};
use crate::harness::Server;

const MAIN: &str = "
sensitive: ['*password*']
groups:
  - {name: all, parameters: {root_password: the-root-secret}}
  - {name: web, rule: name ~ '^web', delegate: {part: web, environments: [production, 'feature_*']}}
  - {name: db, rule: name ~ '^db', delegate: {part: db}}
";

fn company() -> Server {
    let server = Server::with_policy(MAIN);
    for name in ["web1", "db1", "mail1"] {
        server
            .report(name, json!({"wish": "secure", "password": "a-fact"}))
            .ok();
    }
    server
}

fn team<'a>(server: &'a Server, part: &str) -> Person<'a> {
    Person::new(
        server,
        &format!("{part}-ci"),
        &format!("deployer --parts {part}"),
    )
}

fn giving(class: &str) -> String {
    format!("# Ours.\ngroups: [{{name: base, classes: [{class}]}}]\n")
}

#[test]
fn a_team_works_on_its_part_with_every_command() {
    let server = company();
    let (web, other) = (team(&server, "web"), Server::on(&server.database, &[]));
    server.write("main.yaml", MAIN);
    server.write(
        "web.yaml",
        "groups: [{name: trial, environment: feature_x}]",
    );
    assert_says(
        &web.sh("policy check --part web web.yaml --main main.yaml --name web1")
            .ok(),
        &["feature_x", "web/trial"],
    );
    assert_says(
        &web.sh("policy plan --part web web.yaml").ok(),
        &["1 to move", "web/trial", "web1"],
    );
    web.sh("policy apply --part web web.yaml --yes").ok();
    let placements = ["web1", "db1"].map(|name| other.ask(name).placement());
    assert_eq!(placements, ["feature_x by rule", "production by default"]);
    let moved = server.events("node=web1&kind=node.moved").pop().unwrap();
    assert_eq!(
        (&moved["actor"], &moved["caused_by_version"]),
        (&json!("web-ci"), &json!(2))
    );

    server.write("web.yaml", giving("nginx"));
    web.sh("policy apply --part web web.yaml --yes").ok();
    server
        .send("PUT", "/api/v1/policy?part=db", &[], giving("postgres"))
        .ok();
    assert_eq!(web.sh("policy show --part web").ok(), giving("nginx"));
    assert_eq!(
        field(&web.sh_json("policy history --part web"), "version"),
        [3, 2]
    );
    assert_says(
        &web.sh("policy history").ok(),
        &[
            "Version 4, of the part db",
            "postgres",
            "Version 1, by admin",
        ],
    );
    assert_says(
        &web.sh("policy parts").ok(),
        &["db db - 4", "web web production, feature_* 3"],
    );

    web.sh("policy rollback --part web --yes").ok();
    assert_eq!(other.ask("web1").placement(), "feature_x by rule");
    assert_eq!(other.ask("db1").ok()["classes"], json!({"postgres": {}}));

    // The main document goes back alone, and its parts come back with it.
    server.apply("groups: []");
    web.sh("policy apply --part web web.yaml --yes")
        .fails(1, "delegates no part named `web`");
    server.sh("policy rollback --yes").ok();
    assert_eq!(other.ask("web1").placement(), "feature_x by rule");

    let copy = Server::start();
    copy.write("export.yaml", server.sh("export").ok());
    copy.sh("import export.yaml --yes").ok();
    assert_eq!(copy.ask("db1").ok(), server.ask("db1").ok());
    assert_eq!(copy.sh("export").ok(), server.sh("export").ok());
}

#[test]
fn a_team_can_reach_nothing_beyond_its_part() {
    let server = company();
    server.send("PUT", "/api/v1/policy?part=db", &[], "groups: [{name: a, rollout: {steps: [1, 100]}, parameters: {db_password: the-db-secret}}]").ok();
    server.sh("rollout pause db/a").ok();
    let web = server.with_token(Some(&team(&server, "web").token));
    let put = |document: &str| web.send("PUT", "/api/v1/policy?part=web", &[], document);
    web.put_policy(MAIN).refused(403, "only the parts [`web`]");
    web.send("PUT", "/api/v1/policy?part=db", &[], "groups: []")
        .refused(403, "only the parts");
    web.send("POST", "/api/v1/rollouts/db%2Fa/abort", &[], "")
        .refused(403, "only the parts");
    for (document, status, words) in [
        (
            "groups: [{name: a, environment: secure}]",
            422,
            "only the environments [`production`, `feature_*`], not `secure`",
        ),
        (
            "groups: [{name: a, groups: [{name: b, states: [{secure: x}]}]}]",
            422,
            "not `secure`",
        ),
        (
            "groups: []\nsensitive: [x]",
            422,
            "line 2: a part has only `groups`",
        ),
        (
            "default_environment: feature_x",
            422,
            "only the main policy can set `default_environment`",
        ),
        (
            "groups: [{name: a, delegate: {part: other}}]",
            422,
            "only the main policy can delegate",
        ),
        (
            "groups: [{name: a, rule: facts.password ~ '^a'}]",
            403,
            "the sensitive `facts.password`",
        ),
    ] {
        put(document).refused(status, words);
    }
    put("groups: [{name: a, environment_from: facts.wish, rollout: {steps: [100]}}]").ok();
    assert_eq!(server.ask("web1").placement(), "production by default");
    web.send("POST", "/api/v1/rollouts/web%2Fa/abort", &[], "")
        .ok();

    for path in [
        "policy",
        "policy?part=db",
        "policy/history",
        "nodes/db1/explanation",
        "events",
    ] {
        let reply = web.get(&format!("/api/v1/{path}"));
        assert!(
            reply.status == 200 && !reply.text.contains("-secret"),
            "{path}: {}",
            reply.text
        );
    }
    let guesses = ["the-root-secret", "a-wrong-secret!"].map(|guess| {
        let document = format!("groups: [{{name: b, parameters: {{root_password: {guess}}}}}]");
        web.send("POST", "/api/v1/policy/plan?part=web&list=9", &[], document)
            .ok()
    });
    assert_eq!(guesses[0], guesses[1]);
    // A new value would count as an edit of the roll-out.
    let guesses = ["the-db-secret", "a-wrong-guess"].map(|guess| {
        let document = format!("groups: [{{name: a, rollout: {{steps: [1, 100]}}, parameters: {{db_password: {guess}}}}}]");
        web.send("POST", "/api/v1/policy/plan?part=db&list=9", &[], document).ok()
    });
    assert_eq!(guesses[0], guesses[1]);
}

#[test]
fn teams_conflict_only_with_their_own_part_and_the_main_document() {
    let server = company();
    let put = |part: &str, document: &str, version: i64| {
        server.send(
            "PUT",
            &format!("/api/v1/policy{part}"),
            &[("if-match", &version.to_string())],
            document,
        )
    };
    for round in 0..5 {
        let base = 1 + 2 * round;
        std::thread::scope(|scope| {
            for part in ["web", "db"] {
                scope.spawn(move || {
                    put(
                        &format!("?part={part}"),
                        &giving(&format!("{part}{round}")),
                        base,
                    )
                    .ok()
                });
            }
        });
        for part in ["web", "db"] {
            assert_eq!(
                server.ask(&format!("{part}1")).ok()["classes"],
                json!({format!("{part}{round}"): {}})
            );
        }
    }
    put("?part=web", "groups: []", 9).refused(412, "has changed");
    put("", &format!("{MAIN}# More."), 1).ok();
    put("?part=web", "groups: []", 11).refused(412, "has changed");
}

#[test]
fn the_main_document_cannot_contradict_its_parts() {
    let server = company();
    server.write(
        "web/2.yaml",
        "groups:\n- name: a\n  environment: feature_x\n",
    );
    server.write("web/1.yaml", giving("nginx"));
    server.sh("policy apply --part web web --yes").ok();
    server
        .put_policy(&MAIN.replace(", 'feature_*'", ""))
        .refused(422, "in the part `web`: line");
    for (group, words) in [
        ("{name: web/a}", "kept for that part's groups"),
        ("{name: x, delegate: {part: web}}", "a part has one parent"),
        (
            "{name: x, delegate: {part: x}, groups: [{name: y}]}",
            "`delegate` or `groups`, not both",
        ),
    ] {
        server
            .put_policy(&format!("{MAIN}  - {group}"))
            .refused(422, words);
    }
    server
        .sh("policy apply --part db web --yes")
        .fails(1, "`web/2.yaml`: line 3: group `a`");
    server
        .sh("token create x --role operator --parts web")
        .fails(1, "only `deployer`");
}

#[test]
fn a_part_cannot_crowd_out_the_facts_that_others_read() {
    let server = company();
    let large = json!(vec![json!({"k": 1}); 9000]);
    server
        .report("db1", json!({"a": large, "b": large, "c": large}))
        .ok();
    let web = server.with_token(Some(&team(&server, "web").token));
    let put = |rule| {
        web.send(
            "PUT",
            "/api/v1/policy?part=web",
            &[],
            format!("groups: [{{name: a, rule: {rule}}}]"),
        )
    };
    put("facts.a = 1 or facts.b = 1 or facts.c = 1")
        .refused(422, "more facts of `db1` than can be loaded");
    put("facts.a = 1").ok();
}
