//! A plan warns before secrets are uncovered, and a redacted copy is never stored.

use super::{Person, Shell};
use crate::harness::Server;

fn policy(sensitive: &str, parameters: &str) -> String {
    format!("sensitive: [{sensitive}]\ngroups: [{{name: db, parameters: {{{parameters}}}}}]")
}

#[test]
fn the_plan_opens_with_what_would_be_uncovered() {
    let server = Server::with_policy(&policy("", "db_password: old-secret"));
    server.apply(&policy("db_password", "db_password: new-secret"));
    let deployer = Person::new(&server, "ci", "deployer");
    let first_line = |command: &str| {
        let plan = deployer.sh(command).ok();
        assert!(
            !plan.contains("-secret") || command.contains("renamed"),
            "{plan}"
        );
        plan.lines().next().unwrap().to_owned()
    };
    for (file, sensitive, parameters, wanted) in [
        (
            "dropped",
            "",
            "db_password: new-secret",
            "whatever `db_password` hid",
        ),
        (
            "misspelt",
            "db_pasword",
            "db_password: x",
            "the policy's `db_password`",
        ),
        (
            "renamed",
            "db_password",
            "db_pass: new-secret",
            "the policy's `db_pass`",
        ),
        (
            "wider",
            "'*password*'",
            "db_password: new-secret",
            "Plan for",
        ),
    ] {
        server.write(file, policy(sensitive, parameters));
        let line = first_line(&format!("policy plan {file}"));
        assert!(line.contains(wanted), "{file}: {line}");
    }
    // A viewer could guess at the value.
    let viewer = Person::new(&server, "vera", "viewer");
    assert!(viewer.sh_json("policy plan renamed")["exposure"].is_null());

    server.apply("{protected_labels: [role], groups: [{name: a, delegate: {part: web}}]}");
    let plan = deployer.sh("policy plan wider").ok();
    assert!(
        plan.contains("could then set the labels `role`") && plan.contains("`web` would no longer"),
        "{plan}"
    );

    server.apply("groups: []");
    let line = first_line("policy rollback 1 --dry-run");
    assert!(
        line.starts_with("Warning: this uncovers sensitive values"),
        "{line}"
    );
}

#[test]
fn the_mark_of_redaction_is_refused_without_its_quotes_too() {
    let server = Server::start();
    for value in ["[redacted]", "{a: [[redacted]]}", "'[redacted]'"] {
        server
            .put_policy(&policy("", &format!("p: {value}")))
            .refused(422, "copy without the secrets");
        for (method, part) in [("PUT", "parameters"), ("PATCH", "labels")] {
            let reply = server.send(
                method,
                "/api/v1/nodes/n/assignment",
                &[],
                format!("{part}: {{p: {value}}}"),
            );
            reply.refused(422, "copy without the secrets");
        }
    }
    server.apply(&policy("", "p: [redacted, public]"));

    // An earlier release took it, so its exports may hold it.
    let export = server
        .sh("export")
        .ok()
        .replace("[redacted, public]", "[redacted]");
    server.write("export.yaml", export);
    server.sh("import export.yaml --yes").ok();
    assert_eq!(server.ask("n").ok()["parameters"]["p"][0], "redacted");
}
