//! A URL must reach the same servers as it does in `psql`, and no others.

use std::process::Command;

use super::bouncer::Bouncer;
use super::openssl::Pki;
use crate::harness::{Database, Server, run};

/// A TLS server in front of the database that shows `FILE.pem`, and its URL up to the parameters.
fn showing(database: &Database, pki: &Pki, file: &str) -> (Bouncer, String) {
    let probe = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, file) = (probe.local_addr().unwrap().port(), pki.path(file));
    drop(probe);
    let settings = format!(
        "listen_addr = 127.0.0.1\nlisten_port = {port}\nclient_tls_sslmode = require\n\
         client_tls_cert_file = {file}.pem\nclient_tls_key_file = {file}.key"
    );
    (
        Bouncer::start(database, &settings),
        format!("postgres://holdfast@localhost:{port}/pooled?"),
    )
}

#[test]
fn a_certificate_is_accepted_exactly_where_psql_accepts_it() {
    let (database, pki) = (Database::new(), Pki::new());
    pki.issue("modern", "unused", "subjectAltName = DNS:localhost", "");
    pki.issue("version1", "localhost", "", "");
    pki.issue(
        "common-name",
        "localhost",
        "basicConstraints = CA:FALSE",
        "",
    );
    pki.issue("stranger1", "elsewhere", "", "");
    pki.issue(
        "stranger3",
        "localhost",
        "subjectAltName = DNS:elsewhere",
        "",
    );
    pki.issue("expired", "localhost", "", "-days -1");
    pki.self_signed("own", "localhost");
    let mut accepted = Vec::new();
    for file in [
        "modern",
        "version1",
        "common-name",
        "stranger1",
        "stranger3",
        "expired",
        "own",
    ] {
        let (bouncer, url) = showing(&database, &pki, file);
        for (mode, authority) in ["require", "verify-ca", "verify-full"]
            .into_iter()
            .flat_map(|mode| ["ca", "other", "own"].map(|it| (mode, it)))
        {
            let url = format!(
                "{url}sslmode={mode}&sslrootcert={}.pem",
                pki.path(authority)
            );
            let psql = run(Command::new("psql")
                .args(["-Xc", "SELECT 1", &url])
                .env("HOME", pki.path("")));
            // The system trusts the server's authority, which must not count.
            let mut backup = bouncer
                .host
                .command(&["backup", "saved", "--database-url", &url]);
            let ours = run(backup.env("SSL_CERT_FILE", pki.path("ca.pem")));
            match psql.code {
                0 => ours.fails(1, "holds nothing of holdfast's"),
                _ => ours.fails(1, &format!("checked against `{}.pem`", pki.path(authority))),
            };
            accepted.extend((psql.code == 0 && mode == "verify-full").then_some(file));
        }
    }
    assert_eq!(accepted, ["modern", "version1", "common-name", "own"]);
}

#[test]
fn the_systems_authorities_serve_a_replica_and_its_backup() {
    let (database, pki) = (Database::new(), Pki::new());
    pki.issue("server", "unused", "subjectAltName = DNS:localhost", "");
    let (bouncer, url) = showing(&database, &pki, "server");
    for parameters in ["sslrootcert=system", "sslmode=verify-full"] {
        let (url, ca) = (format!("{url}{parameters}"), pki.path("ca.pem"));
        let server = Server::on(
            &database,
            &[("HOLDFAST_DATABASE_URL", &url), ("SSL_CERT_FILE", &ca)],
        );
        server.pin("mill1", "test").ok();
        assert_eq!(server.ask("mill1").placement(), "test by pin");
        drop(server);

        let mut backup = bouncer
            .host
            .command(&["backup", "saved", "--database-url", &url]);
        run(&mut backup).fails(1, "UnknownIssuer");
        run(backup.env("SSL_CERT_FILE", &ca)).ok();
        assert!(
            std::fs::read(bouncer.host.path("saved"))
                .unwrap()
                .starts_with(b"PGDMP")
        );
    }
    let weak = format!("{url}sslrootcert=system&sslmode=require");
    bouncer
        .host
        .run(&["serve", "--database-url", &weak])
        .fails(1, "needs `sslmode=verify-full`");
}
