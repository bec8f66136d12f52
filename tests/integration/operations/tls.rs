use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::{ClientConfig, ClientConnection, HandshakeKind, StreamOwned};

use super::authority::Authority;
use super::listener::{connect, rest};
use crate::harness::{ADMIN_TOKEN, Database, Server, eventually, holdfast, run};

struct Connection(StreamOwned<ClientConnection, TcpStream>);

impl Connection {
    fn open(server: &Server, client: &Arc<ClientConfig>) -> Self {
        let session =
            ClientConnection::new(client.clone(), "localhost".try_into().unwrap()).unwrap();
        Self(StreamOwned::new(session, connect(server)))
    }

    /// The status of a classification, or why there was none.
    fn ask_with(&mut self, headers: &str) -> io::Result<String> {
        self.0.write_all(
            format!("HEAD /node/mill1 HTTP/1.1\r\nHost: a\r\n{headers}\r\n").as_bytes(),
        )?;
        let lines = BufReader::new(&mut self.0).lines();
        let head: Vec<_> = lines
            .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
            .collect::<io::Result<_>>()?;
        let status = head.first().and_then(|line| line.split(' ').nth(1));
        Ok(status.ok_or(io::ErrorKind::UnexpectedEof)?.to_owned())
    }

    fn ask(&mut self) -> io::Result<String> {
        self.ask_with("")
    }
}

fn status(server: &Server, client: &Arc<ClientConfig>) -> String {
    Connection::open(server, client)
        .ask()
        .unwrap_or_else(|_| "refused".to_owned())
}

/// A server with the one setting, at which `compiler1` and `compiler2` have a role.
fn serve(authority: &Authority, more: &[(&str, &str)]) -> Server {
    let database = Database::new();
    let plain = Server::on(&database, &[]);
    for name in ["compiler1", "compiler2"] {
        plain
            .json(
                "POST",
                "/api/v1/certificates",
                &serde_json::json!({"name": name, "role": "classifier"}),
            )
            .ok();
    }
    let ssldir = ("HOLDFAST_TLS_SSLDIR", authority.ssldir().to_str().unwrap());
    Server::on(
        &database,
        &[&[ssldir, ("HOLDFAST_LIMITS_HEADER_TIMEOUT", "5m")], more].concat(),
    )
}

fn await_log(server: &Server, words: &str) {
    eventually(words, || server.log().contains(words).then_some(()));
}

#[test]
fn only_a_good_certificate_with_a_role_or_a_token_gets_an_answer() {
    let authority = Authority::new();
    let server = serve(&authority, &[]);
    assert_eq!(status(&server, &authority.client("compiler1")), "200");
    assert_eq!(status(&server, &authority.client("agent1")), "403");
    assert_eq!(status(&server, &authority.anonymous()), "401");
    assert_eq!(
        status(&server, &authority.expired_client("compiler1")),
        "refused"
    );
    assert_eq!(
        status(&server, &authority.client_of_another_authority("compiler1")),
        "refused"
    );
    let token = format!("Authorization: Bearer {ADMIN_TOKEN}\r\n");
    assert_eq!(
        Connection::open(&server, &authority.anonymous())
            .ask_with(&token)
            .unwrap(),
        "200"
    );
}

#[test]
fn a_command_shows_the_hosts_certificate_and_is_told_what_stands_in_its_way() {
    let authority = Authority::new();
    let (server, plain) = (serve(&authority, &[]), Server::start());
    let whoami = |url: &str, flags: &str| {
        let mut command = holdfast(authority.ssldir());
        run(command
            .args(["whoami", "--url", url])
            .args(flags.split_whitespace()))
    };
    let url = server.url.replace("127.0.0.1", "localhost");
    whoami(&url, "--ssldir .").fails(1, "the certificate of `localhost` is valid");
    whoami(&url.replace("https", "http"), "").fails(4, "start the URL with `https://`");
    whoami(&plain.url.replace("http", "https"), "--ssldir .").fails(4, "with `http://`");
    whoami(&server.url, "--ssldir .").fails(4, "a name that it is for");
    let stranger = rcgen::generate_simple_self_signed(["other".to_owned()]).unwrap();
    authority.write("other.pem", &stranger.cert.pem());
    whoami(&url, "--ca-file other.pem").fails(4, "`ssldir` or `ca_file`");

    // The server has the same certificate. Only the ssldir's own authority brings its lists along.
    authority.revoke(&["localhost"]);
    await_log(&server, "reloaded the TLS files");
    whoami(&url, "--ssldir .").fails(4, "check the server's certificate");
    whoami(&url, "--ssldir . --ca-file certs/ca.pem").fails(4, "refuses this host's certificate");
}

#[test]
fn a_revocation_ends_open_connections_and_resumed_sessions() {
    let authority = Authority::new();
    let server = serve(&authority, &[]);
    let (revoked, other) = (authority.client("compiler1"), authority.client("compiler2"));
    assert_eq!(status(&server, &revoked), "200");
    let (mut open, mut bystander) = (
        Connection::open(&server, &revoked),
        Connection::open(&server, &other),
    );
    assert_eq!(
        [open.ask().unwrap(), bystander.ask().unwrap()],
        ["200", "200"]
    );
    assert_eq!(open.0.conn.handshake_kind(), Some(HandshakeKind::Resumed));

    authority.revoke(&["compiler1"]);
    await_log(&server, "no longer good");
    assert!(open.ask().is_err());
    assert_eq!(status(&server, &revoked), "refused");
    assert_eq!(bystander.ask().unwrap(), "200");
}

#[test]
fn broken_files_change_nothing_and_hold_up_no_revocation() {
    let authority = Authority::new();
    authority.revoke(&["compiler1"]);
    let server = serve(&authority, &[]);
    let statuses =
        || ["compiler1", "compiler2"].map(|name| status(&server, &authority.client(name)));

    authority.write("crl.pem", "");
    await_log(&server, "holds no revocation list");
    assert_eq!(statuses(), ["refused", "200"]);

    authority.write(
        "private_keys/localhost.pem",
        &rcgen::KeyPair::generate().unwrap().serialize_pem(),
    );
    authority.revoke(&["compiler2"]);
    await_log(&server, "does not belong to the certificate");
    eventually("the new list", || {
        (statuses() == ["200", "refused"]).then_some(())
    });

    let renewed = authority.renew_server();
    await_log(&server, "reloaded the TLS files");
    let mut connection = Connection::open(&server, &authority.client("compiler1"));
    assert_eq!(connection.ask().unwrap(), "200");
    assert_eq!(*connection.0.conn.peer_certificates().unwrap()[0], renewed);
}

#[test]
fn an_expired_list_still_revokes_and_refuses_others_only_if_asked() {
    let authority = Authority::new();
    authority.revoke_until(&["compiler1"], 2001);
    let lenient = serve(&authority, &[]);
    assert!(lenient.log().contains("a revocation list has expired"));
    assert_eq!(status(&lenient, &authority.client("compiler1")), "refused");
    assert_eq!(status(&lenient, &authority.client("compiler2")), "200");

    let strict = serve(&authority, &[("HOLDFAST_TLS_REFUSE_EXPIRED_CRL", "true")]);
    assert_eq!(status(&strict, &authority.client("compiler2")), "refused");
}

#[test]
fn a_handshake_that_never_comes_is_cut_off() {
    let server = serve(
        &Authority::new(),
        &[("HOLDFAST_LIMITS_HEADER_TIMEOUT", "200ms")],
    );
    assert_eq!(rest(connect(&server)), "");
}
