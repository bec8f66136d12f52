//! holdfast's own port, with the certificates and lists of an old private authority.

use super::host::Host;
use super::openssl::Pki;
use crate::harness::{ADMIN_TOKEN, Database, Output, Server, eventually, run};

fn serve(pki: &Pki, file: &str) -> Server {
    let [cert, key, ca, crl] = [
        &format!("{file}.pem"),
        &format!("{file}.key"),
        "ca.pem",
        "crl.pem",
    ]
    .map(|it| pki.path(it));
    let settings = [
        ("HOLDFAST_TLS_CERT", &*cert),
        ("HOLDFAST_TLS_KEY", &key),
        ("HOLDFAST_TLS_CA", &ca),
        ("HOLDFAST_TLS_CRL", &crl),
    ];
    Server::on(&Database::new(), &settings)
}

fn whoami(server: &Server, pki: &Pki, authority: &str, identity: Option<&str>) -> Output {
    let (host, url) = (Host::new(), server.url.replace("127.0.0.1", "localhost"));
    let mut command = host.command(&["whoami", "--url", &url, "--ca-file", &pki.path(authority)]);
    if let Some(file) = identity.map(|it| pki.path(it)) {
        command.args([
            "--cert-file",
            &format!("{file}.pem"),
            "--key-file",
            &format!("{file}.key"),
        ]);
    }
    run(command.env("HOLDFAST_TOKEN", ADMIN_TOKEN))
}

#[test]
fn a_server_certificate_may_be_of_version_1_or_have_only_a_common_name() {
    let pki = Pki::new();
    pki.revoke(&[]);
    pki.issue("version1", "localhost", "", "");
    pki.issue(
        "common-name",
        "localhost",
        "basicConstraints = CA:FALSE",
        "",
    );
    for file in ["version1", "common-name"] {
        let server = serve(&pki, file);
        whoami(&server, &pki, "ca.pem", None).ok();
        whoami(&server, &pki, "other.pem", None).fails(4, "`ssldir` or `ca_file`");
    }
    pki.issue("stranger", "elsewhere", "", "");
    whoami(&serve(&pki, "stranger"), &pki, "ca.pem", None).fails(4, "a name that it is for");
}

#[test]
fn a_revocation_list_of_version_1_revokes() {
    let pki = Pki::new();
    for name in ["localhost", "good", "revoked", "later"] {
        pki.issue(name, name, &format!("subjectAltName = DNS:{name}"), "");
    }
    pki.revoke(&["revoked"]);
    let server = serve(&pki, "localhost");
    let code = |name| whoami(&server, &pki, "ca.pem", Some(name)).code;
    assert_eq!(["good", "revoked", "later"].map(code), [0, 4, 0]);
    pki.revoke(&["later"]);
    eventually("the new list", || (code("later") == 4).then_some(()));
    assert_eq!(code("good"), 0);
}
