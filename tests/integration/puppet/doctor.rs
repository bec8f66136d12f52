//! `doctor` on a compiler that is sound, and then broken in one way at a time.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Compiler, NODE, POLICY};
use crate::harness::stub::closed_port;
use crate::harness::{ADMIN_TOKEN, Output, Server};

const BINARY: &str = env!("CARGO_BIN_EXE_holdfast");

fn sound_compiler(server: &Server) -> Compiler {
    let compiler = Compiler::of(server, "one");
    compiler.set_enc(&format!("{BINARY} enc"));
    let folders = format!(
        "jruby-puppet: {{\n# server-var-dir: /x\n// server-var-dir: /y\nserver-var-dir: {:?}\nmaster-code-dir = {:?}\n}}",
        compiler.path("var"),
        compiler.path("code")
    );
    compiler.write("puppet/puppetserver/conf.d/puppetserver.conf", folders);
    for name in ["production", "development"] {
        compiler.write(&format!("code/environments/{name}/environment.conf"), "");
    }
    compiler.save_facts(json!({"tier": "dev"}));
    compiler.enc().ok();
    compiler
}

impl Compiler {
    fn set_enc(&self, command: &str) {
        let sections = format!(
            "\u{feff}[server]\r\n node_terminus = exec \r\nexternal_nodes={command}\r\n[main]\r\nnode_terminus = plain\r\n"
        );
        self.write("puppet/puppet.conf", sections);
    }

    fn doctor(&self, arguments: &[&str]) -> Output {
        self.run(
            &[
                &["doctor", "--puppet-conf", "puppet/puppet.conf", NODE],
                arguments,
            ]
            .concat(),
        )
    }

    /// Asserts one problem that has all these words, in its message or its remedy.
    #[track_caller]
    fn finds(&self, arguments: &[&str], words: &[&str]) {
        let output = self.doctor(&[arguments, &["--json"]].concat());
        let findings: Value = serde_json::from_str(&output.stdout).unwrap();
        let problems = findings["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|item| item["level"] == "problem");
        let found = problems
            .map(Value::to_string)
            .any(|problem| words.iter().all(|word| problem.contains(word)));
        assert!(found && output.code == 3, "{output:#?}");
    }
}

#[test]
fn a_sound_compiler_has_no_problems() {
    let server = Server::with_policy(POLICY);
    let compiler = sound_compiler(&server);
    let report = compiler.doctor(&[]).ok();
    assert!(
        report.contains("gets `development` (rule), with and without its saved facts"),
        "{report}"
    );
    assert!(
        compiler
            .run(&["doctor", "--puppet-conf", "puppet/puppet.conf"])
            .ok()
            .contains("no problems found")
    );
}

#[test]
fn faults_in_puppet_conf_are_found() {
    let server = Server::with_policy(POLICY);
    let compiler = sound_compiler(&server);
    for (command, words) in [
        ("holdfast enc".to_owned(), "absolute path"),
        ("/missing/holdfast enc".to_owned(), "does not exist"),
        (format!("{BINARY} enc --url 'x' --timeout 1"), "has quotes"),
        (BINARY.to_owned(), "not a valid use"),
        (
            format!("{BINARY} enc --facts-dir /missing"),
            "does not see the newest facts",
        ),
    ] {
        compiler.set_enc(&command);
        compiler.finds(&[], &[words]);
    }
    compiler.write(
        "puppet/routes.yaml",
        "master: {facts: {terminus: puppetdb}}",
    );
    compiler.finds(&[], &["saves no file", "cache: json"]);
    compiler.write("puppet/puppet.conf", "[agent]\nnode_terminus = exec");
    compiler.finds(&[], &["holdfast is never asked"]);
    compiler.write(
        "puppet/puppet.conf",
        "[server]\nnode_terminus = holdfast\nbasemodulepath = $codedir/modules",
    );
    compiler.write("puppet/holdfast.yaml", format!("url: {}", server.url));
    compiler.finds(&[], &["the terminus is in neither"]);
}

#[test]
fn files_are_judged_as_puppet_servers_user() {
    let server = Server::with_policy(POLICY);
    let compiler = sound_compiler(&server);
    fs::set_permissions(compiler.facts_dir(), Permissions::from_mode(0o700)).unwrap();
    let as_nobody = [
        "--user",
        "nobody",
        "--config",
        "config/holdfast/client.toml",
        "--cache-dir",
        "cache/holdfast",
    ];
    compiler.finds(&as_nobody, &["`nobody` cannot read", "server_data/facts"]);
    compiler.finds(&as_nobody, &["`nobody` cannot write", "install -d"]);
}

#[test]
fn the_admin_token_of_whoever_runs_it_does_not_pass_for_puppet_servers() {
    let server = Server::with_policy(POLICY);
    let compiler = sound_compiler(&server);
    compiler.write("config/holdfast/token", ADMIN_TOKEN);
    compiler.write("bare.toml", format!("url = {:?}", server.url));
    compiler.finds(
        &["--user", "nobody", "--config", "bare.toml"],
        &["connection", "token create"],
    );
}

#[test]
fn a_fact_reaches_the_terminal_as_text() {
    let server = Server::with_policy(POLICY);
    let compiler = sound_compiler(&server);
    compiler.save_facts(json!({"tier": "dev", "agent_specified_environment": "\u{9b}2J\u{202e}"}));
    for format in [&[][..], &["--json"]] {
        let shown = compiler.doctor(format).ok();
        assert!(shown.contains("2J") && shown.is_ascii(), "{shown:?}");
    }
}

#[test]
fn each_replica_and_the_role_are_checked() {
    let server = Server::with_policy(POLICY);
    let compiler = sound_compiler(&server);
    let (closed, _socket) = closed_port();
    compiler.finds(
        &["--url", &format!("{},{closed}", server.url)],
        &[&closed, "connection refused"],
    );
    assert_eq!(compiler.doctor(&["--url", &closed]).code, 4);
    compiler.connect(
        &server.url,
        &server.as_role("reader", "viewer").token.unwrap(),
    );
    compiler.finds(&[], &["may not classify", "cert grant"]);
}

#[test]
fn the_source_of_a_switch_is_named_and_nothing_is_changed() {
    let server = Server::with_policy(POLICY);
    let compiler = sound_compiler(&server);
    compiler.save_facts(json!({"tier": "live"}));
    let before = (server.events(""), server.node(NODE));
    compiler.finds(
        &[],
        &["`development` (rule) without facts, but `production` (default) with"],
    );
    assert_eq!((server.events(""), server.node(NODE)), before);

    server.pin(NODE, "feature_x").ok();
    server.ask(NODE).ok();
    compiler.finds(&[], &["`feature_x`, which is not in"]);
    compiler.finds(&[], &["keeps `development` for an outage", "cache refresh"]);

    server.apply("groups: [{name: a, rule: trusted.extensions.pp_role = 'a', classes: [a]}]");
    compiler.finds(&[], &["trusted", "use the terminus"]);
}

#[test]
fn the_report_processor_must_be_listed_installed_and_set_up() {
    let server = Server::with_policy(POLICY);
    let compiler = sound_compiler(&server);
    assert!(
        compiler
            .doctor(&[])
            .ok()
            .contains("`reports` lacks `holdfast`")
    );
    compiler.set_enc(&format!("{BINARY} enc\nreports = store, holdfast"));
    compiler.finds(&[], &["the processor is in neither", "holdfast::compiler"]);
    compiler.finds(&[], &["holdfast.yaml"]);
    compiler.write("code/modules/holdfast/lib/puppet/reports/holdfast.rb", "");
    compiler.write("puppet/holdfast.yaml", format!("url: {}", server.url));
    assert!(
        compiler
            .doctor(&[])
            .ok()
            .contains("uses the report processor")
    );

    // While another classifier answers, what only holdfast's answers need is no problem.
    compiler.write(
        "puppet/holdfast.yaml",
        format!("url: {}\ncache_dir: puppet.conf", server.url),
    );
    for classifier in ["classifier", "exec\nexternal_nodes = /bin/true"] {
        let settings = format!("[server]\nreports = holdfast\nnode_terminus = {classifier}");
        compiler.write("puppet/puppet.conf", settings);
        let text = compiler.doctor(&[]).ok().to_owned();
        assert!(text.contains("note    cache"), "{text}");
    }
}
