//! What holds for every command: safe text, JSON, help, pipes and exit codes.

use serde_json::json;

use super::{Shell, field, rollout, small_fleet, words};
use crate::harness::{Server, holdfast, run, run_unread};

const COMMANDS: [&str; 30] = [
    "why",
    "nodes",
    "facts",
    "events",
    "events prune",
    "pin",
    "unpin",
    "pins",
    "assign",
    "unassign",
    "release",
    "forget",
    "policy show",
    "policy check",
    "policy plan",
    "policy apply",
    "policy history",
    "policy rollback",
    "policy schema",
    "env list",
    "env sync",
    "env clear",
    "token create",
    "token list",
    "token revoke",
    "cert grant",
    "cert list",
    "cert revoke",
    "whoami",
    "ext-nodes",
];

#[test]
fn every_command_has_examples_and_json() {
    let home = tempfile::tempdir().unwrap();
    let help = |command: &str| run(holdfast(home.path()).args(words(command)).arg("--help")).ok();
    for command in COMMANDS {
        let help = help(command);
        let (flags, examples) = help.split_once("Examples:").expect(command);
        assert!(flags.contains("--json"), "{command}");
        assert!(
            examples.contains(&format!("holdfast {command}")),
            "{command}"
        );
    }
    for command in [
        "enc",
        "doctor",
        "cache refresh",
        "backup",
        "restore",
        "serve",
    ] {
        let example = format!("Examples:\n  holdfast {command}");
        assert!(help(command).contains(&example), "{command}");
    }
    assert!(help("").contains("Exit codes:"));
}

#[test]
fn no_text_of_a_node_or_a_user_reaches_the_terminal_as_a_control() {
    const ODD: &str = "a\u{1b}[2J\u{9b}31m\u{202e}\u{7}\rb";
    let policy = |value: &str| {
        let group = json!({"name": "g\u{202e}", "rule": "facts.odd is not null", "environment": value, "parameters": {"p": ODD}});
        json!({"groups": [group]}).to_string()
    };
    let server = Server::with_policy(&policy("one"));
    server.write("new.json", policy("two"));
    server.report("web1", json!({"odd": ODD, ODD: 1})).ok();
    server.sh(&format!("pin web1 x --reason '{ODD}'")).ok();
    server.ask("web1").ok();
    server.write("facts.json", server.sh("facts web1 --json").ok());
    let lists = [
        "nodes -c facts.odd",
        "nodes --count-by facts.odd",
        "nodes --at now",
        "pins",
        "events",
    ];
    let others = [
        "facts web1",
        "why web1 --all",
        "why web1 --at now",
        "unpin web1 --dry-run",
        "policy plan new.json --list --diff",
        "policy check new.json --facts facts.json",
        "policy history",
    ];
    let as_csv = lists.map(|line| format!("{line} --format csv"));
    let both = lists.iter().chain(&others);
    for line in both
        .flat_map(|line| [line.to_string(), format!("{line} --json")])
        .chain(as_csv)
    {
        let shown = server.sh(&line).ok();
        assert!(shown.contains("\\u"), "{line}: {shown}");
        assert!(
            shown.chars().all(|c| c == '\n' || (' '..='~').contains(&c)),
            "{line}: {shown:?}"
        );
    }
    assert_eq!(server.sh_json("facts web1")["facts"]["odd"], ODD);
    assert_eq!(field(&server.sh_json("pins"), "reason"), [ODD]);
    let refused = server
        .sh("nodes 'name = \"\u{202e}\" \u{1b}'")
        .fails(2, "column");
    assert!(!refused.stderr.contains(['\u{202e}', '\u{1b}']));
}

#[test]
fn csv_reads_back_and_starts_no_formula() {
    let server = Server::start();
    server
        .report(
            "web1",
            json!({"a": "=1+1", "b": -5, "c": "x,\"y\"\nz", "d": "Zoë"}),
        )
        .ok();
    server.sh("pin web1 x --reason=@SUM(A1)").ok();
    let last_cells = |line: &str, count: usize| {
        let text = server.sh(&format!("{line} --format csv")).ok();
        let row = csv::Reader::from_reader(text.as_bytes())
            .records()
            .last()
            .unwrap()
            .unwrap();
        row.iter()
            .skip(row.len() - count)
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        last_cells("nodes -c facts.a,facts.b,facts.c,facts.d", 4),
        ["'=1+1", "-5", r#"x,"y"\nz"#, "Zoë"]
    );
    assert_eq!(last_cells("pins", 2), ["", "'@SUM(A1)"]);
    assert_eq!(last_cells("events", 2), ["'@SUM(A1)", "production -> x"]);
    assert_eq!(server.sh("cert list --format csv").ok().lines().count(), 1);
}

#[test]
fn a_closed_pipe_is_quiet_and_hides_no_outcome() {
    let server = small_fleet(0);
    server.write("new.yaml", rollout(100));
    let unread = |line: &str| run_unread(&mut server.typed(line));
    for line in [
        "nodes",
        "nodes --format csv",
        "events --json",
        "events --follow",
        "why web1",
        "facts web1",
        "policy show",
    ] {
        let output = unread(line);
        assert_eq!((output.code, output.stderr.as_str()), (0, ""), "{line}");
    }
    assert_eq!(unread("policy plan new.yaml --exit-code").code, 3);
    unread("policy apply new.yaml --max-changes 0").fails(1, "nothing was applied");
    unread("policy apply new.yaml --yes").ok();
    assert_eq!(server.sh("policy show").ok(), rollout(100));

    assert_eq!(unread("doctor --puppet-conf absent").code, 3);
    assert_eq!(unread("compare false").code, 3);
    unread("token create lost --role viewer").fails(1, "`lost` was made, but cannot be printed");
    let groups = json!([{"id": "0", "parent": "0", "name": "root", "novelty": 1}]);
    server.write("groups.json", groups.to_string());
    unread("import pe groups.json --replace --output -").fails(3, "Imported 1 group");
}

#[test]
fn a_server_that_is_down_exits_with_4_and_prints_no_data() {
    let mut server = Server::start();
    server.kill();
    for line in [
        "nodes --json",
        "events --format csv",
        "pin web1 x",
        "ext-nodes m1",
    ] {
        assert_eq!(server.sh(line).fails(4, "did not answer").stdout, "");
    }
}
