//! Real PgBouncer, in each of its modes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use rustix::process::{Signal, geteuid};

use super::authority::Authority;
use super::host::Host;
use crate::harness::{Database, Process, Proxy, Server, eventually, run};

struct Bouncer {
    process: Option<Process>,
    /// PgBouncer refuses root, and no other user can reach the database's socket.
    proxy: Proxy,
    host: Host,
}

impl Bouncer {
    fn start(database: &Database, settings: &str) -> Self {
        let mut bouncer = Self {
            process: None,
            proxy: Proxy::to(database),
            host: Host::new(),
        };
        let host = &bouncer.host;
        fs::set_permissions(host.path(""), fs::Permissions::from_mode(0o777)).unwrap();
        bouncer.configure(settings);
        let mut command = Command::new("pgbouncer");
        command
            .env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin")
            .stderr(Stdio::null());
        if geteuid().is_root() {
            command.arg("--user=nobody");
        }
        let process = command
            .arg(host.path("pgbouncer.ini"))
            .spawn()
            .expect("pgbouncer is installed");
        bouncer.process = Some(Process(process));
        eventually("PgBouncer to listen", || {
            bouncer.log().contains("process up").then_some(())
        });
        bouncer
    }

    fn configure(&self, settings: &str) {
        let url = reqwest::Url::parse(&self.proxy.url).unwrap();
        let (port, name, dir) = (url.port().unwrap(), &url.path()[1..], self.host.path(""));
        let dir = dir.display();
        let text = format!(
            "[databases]\npooled = host=127.0.0.1 port={port} dbname={name} user=holdfast\n\
             [pgbouncer]\nauth_type = any\nunix_socket_dir = {dir}\nlogfile = {dir}/serve.log\n{settings}\n"
        );
        let file = self.host.path("pgbouncer.ini");
        fs::write(&file, text).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    }

    fn log(&self) -> String {
        fs::read_to_string(self.host.path("serve.log")).unwrap_or_default()
    }

    fn url(&self) -> String {
        format!(
            "postgres://holdfast@localhost:6432/pooled?host={}",
            self.host.path("").display()
        )
    }
}

#[test]
fn session_mode_gives_each_node_its_own_answer() {
    let database = Database::new();
    let bouncer = Bouncer::start(&database, "pool_mode = session");
    let server = Server::on(&database, &[("HOLDFAST_DATABASE_URL", &bouncer.url())]);
    let check = |thread| {
        for round in 0..10 {
            let (node, environment) = (format!("mill{thread}"), format!("e{thread}_{round}"));
            server.pin(&node, &environment).ok();
            assert_eq!(
                server.ask(&node).placement(),
                format!("{environment} by pin")
            );
        }
    };
    std::thread::scope(|scope| (0..6).for_each(|thread| drop(scope.spawn(move || check(thread)))));
}

#[test]
fn modes_that_share_connections_are_refused_before_anything_is_written() {
    let database = Database::new();
    for settings in [
        "pool_mode = transaction",
        "pool_mode = statement",
        "pool_mode = transaction\nserver_round_robin = 1",
    ] {
        let bouncer = Bouncer::start(&database, settings);
        Host::new()
            .run(&["serve", "--database-url", &bouncer.url()])
            .fails(1, "set `pool_mode = session`");
    }
    assert_eq!(
        database
            .sql("SELECT count(*) FROM pg_stat_user_tables")
            .unwrap(),
        ["0"]
    );
}

#[test]
fn a_change_of_mode_under_a_running_replica_is_an_outage() {
    let database = Database::new();
    let bouncer = Bouncer::start(&database, "pool_mode = session");
    let server = Server::on(&database, &[("HOLDFAST_DATABASE_URL", &bouncer.url())]);
    server.pin("mill1", "development").ok();
    assert_eq!(server.ask("mill1").placement(), "development by pin");

    bouncer.configure("pool_mode = transaction");
    bouncer.process.as_ref().unwrap().signal(Signal::HUP);
    eventually("the replica to notice", || {
        server.get("/api/v1/nodes/mill1");
        server
            .log()
            .contains("set `pool_mode = session`")
            .then_some(())
    });
    assert_eq!(server.ask("mill1").placement(), "development by pin stale");
    assert_eq!(server.pin("mill1", "test").status, 503);
}

#[test]
fn a_backup_over_tls_trusts_the_systems_authorities_as_the_server_does() {
    let (server, authority) = (Server::start(), Authority::new());
    let ssldir = authority.ssldir().display();
    run(Command::new("chmod")
        .args(["-R", "a+rX"])
        .arg(authority.ssldir()))
    .ok();
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .and_then(|probe| probe.local_addr())
        .unwrap()
        .port();
    let settings = format!(
        "listen_addr = 127.0.0.1\nlisten_port = {port}\nclient_tls_sslmode = require\n\
         client_tls_cert_file = {ssldir}/certs/localhost.pem\nclient_tls_key_file = {ssldir}/private_keys/localhost.pem"
    );
    let bouncer = Bouncer::start(&server.database, &settings);
    let url = format!("postgres://holdfast@localhost:{port}/pooled?sslmode=verify-full");
    let mut backup = bouncer
        .host
        .command(&["backup", "saved", "--database-url", &url]);
    run(&mut backup).fails(1, "UnknownIssuer");
    run(backup.env("SSL_CERT_FILE", format!("{ssldir}/certs/ca.pem"))).ok();
    assert!(
        fs::read(bouncer.host.path("saved"))
            .unwrap()
            .starts_with(b"PGDMP")
    );
}
