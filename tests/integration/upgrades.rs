//! What a later release may leave in the database. `tests/e2e/upgrade` runs the earlier one.

use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::api::TIERS;
use crate::console::Visitor;
use crate::harness::{Database, Server, block_on, eventually, run};

fn record(server: &Server, name: &str) -> Value {
    let sql = format!("SELECT record FROM nodes WHERE name = '{name}'");
    serde_json::from_str(&server.database.sql(&sql).unwrap()[0]).unwrap()
}

/// Writes a record as another replica would.
fn rewrite(server: &Server, name: &str, change: impl FnOnce(&mut Value)) {
    let mut record = record(server, name);
    change(&mut record);
    let sql = format!(
        "WITH bump AS (
            UPDATE stripes SET revision = revision + 1 WHERE stripe = (SELECT stripe FROM nodes WHERE name = '{name}') RETURNING revision
        ) UPDATE nodes SET record = $${record}$$, revision = bump.revision FROM bump WHERE name = '{name}'"
    );
    server.database.sql(&sql).unwrap();
}

fn names(page: &Value) -> Vec<&str> {
    let items = page["items"].as_array().unwrap().iter();
    items.map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn a_replica_starts_on_the_next_releases_schema() {
    let mut server = Server::with_policy(TIERS);
    server.report("n", json!({"tier": "dev"})).ok();
    let next = "INSERT INTO _sqlx_migrations VALUES (300, 'next', now(), true, '', 0), (399, 'last', now(), true, '', 0);
        CREATE TABLE later (id int);
        ALTER TABLE nodes ADD later int; ALTER TABLE credentials ADD later int; ALTER TABLE history ADD later int;
        ALTER TABLE environment_lists ADD later int; ALTER TABLE check_ins ADD later int; ALTER TABLE policies ADD later int";
    server.database.sql(next).unwrap();
    for environment in ["before", "after"] {
        server.pin("n", environment).ok();
        let compiler = server.as_role(environment, "classifier");
        assert_eq!(
            compiler.ask("n").placement(),
            format!("{environment} by pin")
        );
        assert_eq!(
            compiler
                .report(environment, json!({"tier": "test"}))
                .placement(),
            "test by rule"
        );
        server.restart();
    }

    let after_next = "INSERT INTO _sqlx_migrations VALUES (400, 'after next', now(), true, '', 0)";
    server.database.sql(after_next).unwrap();
    let mut serve = server.command(&["serve", "--listen", "127.0.0.1:0"]);
    run(serve.env("HOLDFAST_DATABASE_URL", server.database.url()))
        .fails(1, "schema version 400, which is too new");
}

#[test]
fn unknown_fields_survive_every_kind_of_write() {
    let server = Server::with_policy(TIERS);
    server.report("n", json!({"tier": "dev"})).ok();
    server
        .assign(
            "n",
            json!({"labels": {"rack": 1}, "parameters": {"ratio": 1e21}}),
        )
        .ok();
    server.pin("n", "pinned").ok();
    let parts = [
        "",
        "/pin",
        "/assignment",
        "/assigned_by",
        "/course",
        "/contact",
        "/contact/puppet",
        "/contact/puppet/served",
        "/contact/puppet/report",
    ];
    rewrite(&server, "n", |record| {
        for part in parts {
            record.pointer_mut(part).unwrap()["later"] = json!({"in": part});
        }
    });
    let kept = || {
        let record = record(&server, "n");
        let has_it =
            |part: &&str| record.pointer(&format!("{part}/later/in")) == Some(&json!(part));
        Vec::from_iter(parts.into_iter().filter(has_it))
    };
    let import = json!({"name": "n", "facts": {"tier": "dev"}, "age": 0});
    let writes: [&dyn Fn() -> Value; 7] = [
        &|| server.ask("n").ok(),
        &|| server.report("n", json!({"tier": "dev", "uptime": 2})).ok(),
        &|| server.report("n", json!({"tier": "test"})).ok(),
        &|| {
            server
                .json(
                    "POST",
                    "/api/hosts/facts",
                    &json!({"certname": "n", "facts": {"tier": "test"}}),
                )
                .ok()
        },
        &|| server.json("POST", "/api/v1/import/facts", &import).ok(),
        &|| {
            server
                .json(
                    "PATCH",
                    "/api/v1/nodes/n/assignment",
                    &json!({"labels": {"rack": null, "row": 2}}),
                )
                .ok()
        },
        &|| {
            server
                .json(
                    "POST",
                    "/salt/events",
                    &json!({"tag": "salt/cloud/n/created", "name": "n"}),
                )
                .ok()
        },
    ];
    for write in writes {
        write();
        assert_eq!(kept(), parts);
    }
    assert_eq!(server.node("n")["assignment"]["labels"], json!({"row": 2}));
    assert_eq!(server.ask("n").ok()["parameters"]["ratio"], json!(1e21));
    assert_eq!(
        server.get("/api/v1/export").ok()["nodes"]["n"]["pin"]["environment"],
        "pinned"
    );

    // What a part holds ends with that part.
    server.pin("n", "another").ok();
    assert!(!kept().contains(&"/pin"));
    server.delete("/api/v1/nodes/n/assignment").ok();
    assert_eq!(record(&server, "n").get("assignment"), None);
    assert_eq!(kept()[0], "");
}

#[test]
fn an_unreadable_record_fails_only_its_own_node() {
    let spoilers: [fn(&mut Value); 3] = [
        |record| record["contact"]["puppet"]["served"]["source"] = json!("later"),
        |record| record["course"]["settled"] = json!("not a name"),
        |record| record["contact"] = json!("later"),
    ];
    for spoil in spoilers {
        let mut server = Server::with_policy(TIERS);
        for name in ["bad", "good"] {
            server.report(name, json!({"tier": "dev"})).ok();
            server.pin(name, "pinned").ok();
            server.ask(name).ok();
        }
        rewrite(&server, "bad", spoil);
        for new in ["first", "second"] {
            for reply in [
                server.ask("bad"),
                server.report("bad", json!({"tier": "dev"})),
                server.pin("bad", "other"),
                server.get("/api/v1/nodes/bad"),
            ] {
                reply.refused(500, "the node `bad`");
            }
            assert_eq!(server.get("/readyz").status, 200);
            assert_eq!(server.ask("good").placement(), "pinned by pin");
            assert_eq!(
                server.report(new, json!({"tier": "test"})).placement(),
                "test by rule"
            );
            server.restart();
        }

        assert_eq!(
            names(&server.get("/api/v1/nodes").ok()),
            ["bad", "first", "good", "second"]
        );
        let flagged = [("query", "warning = 'unreadable'")];
        assert_eq!(
            names(&server.query("/api/v1/nodes", &flagged).ok()),
            ["bad"]
        );
        assert_eq!(server.query("/api/v1/counts", &flagged).ok()["total"], 1);
        let plan = server
            .send("POST", "/api/v1/policy/plan", &[], "groups: []")
            .ok();
        assert!(
            plan["warnings"]
                .to_string()
                .contains("unreadable; such nodes: 1, such as `bad`")
        );
        server.apply("groups: []");
        assert_eq!(
            server.get("/api/v1/export").ok()["nodes"]["bad"]["pin"]["environment"],
            "pinned"
        );
        let lines = ["bad", "good"]
            .map(|name| json!({"name": name, "facts": {"a": 1}, "age": 0}).to_string());
        let imported = server
            .send("POST", "/api/v1/import/facts", &[], lines.join("\n"))
            .ok();
        assert!(imported["items"][0]["error"].to_string().contains("`bad`"));
        assert_eq!(imported["items"][1]["outcome"], "stored");

        server.delete("/api/v1/nodes/bad").ok();
        assert_eq!(server.ask("bad").placement(), "production by default");
    }
}

#[test]
fn later_words_in_other_tables_hide_nothing_else() {
    let mut server = Server::with_policy(TIERS);
    for name in ["bad", "good"] {
        server.report(name, json!({"tier": "dev"})).ok();
    }
    let scoped = server.as_role("scoped", "operator").token;
    let later = r#"UPDATE credentials SET scope = '{"later": ["web"]}' WHERE name = 'scoped';
        UPDATE nodes SET served_source = 'later' WHERE name = 'bad';
        UPDATE history SET placement = placement::jsonb || '{"source": "later"}' WHERE node = 'bad';
        INSERT INTO environment_lists VALUES ('salt', '{base,prod/eu}');
        INSERT INTO events (at, kind, actor, policy_version, detail) VALUES (now(), 'node.later', 'ann', 1, '{"source": "later", "reason": "why"}')"#;
    server.database.sql(later).unwrap();
    server.restart();

    // Rights that cannot be read grant nothing.
    server
        .with_token(scoped.as_deref())
        .pin("good", "test")
        .refused(401, "unknown");
    assert_eq!(server.ask("good").placement(), "development by rule");
    assert_eq!(server.events("kind=node.later")[0]["reason"], "why");
    assert_eq!(
        names(&server.get("/api/v1/nodes?at=now&limit=1").ok()),
        ["good"]
    );
    server
        .get("/api/v1/nodes/bad/history")
        .refused(500, "the node `bad`");
    assert_eq!(names(&server.get("/api/v1/environments").ok()), ["base"]);
    assert_eq!(Visitor::sign_in(&server).get("/console").status, 200);
}

#[test]
fn a_policy_version_is_read_only_in_its_own_edition() {
    let mut server = Server::with_policy(TIERS);
    server.apply("groups: []");
    server.ask("known").ok();
    let editions = || {
        server
            .database
            .sql("SELECT edition FROM policies ORDER BY version")
            .unwrap()
    };
    assert_eq!(editions(), ["1", "2", "2"]);

    server
        .database
        .sql("UPDATE policies SET edition = 3 WHERE version = 1")
        .unwrap();
    let rollback = server.json("POST", "/api/v1/policy/rollback", &json!({"version": 1}));
    rollback.refused(500, "policy version 1 is in edition 3");

    server.kill();
    server
        .database
        .sql("UPDATE policies SET edition = 3")
        .unwrap();
    server.restart();
    server
        .ask("new")
        .refused(500, "policy version 2 is in edition 3");
    server
        .ask("known")
        .refused(500, "policy version 2 is in edition 3");
}

#[test]
fn what_a_connected_replica_could_not_read_is_refused_until_it_has_gone() {
    let (server, other_database) = (Server::start(), Database::new());
    let connect = |database: &Database, name: &str| {
        let url = format!("{}&application_name={name}", database.url());
        block_on(PgConnection::connect(&url)).unwrap()
    };
    let oldest_is = |format: u8| {
        let line = format!("holdfast_oldest_format {format}\n");
        eventually(&line, || {
            server.get("/metrics").text.contains(&line).then_some(())
        });
    };
    let _unrelated = [
        connect(&other_database, "holdfast/0"),
        connect(&server.database, "holdfast-exporter"),
    ];
    oldest_is(2);
    // The first release announces no format, and reads the first edition.
    let _released = connect(&server.database, "holdfast");
    oldest_is(1);
    server.apply("groups: [] # one");

    let older = connect(&server.database, "holdfast/0");
    server
        .put_policy(TIERS)
        .refused(409, "a replica of an earlier release is still connected");
    server.pin("n", "unaffected").ok();
    block_on(older.close()).unwrap();
    oldest_is(1);
    server.apply(TIERS);
}
