use serde_json::json;

use super::{Visitor, assert_page, encode};
use crate::harness::{Reply, Server};

const SECRET: &str = "hunter2";
const MARKUP: &str = r#""'><img src=x></textarea><script>"#;

/// Every page about a fleet in which `text` is wherever a machine or a person can put it, under the name `key`.
fn tour(
    key: &str,
    text: &str,
    remark: &str,
) -> (Server, impl Fn(&Visitor) -> Vec<(String, Reply)> + use<>) {
    let server = Server::start();
    let value = |suffix: &str| format!("{text}{suffix}");
    let policy = |suffix: &str| {
        let rule = format!("facts.{key} = {}", json!(value("a")));
        let group = json!({"name": format!("group {remark}"), "description": remark, "rule": rule, "environment": "test",
            "rollout": {"steps": [100]}, "parameters": {key: value(suffix)}, "classes": {"ntp": {key: value(suffix)}}});
        format!(
            "{:#}",
            json!({"sensitive": ["*password*"], "groups": [group]})
        )
    };
    server.apply(&policy("1"));
    for (here, suffix) in [("production", "a"), ("test", "b"), ("production", "a")] {
        let facts = json!({key: value(suffix), "nested": {key: [text]}, remark: remark});
        server
            .post_report(
                "web1",
                json!({"facts": facts, "trusted": {key: text}, "collected_in": here, "run": "1"}),
            )
            .ok();
    }
    assert_eq!(server.node("web1")["source"], "hold");
    server
        .json("POST", "/minion/web2", &json!({"grains": {key: text}}))
        .ok();
    server.report("web2", json!({key: value("a")})).ok();
    server
        .assign(
            "web2",
            json!({"labels": {key: text}, "parameters": {key: value("own")}, "reason": remark}),
        )
        .ok();
    let pin = json!({"environment": "canary", "reason": remark, "expires_in": 600});
    server
        .as_role(&format!("owner {remark}"), "operator")
        .json("PUT", "/api/v1/nodes/web2/pin", &pin)
        .ok();
    server.apply(&policy("2"));
    server.ask("web2").ok();

    let typed = |field| encode(&[(field, remark)]);
    let mut paths = Vec::from(
        [
            "",
            "/nodes",
            "/nodes.csv",
            "/nodes/web1",
            "/nodes/web2",
            "/nodes/web2?tool=salt",
            "/nodes/web1/facts",
            "/nodes/web2/facts",
            "/nodes/web1/facts?filter=hunter",
            "/nodes/web2/assignment",
            "/environments",
            "/rollouts",
            "/policy",
            "/policy/edit",
            "/policy/history",
            "/audit",
            "/audit.csv",
        ]
        .map(str::to_owned),
    );
    paths.extend([
        format!(
            "/rollout?{}",
            encode(&[("group", &format!("group {remark}"))])
        ),
        format!("/nodes/web1/facts?path=facts.{key}"),
        format!("/audit?{}&{}", typed("actor"), typed("kind")),
        format!("/nodes/web1/facts?{}", typed("filter")),
    ]);
    let visit = move |visitor: &Visitor| {
        let mut pages: Vec<_> = paths
            .iter()
            .map(|path| (path.clone(), visitor.open(&format!("/console{path}"))))
            .collect();
        pages.push((
            "rollback".to_owned(),
            visitor.post("/console/policy/plan", &[("version", "1")]),
        ));
        pages.push((
            "plan".to_owned(),
            visitor.post("/console/policy/plan", &[("document", "groups: []")]),
        ));
        for (path, page) in &pages {
            assert_eq!(page.status, 200, "{path}: {}", page.text);
        }
        pages
    };
    (server, visit)
}

#[test]
fn no_page_shows_a_secret_to_anyone_but_an_admin() {
    let (server, visit) = tour("db_password", SECRET, "plain");
    let revealing = |visitor: &Visitor| -> Vec<String> {
        let pages = visit(visitor).into_iter();
        pages
            .filter(|(_, page)| page.text.contains(SECRET))
            .map(|(path, _)| path)
            .collect()
    };
    let to_admin = revealing(&Visitor::sign_in(&server));
    for path in [
        "/nodes/web1",
        "/nodes/web2",
        "/nodes/web1/facts",
        "/nodes/web2/assignment",
        "/policy",
        "/policy/edit",
        "/policy/history",
        "/audit",
        "/audit.csv",
        "rollback",
    ] {
        assert!(
            to_admin.iter().any(|shown| shown == path),
            "{path} has no secret to hide"
        );
    }
    for role in ["viewer", "operator", "deployer"] {
        let visitor = Visitor::sign_in(&server.as_role(role, role));
        assert_eq!(revealing(&visitor), [""; 0], "{role}");
        for path in ["nodes", "nodes.csv"] {
            let probe = visitor.get(&format!(
                "/console/{path}?{}",
                encode(&[("query", "facts.db_password ~ '^h'")])
            ));
            assert_page(&probe, 403, &["only an admin may search by it"]);
        }
    }
}

#[test]
fn every_page_is_confined_and_keeps_markup_as_text() {
    let (server, visit) = tour("motd", MARKUP, MARKUP);
    let visitor = Visitor::sign_in(&server);
    let mut pages = visit(&visitor);
    for (path, field) in [
        ("nodes", "query"),
        ("audit", "node"),
        ("policy", "cursor"),
        ("nothing", "x"),
        ("admin/tokens", "name"),
        ("admin/grants", "name"),
        ("admin/webhooks", "url"),
    ] {
        pages.push((
            path.to_owned(),
            visitor.get(&format!("/console/{path}?{}", encode(&[(field, MARKUP)]))),
        ));
    }
    let next = encode(&[("next", "/console/\"><script>")]);
    pages.push((
        "sign-in".to_owned(),
        visitor.api.get(&format!("/console/sign-in?{next}")),
    ));
    let fields = ["document", "based_on", "reason", "query"].map(|name| (name, MARKUP));
    for (path, environment) in [
        ("policy/plan", ""),
        ("change", "test"),
        ("change", MARKUP),
        ("nodes/web2/assignment", ""),
    ] {
        let fields = [
            &fields[..],
            &[("name", "web1"), ("environment", environment)],
        ]
        .concat();
        pages.push((
            path.to_owned(),
            visitor.post(&format!("/console/{path}"), &fields),
        ));
    }
    for (path, page) in pages {
        let policy = page.header("content-security-policy").unwrap();
        assert!(
            policy.starts_with("default-src 'none'")
                && !policy.contains("unsafe")
                && !policy.contains("script"),
            "{path}"
        );
        let caching = page.header("cache-control").unwrap();
        assert!(
            ["no-store", "private, no-cache"].contains(&caching),
            "{path}"
        );
        for banned in ["<script", "<img src=x", "<style", " style=", "src=\"http"] {
            assert!(
                path.ends_with(".csv") || !page.text.contains(banned),
                "{path} has {banned}"
            );
        }
    }
}

#[test]
fn a_new_server_shows_the_way_on() {
    let server = Server::start();
    let visitor = Visitor::sign_in(&server);
    for (path, phrase) in [
        ("", "No node has checked in yet"),
        ("/environments", "No environment is known yet"),
        ("/rollouts", "The policy has no roll-out"),
        ("/policy/edit", "An example"),
    ] {
        assert_page(&visitor.open(&format!("/console{path}")), 200, &[phrase]);
    }
    let editor = visitor.open("/console/policy/edit").text;
    let example = editor.split(r#"tabindex="0">"#).last().unwrap();
    let example = example.split_once("</pre>").unwrap().0;
    server.apply(
        &example
            .replace("&#39;", "'")
            .replace("&#34;", "\"")
            .replace("&#62;", ">"),
    );
}

#[test]
fn the_overview_and_the_node_list_work_without_the_facts_of_a_large_fleet() {
    let server = Server::with_policy("groups: [{name: all, classes: [ntp]}]");
    server.report("first", json!({"kernel": "Linux"})).ok();
    let clone = "INSERT INTO nodes (name, record, served_environment, served_source)
        SELECT 'n' || number, record, served_environment, served_source FROM nodes, generate_series(1, 2500) number;
        ALTER TABLE facts RENAME TO out_of_reach";
    server.database.sql(clone).unwrap();
    let visitor = Visitor::sign_in(&server);
    assert_page(
        &visitor.get("/console"),
        200,
        &["Nodes 2,501", "production 2,501"],
    );
    assert_page(
        &visitor.get("/console/nodes"),
        200,
        &["50 shown Count all", "Next page"],
    );
    assert_page(
        &visitor.get("/console/nodes?count=1"),
        200,
        &["2,501 nodes"],
    );
    assert_page(&visitor.get("/console/policy"), 200, &["Count the matches"]);
    assert_page(
        &visitor.get("/console/policy?count=1"),
        200,
        &["Gives ntp 2,501"],
    );
    assert_eq!(visitor.get("/console/nodes.csv").text.lines().count(), 2502);
}

#[test]
fn a_download_starts_no_formula_and_follows_the_filter() {
    let server = Server::start();
    for name in ["web1", "web2"] {
        server
            .json(
                "PUT",
                &format!("/api/v1/nodes/{name}/pin"),
                &json!({"environment": "test", "reason": "=1+1"}),
            )
            .ok();
    }
    let download = Visitor::sign_in(&server).get("/console/audit.csv?node=web1");
    assert!(download.text.contains(",'=1+1,"), "{}", download.text);
    assert_eq!(
        download.text.strip_prefix('\u{feff}').unwrap(),
        server
            .cli(&["events", "--node", "web1", "--format", "csv"])
            .ok()
    );
}

#[test]
fn a_bad_address_gets_a_page_that_names_the_fault() {
    let server = Server::start();
    let visitor = Visitor::sign_in(&server);
    for (path, status, phrase) in [
        ("nodes/unheard", 404, "no record of this node"),
        ("nodes/unheard/facts", 404, "No node is named unheard"),
        ("nodes/a%20b", 400, "a b"),
        ("nodes/%ff", 400, "UTF-8"),
        ("audit?since=soon", 400, "soon is not a time"),
        ("audit?cursor=x", 400, "not a cursor"),
        ("policy?cursor=-1", 400, "must be a number"),
        ("elsewhere", 404, "There is no page"),
    ] {
        assert_page(
            &visitor.get(&format!("/console/{path}")),
            status,
            &[phrase, "Sign out"],
        );
    }
}
