use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use holdfast::embedded::Postgres;
use rustix::process::{Signal, geteuid};
use sqlx::Connection;

use super::host::{Host, signal_postgres, stop};
use crate::harness::{block_on, eventually, run};

#[test]
fn the_first_start_saves_a_token_that_commands_find_and_no_log_shows() {
    let host = Host::new();
    let token_file = host.path("config/holdfast/token");
    fs::create_dir_all(token_file.parent().unwrap()).unwrap();
    fs::write(&token_file, "for-another-server").unwrap();

    let (server, api) = host.serve();
    let token = api.token.clone().unwrap();
    assert!(
        host.run(&["whoami", "--url", &api.url])
            .ok()
            .contains("admin")
    );
    assert_eq!(
        token_file.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(
        fs::read_to_string(token_file.with_extension("old.1")).unwrap(),
        "for-another-server"
    );
    host.run(&["serve"])
        .fails(1, "in use by another holdfast process");
    stop(server);
    assert!(!host.log().contains(&token));
    assert!(
        !host
            .data_dir()
            .join("postgres/data/postmaster.pid")
            .exists()
    );

    assert_eq!(host.serve().1.token, Some(token));
}

#[test]
fn nothing_is_lost_when_either_process_is_killed() {
    let host = Host::new();
    let (mut server, api) = host.serve();
    api.pin("mill1", "development").ok();
    server.kill();

    let (mut server, api) = host.serve();
    assert_eq!(api.ask("mill1").placement(), "development by pin");
    api.pin("mill2", "test").ok();
    signal_postgres(&host.data_dir(), Signal::KILL);
    eventually("a restart", || {
        host.log().contains("restarting it").then_some(())
    });
    eventually("a write", || {
        (api.pin("mill3", "test").status < 300).then_some(())
    });
    assert_eq!(api.ask("mill2").placement(), "test by pin");

    // As after a power cut, when some other process has taken the id that Postgres recorded.
    let record = host.data_dir().join("postgres/data/postmaster.pid");
    let text = fs::read_to_string(&record).unwrap();
    server.kill();
    eventually("Postgres to follow its parent", || {
        (!record.exists()).then_some(())
    });
    fs::write(
        &record,
        format!(
            "{}\n{}",
            std::process::id(),
            text.split_once('\n').unwrap().1
        ),
    )
    .unwrap();
    assert_eq!(host.serve().1.ask("mill3").placement(), "test by pin");
}

#[test]
fn an_awkward_folder_and_postgres_variables_do_no_harm() {
    let host = Host::new();
    let dir = host.path(&format!("closed/{}/a b,\"é'$c", "long".repeat(50)));
    // What an interrupted first start leaves behind.
    fs::create_dir_all(dir.join("postgres/data.new/base")).unwrap();
    fs::set_permissions(host.path("closed"), fs::Permissions::from_mode(0o700)).unwrap();
    let mut command = host.command(&["serve", "--data-dir", dir.to_str().unwrap()]);
    command.envs([
        ("PGHOST", "/nowhere"),
        ("PGPORT", "1"),
        ("PGUSER", "other"),
        ("PGDATABASE", "other"),
        ("PGDATA", "/nowhere"),
        ("PGSSLMODE", "require"),
        ("PGOPTIONS", "-c search_path=other"),
        ("LC_ALL", "xx_XX.missing"),
    ]);
    let (_server, api) = host.serve_with(&mut command);
    api.pin("mill1", "development").ok();

    let postgres = Postgres::attach(&dir, None).unwrap();
    let settings: (String, String) = block_on(async {
        let mut connection = sqlx::PgConnection::connect_with(&postgres.options())
            .await
            .unwrap();
        let sql = "SELECT current_setting('fsync'), current_setting('listen_addresses')";
        sqlx::query_as(sql)
            .fetch_one(&mut connection)
            .await
            .unwrap()
    });
    assert_eq!(settings, ("on".into(), String::new()));
}

#[test]
fn an_ordinary_user_needs_only_a_home() {
    const NOBODY: u32 = 65534;
    let host = Host::new();
    // The checkout may be closed to that user.
    run(Command::new("cp")
        .arg(env!("CARGO_BIN_EXE_holdfast"))
        .arg(host.path("")))
    .ok();
    let mut command = Command::new(host.path("holdfast"));
    command
        .args(["serve", "--listen", "127.0.0.1:0"])
        .env_clear()
        .env("HOME", host.path(""));
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    if geteuid().is_root() {
        chown(host.path(""), Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    let (server, api) = host.serve_with(&mut command);
    let token = fs::read_to_string(host.path(".config/holdfast/token")).unwrap();
    api.with_token(Some(token.trim()))
        .pin("mill1", "development")
        .ok();
    stop(server);

    // A backup by root must leave nothing behind that the user cannot open.
    host.run(&["backup", "saved", "--data-dir", ".local/share/holdfast"])
        .ok();
    let (_server, api) = host.serve_with(&mut command);
    assert_eq!(
        api.with_token(Some(token.trim())).ask("mill1").placement(),
        "development by pin"
    );
}

#[test]
fn missing_programs_are_named() {
    let host = Host::new();
    run(host
        .command(&["serve"])
        .env("HOLDFAST_POSTGRES_BIN", "/nowhere"))
    .fails(1, "apt install postgresql");
    fs::create_dir_all(host.data_dir().join("postgres/data")).unwrap();
    fs::write(host.data_dir().join("postgres/data/PG_VERSION"), "99\n").unwrap();
    host.run(&["serve"]).fails(1, "made by PostgreSQL 99");
}

#[test]
fn a_lost_token_is_recovered_whether_or_not_the_server_runs() {
    let host = Host::new();
    host.run(&["token", "recover"])
        .fails(1, "holds no database");
    let (server, api) = host.serve();
    let token = host.run(&["token", "recover"]).ok();
    assert_eq!(api.get("/api/v1/tokens").status, 401);
    let api = api.with_token(Some(token.trim()));
    assert_eq!(
        api.event_kinds("kind=token"),
        ["token.created", "token.revoked", "token.created"]
    );
    stop(server);

    host.run(&["token", "recover", "rescue", "--save"]).ok();
    let (_server, api) = host.serve();
    assert_eq!(api.get("/whoami").ok()["name"], "rescue");
}
