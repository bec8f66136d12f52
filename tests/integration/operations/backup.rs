use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::host::{Host, stop};
use crate::harness::{Api, Database, Server};

const POLICY: &str = "groups:
  - {name: web, rule: facts.tier = 'web', environment: canary, parameters: {big: 1.0e+21, text: é}}";

fn fill(api: &Api) {
    api.apply(POLICY);
    api.report("web1", json!({"tier": "web"})).ok();
    api.pin("mill1", "development").ok();
    api.ask("mill1").ok();
}

fn everything(api: &Api) -> Vec<String> {
    let paths = [
        "/node/web1",
        "/node/mill1",
        "/api/v1/policy",
        "/api/v1/events",
    ];
    paths
        .map(|path| api.get(path))
        .into_iter()
        .inspect(|reply| assert_eq!(reply.status, 200))
        .map(|reply| reply.text)
        .collect()
}

#[test]
fn a_running_private_database_is_restored_with_its_tokens_and_events() {
    let host = Host::new();
    let (server, api) = host.serve();
    fill(&api);
    let before = everything(&api);
    host.run(&["backup", "saved"]).ok();
    assert_eq!(
        host.path("saved").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    api.pin("mill1", "after_the_backup").ok();
    host.run(&["restore", "saved"])
        .fails(1, "in use by another holdfast process");
    stop(server);
    host.run(&["restore", "saved"])
        .fails(1, "the database is not empty");

    host.run(&["restore", "saved", "--data-dir", "new"]).ok();
    let (_server, api) = host.serve_with(&mut host.command(&["serve", "--data-dir", "new"]));
    assert_eq!(everything(&api), before);
    api.pin("mill2", "test").ok();
    let reply = api.report("web1", json!({"tier": "web"}));
    assert_eq!(reply.header("holdfast-report"), Some("stored"));
}

#[test]
fn an_external_database_is_restored_wholly_or_not_at_all() {
    let (host, server, new) = (Host::new(), Server::start(), Database::new());
    fill(&server);
    // Bulk that does not compress, so that the cut below falls among the rows.
    let noise: Vec<u64> = (0..20_000_u64)
        .map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15))
        .collect();
    server.report("bulk", json!({"noise": noise})).ok();
    let (from, to) = (server.database.url(), new.url());
    host.run(&["backup", "saved", "--database-url", &from]).ok();
    let saved = fs::read(host.path("saved")).unwrap();

    fs::write(host.path("cut"), &saved[..saved.len() / 2]).unwrap();
    host.run(&["restore", "cut", "--database-url", &to])
        .fails(1, "nothing was changed");
    host.run(&["backup", "saved", "--database-url", &to])
        .fails(1, "holds nothing of holdfast's");
    assert_eq!(fs::read(host.path("saved")).unwrap(), saved);

    host.run(&["restore", "saved", "--database-url", &to]).ok();
    let objects = "SELECT pg_describe_object(classid, objid, 0) FROM pg_depend WHERE objid >= 16384
        AND pg_describe_object(classid, objid, 0) !~ 'pg_toast|RI_Constraint' GROUP BY 1 ORDER BY 1";
    assert_eq!(
        new.sql(objects).unwrap(),
        server.database.sql(objects).unwrap()
    );
    assert_eq!(everything(&Server::on(&new, &[])), everything(&server));
    assert!(
        new.sql("DELETE FROM events")
            .unwrap_err()
            .contains("append-only")
    );
}

#[test]
fn another_kind_of_file_is_neither_replaced_nor_restored() {
    let host = Host::new();
    fs::write(host.path("policy.yaml"), POLICY).unwrap();
    host.run(&["backup", "policy.yaml"])
        .fails(1, "exists and is not a backup");
    host.run(&["restore", "policy.yaml"])
        .fails(1, "is not a file from `holdfast backup`");
    assert_eq!(
        fs::read_to_string(host.path("policy.yaml")).unwrap(),
        POLICY
    );
    assert!(!host.data_dir().exists());
}

/// A new database, and its URL as its owner, who is no superuser. `setup` runs as the superuser.
fn owned(setup: &str) -> (Database, String) {
    let database = Database::new();
    let role = database.give_to_plain_role();
    database.sql(&setup.replace("ROLE", &role)).unwrap();
    let url = database.url().replace("holdfast@", &format!("{role}@"));
    (database, url)
}

fn serve((database, url): &(Database, String)) -> Server {
    Server::on(database, &[("HOLDFAST_DATABASE_URL", url)])
}

#[test]
fn a_restore_is_found_whatever_schemas_the_roles_have() {
    let (plain, own_schema) = ("SELECT 1", "CREATE SCHEMA AUTHORIZATION ROLE");
    for (from, to) in [
        (plain, own_schema),
        (own_schema, plain),
        (own_schema, own_schema),
    ] {
        let (host, from, to) = (Host::new(), owned(from), owned(to));
        let server = serve(&from);
        fill(&server);
        host.run(&["backup", "saved", "--database-url", &from.1])
            .ok();
        host.run(&["restore", "saved", "--database-url", &to.1])
            .ok();
        host.run(&["restore", "saved", "--database-url", &to.1])
            .fails(1, "not empty");
        assert_eq!(everything(&serve(&to)), everything(&server));
        let copies =
            to.0.sql("SELECT count(*) FROM pg_class WHERE relname = 'nodes'");
        assert_eq!(copies.unwrap(), ["1"]);
    }
}

#[test]
fn a_server_never_starts_afresh_beside_its_data() {
    let site = owned("CREATE SCHEMA elsewhere AUTHORIZATION ROLE");
    fill(&serve(&site));
    let url = format!("{}&options=-csearch_path%3Delsewhere", site.1);
    let refusal = Host::new().run(&["serve", "--database-url", &url]);
    refusal.fails(1, "holdfast's data is in the schema `public`");
}

#[test]
fn a_backup_holds_nothing_of_other_programs() {
    let foreign =
        "CREATE EXTENSION pg_stat_statements; CREATE SCHEMA other; CREATE TABLE other.t (a int);
        CREATE TABLE \"Private.*\" AS SELECT 1; CREATE FUNCTION helper() RETURNS int RETURN 1;
        CREATE VIEW mine AS SELECT 1; ALTER VIEW mine OWNER TO ROLE";
    let (host, from, to) = (
        Host::new(),
        owned(foreign),
        owned("CREATE EXTENSION pg_trgm"),
    );
    let server = serve(&from);
    fill(&server);
    host.run(&["backup", "saved", "--database-url", &from.1])
        .ok();
    host.run(&["restore", "saved", "--database-url", &to.1])
        .ok();
    assert_eq!(everything(&serve(&to)), everything(&server));
    let foreign = "SELECT relname::text FROM pg_class WHERE relname IN ('pg_stat_statements', 't', 'Private.*', 'mine')
        UNION SELECT proname::text FROM pg_proc WHERE proname = 'helper'";
    assert_eq!(to.0.sql(foreign).unwrap(), [""; 0]);
}
