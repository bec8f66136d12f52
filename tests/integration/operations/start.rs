//! What is checked before the first request is answered.

use std::fs;
use std::net::TcpListener;

use super::host::Host;
use crate::harness::{Database, Server, run};

#[test]
fn a_wrong_setting_stops_the_start_before_anything_is_made() {
    let host = Host::new();
    fs::write(host.path("wrong.toml"), "[limits]\nmax_request = 5\n").unwrap();
    host.run(&["serve", "--config", "wrong.toml"])
        .fails(2, "did you mean `limits.max_requests`?");
    host.run(&["serve", "--config", "missing.toml"])
        .fails(2, "cannot read `missing.toml`");
    run(host
        .command(&["serve"])
        .env("HOLDFAST_SERVER_CONFIG", "wrong.toml"))
    .fails(2, "`wrong.toml`");
    run(host.command(&["serve"]).env("HOLDFAST_POOL_SIZE", "many"))
        .fails(2, "`HOLDFAST_POOL_SIZE` must be");
    host.run(&["serve", "--listen", "0.0.0.0:0"])
        .fails(2, "allow_plain_http");
    host.run(&["serve", "--explicit-database"])
        .fails(2, "no database is chosen");
    host.run(&["serve", "--cert-file", "a.pem"])
        .fails(2, "for commands that call the service");
    host.run(&["serve", "--ssldir", "missing"])
        .fails(1, "cannot read `missing/private_keys`");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    host.run(&[
        "serve",
        "--listen",
        &taken.local_addr().unwrap().to_string(),
    ])
    .fails(1, "cannot listen on");
    assert!(!host.data_dir().exists());
}

#[test]
fn the_usual_file_is_read_without_being_named() {
    let (host, database) = (Host::new(), Database::new());
    fs::create_dir_all(host.path("config/holdfast")).unwrap();
    fs::write(
        host.path("config/holdfast/server.toml"),
        "database_url_file = 'url'",
    )
    .unwrap();
    fs::write(host.path("config/holdfast/url"), database.url() + "\n").unwrap();
    let (_server, api) =
        host.serve_with(host.command(&["serve"]).env("HOLDFAST_SERVER_CONFIG", ""));
    api.pin("mill1", "development").ok();
    assert_eq!(database.sql("SELECT name FROM nodes").unwrap(), ["mill1"]);
    host.run(&["backup", "saved", "--data-dir", "other"])
        .fails(0, "`--data-dir` has no effect");
}

#[test]
fn a_failed_connection_does_not_show_the_password() {
    let (host, database) = (Host::new(), Database::new());
    let url = database.url().replace("holdfast@", "stranger:hunter2@");
    let said = run(host.command(&["serve"]).env("HOLDFAST_DATABASE_URL", url))
        .fails(1, "stranger")
        .stderr;
    assert!(!said.contains("hunter2"), "{said}");
}

#[test]
fn replicas_that_start_together_migrate_once_and_make_one_token() {
    let database = Database::new();
    let start = || Server::on(&database, &[("HOLDFAST_ADMIN_TOKEN", "")]);
    let replicas = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(start))
            .map(|thread| thread.join().unwrap())
    });
    let tokens: Vec<_> = replicas
        .iter()
        .flat_map(|replica| fs::read_to_string(replica.path("config/holdfast/token")))
        .collect();
    assert_eq!(tokens.len(), 1);
    for replica in &replicas {
        assert_eq!(
            replica.with_token(Some(tokens[0].trim())).event_kinds(""),
            ["token.created"]
        );
    }
}

#[test]
fn a_schema_that_is_too_new_is_refused() {
    let database = Server::start().database.clone();
    let later = "INSERT INTO _sqlx_migrations VALUES (99990101, 'later', now(), true, '', 0)";
    database.sql(later).unwrap();
    Host::new()
        .run(&["serve", "--database-url", &database.url()])
        .fails(1, "schema version 99990101, which is too new");
}
