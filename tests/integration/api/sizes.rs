//! Large values harm no other node, and no reply or table grows with their copies. `tests/e2e/memory` measures the memory.

use serde_json::{Value, json};

use crate::harness::{Api, Reply, Server, eventually};

/// Text that does not compress.
fn noise(seed: u64, bytes: usize) -> String {
    let word = |n: u64| {
        format!(
            "{:016x}",
            (n + (seed << 32))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(29)
                .wrapping_mul(n | 1)
        )
    };
    (0..bytes as u64 / 16).map(word).collect()
}

/// Every item of a list, and the number of its pages.
fn all_pages(api: &Api, path: &str) -> (Vec<Value>, usize) {
    let (mut items, mut pages, mut cursor) = (Vec::new(), 0, String::new());
    loop {
        let page = api.get(&format!("{path}{cursor}")).ok();
        items.extend_from_slice(page["items"].as_array().unwrap());
        pages += 1;
        match page["next"].as_str() {
            Some(next) => cursor = format!("&cursor={next}"),
            None => return (items, pages),
        }
    }
}

#[test]
fn a_node_with_an_oversized_fact_is_flagged_and_stays_where_it_was() {
    let server = Server::with_policy(
        "groups: [{name: dev, rule: facts.tier = 'dev', environment: development}]",
    );
    for name in ["big", "small"] {
        server.report(name, json!({"tier": "dev"})).ok();
    }
    // Too long for Postgres to send, and too heavy once parsed.
    for huge in [
        json!("x".repeat(3 << 20)),
        json!(vec![json!({"a": 0}); 30_000]),
    ] {
        // On a busy machine, so large a report can run out of time before it is stored.
        eventually("the warning", || {
            let answer = server.report("big", json!({"tier": huge}));
            assert_eq!(answer.placement(), "development by rule stale");
            let flagged = server.query("/api/v1/nodes", &[("query", "warning = 'oversized'")]);
            (flagged.ok()["items"].as_array().unwrap().len() == 1).then_some(())
        });
        assert_eq!(server.ask("big").placement(), "development by rule stale");
        assert_eq!(server.ask("small").placement(), "development by rule");
        assert!(server.cli(&["why", "big"]).ok().contains("facts.tier"));
        assert!(server.cli(&["nodes"]).ok().contains("oversized"));

        let answer = server.report("big", json!({"tier": "dev"}));
        assert_eq!(answer.placement(), "development by rule");
        assert_eq!(server.node("big")["warnings"], json!([]));
    }
}

#[test]
fn a_page_of_large_values_ends_early_and_its_cursor_leads_to_the_rest() {
    let server = Server::start();
    let packages = json!(vec![json!({"a": 0}); 5_000]);
    for node in 0..8 {
        server
            .report(&format!("n{node}"), json!({"packages": packages}))
            .ok();
    }
    let (nodes, pages) = all_pages(&server, "/api/v1/nodes?columns=facts.packages&limit=10000");
    assert!(pages > 1);
    let names = Vec::from_iter(nodes.iter().map(|it| it["name"].as_str().unwrap()));
    assert_eq!(names, Vec::from_iter((0..8).map(|node| format!("n{node}"))));
    assert!(
        nodes
            .iter()
            .all(|it| it["values"]["facts.packages"] == packages)
    );
}

#[test]
fn what_answers_share_is_stored_once_and_left_out_of_events() {
    let mut server = Server::start();
    let names = Vec::from_iter((0..12).map(|node| format!("n{node}")));
    for (node, name) in names.iter().enumerate() {
        server
            .assign(name, json!({"parameters": {"a": node, "z": node}}))
            .ok();
    }
    for version in [1, 2] {
        let group = json!({"name": "all", "parameters": {"motd": noise(version, 1 << 18)}});
        server.apply(&json!({"groups": [group]}).to_string());
        for name in &names {
            let is_fresh = |reply: Reply| reply.placement() == "production by default";
            eventually("a fresh answer", || {
                is_fresh(server.ask(name)).then_some(())
            });
        }
    }
    // An attempt that ran out of time leaves dead rows.
    server.database.sql("VACUUM FULL").unwrap();
    let stored = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables";
    let bytes: u64 = server.database.sql(stored).unwrap()[0].parse().unwrap();
    assert!(bytes < 3 << 20, "{bytes}");
    assert!(server.get("/api/v1/events?kind=node").text.len() < 100_000);

    let motd = |answer: &Value| answer["parameters"]["motd"].as_str().unwrap().to_owned();
    let history = server.get("/api/v1/nodes/n3/history?at=now").ok();
    assert!(motd(&history["items"][0]["answer"]) == noise(2, 1 << 18));
    server.delete("/api/v1/events?before=now").ok();
    server.restart();
    assert!(motd(&server.get("/node/n3/last?format=json").ok()) == noise(2, 1 << 18));
}

#[test]
fn documents_that_swell_are_refused_by_their_limit() {
    let server = Server::start();
    let viewer = server.as_role("viewer", "viewer");
    let plan = |text: &str| viewer.send("POST", "/api/v1/policy/plan", &[], text);
    let with_rule = |rule: String| json!({"groups": [{"name": "a", "rule": rule}]}).to_string();
    plan(&with_rule(format!("name ~ '{}'", "\\w".repeat(500_000)))).refused(422, "128 KiB");
    plan(&with_rule(format!("name ~ '{}'", "\\w".repeat(50_000)))).refused(422, "2,000");

    let mut aliases =
        "groups:\n- name: a\n  parameters:\n    p0: &p0 [{a: 0}, {a: 0}]\n".to_owned();
    for level in 1..8 {
        aliases += &format!(
            "    p{level}: &p{level} [{}]\n",
            vec![format!("*p{}", level - 1); 9].join(",")
        );
    }
    plan(&aliases).refused(422, "MiB");
    let maps =
        json!({"groups": [{"name": "a", "parameters": {"p": vec![json!({"a": 0}); 150_000]}}]});
    plan(&maps.to_string()).refused(422, "MiB");

    let trusted = format!(
        r#"{{"trusted": {{"a": [{}0]}}}}"#,
        r#"{"a":0},"#.repeat(100_000)
    );
    server
        .send("POST", "/node/n", &[], trusted)
        .refused(413, "64 KiB");
    server.get("/api/v1/nodes/n").refused(404, "n");
}
