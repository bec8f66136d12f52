//! `token rotate`.

use super::{Person, Shell, assert_says};
use crate::harness::{ADMIN_TOKEN, Server};

#[test]
fn both_secrets_work_on_every_replica_until_the_overlap_ends() {
    let server = Server::start();
    let other = Server::on(&server.database, &[]);
    let first = server
        .sh("token create ci --role operator --names 'web*' --for 90d")
        .ok();
    let second = server.sh("token rotate ci --overlap 1h").ok();
    let whoami = |token: &str| other.with_token(Some(token.trim())).get("/whoami");
    assert_eq!(whoami(&first).ok(), whoami(&second).ok());
    assert_says(
        &server.sh("token list").ok(),
        &["ci operator nodes web*", "admin in"],
    );

    // A shorter overlap also ends the earlier secret.
    let third = server
        .sh("token rotate ci --overlap 0s --reason leaked")
        .ok();
    whoami(&first).refused(401, "was rotated");
    whoami(&second).refused(401, "was rotated");
    assert_eq!(whoami(&third).ok()["name"], "ci");
    assert_says(
        &server.sh("events --kind token.rotated").ok(),
        &["ci, with the role operator", "leaked"],
    );

    server
        .sh("token rotate ci --overlap 31d")
        .fails(1, "limit of 30 days");
    server
        .sh("token rotate nobody")
        .fails(1, "no token is named `nobody`");
    server.sh("token rotate ci").ok();
    server.sh("token revoke ci").ok();
    whoami(&third).refused(401, "revoked");
}

#[test]
fn a_restart_does_not_bring_back_a_rotated_admin_token() {
    let mut server = Server::start();
    let root = Person::new(&server, "root", "admin");
    let new = root.sh("token rotate admin --overlap 0s").ok();
    server.restart();
    server.with_token(Some(new.trim())).get("/whoami").ok();
    server
        .with_token(Some(ADMIN_TOKEN))
        .get("/whoami")
        .refused(401, "was rotated");
}
