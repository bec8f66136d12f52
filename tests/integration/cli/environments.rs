//! `env`.

use serde_json::json;

use super::{Shell, assert_says, field, small_fleet};
use crate::harness::Server;

#[test]
fn sync_takes_folders_and_links_and_refuses_what_looks_like_a_failed_deployment() {
    let server = Server::start();
    for path in [
        "production/environment.conf",
        "production/modules/x",
        "old-name/x",
        ".git/x",
        "README",
    ] {
        server.write(&format!("code/{path}"), "");
    }
    std::os::unix::fs::symlink("production", server.path("code/live")).unwrap();
    std::os::unix::fs::symlink("gone", server.path("code/dangling")).unwrap();
    assert_says(
        &server.sh("env sync code -n").ok(),
        &["would have 2 environments", "dry run"],
    );
    assert_eq!(server.sh_json("env list"), json!([]));
    server.sh("env sync code").fails(0, "skipped `old-name`");

    server.write("empty/README", "");
    server
        .sh("env sync empty")
        .fails(1, "holds no environments");
    server
        .sh("env sync absent")
        .fails(1, "cannot list `absent`");
    server
        .sh("env sync code/production")
        .fails(1, "it is one environment");
    assert_eq!(
        field(&server.sh_json("env list"), "name"),
        ["live", "production"]
    );
    assert_says(&server.sh("env sync code").ok(), &["as before"]);
    assert_eq!(server.events("kind=environments").len(), 1);
}

#[test]
fn a_mistyped_environment_gets_a_suggestion_while_a_list_is_kept() {
    let server = small_fleet(0);
    server.write("puppet", "production\ndevelopment\n");
    server.write("salt", "base\r\n");
    server.sh("env sync --file puppet").ok();
    server.sh("env sync --salt --file salt").ok();
    assert_eq!(
        server.sh("env list --format csv").ok(),
        "name,puppet,salt\nbase,,yes\ndevelopment,yes,\nproduction,yes,\n"
    );
    server.write(
        "policy.yaml",
        "groups: [{name: all, environment: devlopment}]",
    );
    for command in [
        "pin web1 devlopment",
        "assign web1 -e devlopment",
        "policy apply policy.yaml -y",
    ] {
        server.sh(command).fails(1, "did you mean `development`?");
    }
    server.sh("env clear").ok();
    server.sh("env clear --salt").ok();
    server.sh("pin web1 devlopment").ok();
}
