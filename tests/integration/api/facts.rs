use serde_json::{Value, json};

use super::TIERS;
use crate::harness::{Reply, Server};

fn outcome(reply: &Reply) -> String {
    format!(
        "{}, {}",
        reply.header("holdfast-report").unwrap(),
        reply.placement()
    )
}

#[test]
fn older_duplicate_and_empty_reports_are_ignored_and_counted() {
    let server = Server::with_policy(TIERS);
    let post = |report: Value| outcome(&server.post_report("n", report));
    assert_eq!(
        post(json!({"facts": {"tier": "dev"}, "timestamp": "t1"})),
        "stored, development by rule"
    );
    assert_eq!(
        post(json!({"facts": {"tier": "test"}, "age": 300})),
        "older, development by rule"
    );
    assert_eq!(
        post(json!({"facts": {"tier": "test"}, "timestamp": "t1"})),
        "duplicate, development by rule"
    );
    for empty in [json!({}), json!({"facts": {}}), json!({"facts": null})] {
        assert_eq!(post(empty), "empty, development by rule");
    }
    assert_eq!(
        server.get("/api/v1/nodes/n/facts").ok()["facts"],
        json!({"tier": "dev"})
    );
    let metrics = server.get("/metrics").text;
    for (outcome, count) in [("stored", 1), ("older", 1), ("duplicate", 1), ("empty", 3)] {
        assert!(
            metrics.contains(&format!(
                "holdfast_reports_total{{outcome=\"{outcome}\"}} {count}\n"
            )),
            "{metrics}"
        );
    }
}

#[test]
fn the_agents_clock_orders_nothing_and_a_report_replaces_the_last() {
    let server = Server::with_policy(TIERS);
    server
        .post_report(
            "n",
            json!({"facts": {"tier": "dev", "gone": 1}, "timestamp": "2091-01-01T00:00:00Z"}),
        )
        .ok();
    let next = server.post_report(
        "n",
        json!({"facts": {"tier": "test"}, "timestamp": "2001-01-01T00:00:00Z"}),
    );
    assert_eq!(outcome(&next), "stored, test by rule");
    assert_eq!(
        server.get("/api/v1/nodes/n/facts").ok()["facts"],
        json!({"tier": "test"})
    );
}

#[test]
fn odd_facts_are_stored_and_classified() {
    let server = Server::with_policy(
        "groups: [{name: g, rule: 'facts.big = 123456789012345678901234567890 and facts.odd is not null', environment: odd}]",
    );
    let mut body = br#"{"facts": {"nul\u0000": "a\u0000b", "lone": "\ud800", "big": 123456789012345678901234567890, "vast": 1e999999,
        "odd": {"$serde_json::private::Number": "x"}, "latin": "caf"#.to_vec();
    body.extend(b"\xe9\"}}");
    assert_eq!(
        server
            .send("POST", "/node/n?format=json", &[], body)
            .placement(),
        "odd by rule"
    );
    let facts = &server.get("/api/v1/nodes/n/facts").ok()["facts"];
    assert_eq!(
        (&facts["nul\u{fffd}"], &facts["lone"], &facts["latin"]),
        (
            &json!("a\u{fffd}b"),
            &json!("\u{fffd}"),
            &json!("caf\u{fffd}")
        )
    );
    assert_eq!(facts["big"].to_string(), "123456789012345678901234567890");
    assert_eq!(
        server.query("/api/v1/counts", &[("by", "facts.odd")]).ok()["total"],
        1
    );
}

#[test]
fn rules_find_in_the_cache_exactly_what_the_report_held() {
    let facts = json!({"list": ["a", {"k": 1}], "map": {"0": "zero", "-1": "minus"}, "odd,\"{key}\\": {"": true}, "n": 1e3, "NULL": 1});
    let rules = [
        ("facts.list[1].k = 1", true),
        ("facts.list.0 is not null", false),
        ("facts.list.-1 is not null", false),
        (
            "facts.map.0 = 'zero' and facts.map.-1 = 'minus' and facts.map is not null",
            true,
        ),
        ("facts.map[0] is not null", false),
        (r#"facts.'odd,"{key}\'."" = true"#, true),
        ("facts.n = 1000 and facts.NULL = 1", true),
        (r#"facts."\u0000" is not null"#, false),
    ];
    let server = Server::start();
    // So many paths that whole reports are fetched instead of pieces.
    let crowd = (0..300)
        .map(|number| format!("facts.f{number} = 1"))
        .collect::<Vec<_>>()
        .join(" or ");
    for ((rule, matches), extra) in rules
        .iter()
        .flat_map(|case| [(case, "name = 'x'"), (case, &crowd)])
    {
        server.apply(&json!({"groups": [{"name": "g", "rule": rule, "classes": ["hit"]}, {"name": "extra", "rule": extra}]}).to_string());
        let reported = server.report("n", facts.clone()).ok();
        assert_eq!(reported["classes"].get("hit").is_some(), *matches, "{rule}");
        assert_eq!(
            server.get("/api/v1/nodes/n/explanation").ok()["answer"],
            reported,
            "{rule}"
        );
    }
}

#[test]
fn missing_trusted_data_is_flagged_only_where_it_could_matter() {
    let server = Server::with_policy(
        "groups: [{name: web, rule: name ~ '^web' and trusted.certname = 'x'}]",
    );
    for (name, warnings) in [("web1", 1), ("db1", 0)] {
        server.report(name, json!({"a": 1})).ok();
        assert_eq!(
            server.node(name)["warnings"].as_array().unwrap().len(),
            warnings
        );
    }
}

#[test]
fn trusted_comes_only_from_its_own_field_and_is_kept() {
    let server = Server::with_policy(
        "groups: [{name: web, rule: trusted.extensions.pp_role = 'web', environment: web}]",
    );
    let trusted = json!({"extensions": {"pp_role": "web"}});
    assert_eq!(
        server
            .report("liar", json!({"trusted": trusted}))
            .placement(),
        "production by default"
    );
    assert_eq!(server.node("liar")["warnings"][0]["kind"], "no_trusted");
    assert_eq!(
        server
            .post_report("n", json!({"trusted": trusted}))
            .placement(),
        "web by rule"
    );
    assert_eq!(
        server.report("n", json!({"kernel": "Linux"})).placement(),
        "web by rule"
    );
    let plan = server
        .send(
            "POST",
            "/api/v1/policy/plan",
            &[],
            "groups: [{name: a, rule: trusted.certname = 'x'}]",
        )
        .ok();
    assert!(plan["warnings"][0].as_str().unwrap().contains("`liar`"));
}

#[test]
fn reports_from_before_do_not_bring_a_forgotten_node_back() {
    let server = Server::with_policy(TIERS);
    server.report("n", json!({"tier": "dev"})).ok();
    server.pin("n", "test").ok();
    server.delete("/api/v1/nodes/n?reason=scrapped").ok();
    let late = server.post_report("n", json!({"facts": {"tier": "dev"}, "age": 600}));
    assert_eq!(outcome(&late), "forgotten, - by provisional");
    server
        .get("/api/v1/nodes/n")
        .refused(404, "no node is named `n`");
    assert_eq!(
        server.database.sql("SELECT count(*) FROM facts").unwrap(),
        ["0"]
    );
    assert_eq!(
        server.event_kinds("node=n"),
        ["node.moved", "pin.set", "node.forgotten"]
    );
    server.assign("n", json!({"labels": {"rack": 1}})).ok();
    assert_eq!(server.node("n")["status"], "expected");
    assert_eq!(
        server.report("n", json!({"tier": "other"})).placement(),
        "production by default"
    );
}

#[test]
fn a_report_of_megabytes_is_accepted_beside_other_nodes_answers() {
    let server = Server::with_policy(TIERS);
    let mut facts: Value = (0..12_000)
        .map(|number| (format!("package{number}"), json!("v".repeat(250))))
        .collect();
    facts["tier"] = json!("dev");
    std::thread::scope(|scope| {
        let large = scope.spawn(|| server.report("large", facts).placement());
        assert_eq!(
            server.report("small", json!({"tier": "test"})).placement(),
            "test by rule"
        );
        assert_eq!(large.join().unwrap(), "development by rule");
    });
}

#[test]
fn a_report_that_is_slow_to_upload_does_not_look_newer() {
    let server = Server::with_policy(TIERS);
    let body = json!({"facts": {"tier": "test"}}).to_string();
    let reply = server.post_slowly("/node/n", &body, || {
        server.report("n", json!({"tier": "dev"})).ok();
    });
    assert!(reply.contains("holdfast-report: older"), "{reply}");
    assert_eq!(server.ask("n").placement(), "development by rule");
}

#[test]
fn an_ignored_report_replaces_no_trusted_data() {
    let server =
        Server::with_policy("groups: [{name: g, rule: trusted.role = 'new', environment: new}]");
    server
        .post_report(
            "n",
            json!({"facts": {"a": 1}, "trusted": {"role": "new"}, "timestamp": "t"}),
        )
        .ok();
    for mut ignored in [
        json!({"age": 86400}),
        json!({"facts": {"a": 1}, "timestamp": "t"}),
    ] {
        ignored["trusted"] = json!({"role": "old"});
        assert_eq!(server.post_report("n", ignored).placement(), "new by rule");
    }
}

#[test]
fn exponents_cannot_swell_a_report_without_bound() {
    let server = Server::start();
    let body = format!("{{\"facts\": {{\"a\": [{}1]}}}}", "1e300,".repeat(100_000));
    assert_eq!(server.send("POST", "/node/n", &[], body).status, 200);
    assert!(server.get("/api/v1/nodes/n/facts").text.len() < 6 << 20);
}

#[test]
fn reports_of_several_megabytes_are_stored_whole_by_a_check_in_and_by_an_import() {
    let server = Server::with_policy(TIERS);
    // Parts of these end inside a character, and each report is shorter than the one before.
    let facts =
        |mebibytes: usize, tier: &str| json!({"a": "€😀'".repeat(mebibytes << 17), "tier": tier});
    let cached =
        |name: &str| server.get(&format!("/api/v1/nodes/{name}/facts")).ok()["facts"].take();
    for (mebibytes, tier, placement) in [
        (3, "dev", "development by rule"),
        (1, "none", "production by default"),
    ] {
        let report = json!({"facts": facts(mebibytes, tier), "run": tier});
        assert_eq!(server.post_report("n", report).placement(), placement);
        assert!(cached("n") == facts(mebibytes, tier));
    }
    let imported = [("a", 0), ("b", 0), ("c", 2), ("d", 1), ("e", 0)];
    let lines = imported.map(|(name, size)| {
        json!({"name": name, "age": 0, "facts": facts(size, name)}).to_string()
    });
    server
        .send("POST", "/api/v1/import/facts", &[], lines.join("\n"))
        .ok();
    for (name, size) in imported {
        assert!(cached(name) == facts(size, name), "{name}");
    }
}
