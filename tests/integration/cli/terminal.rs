//! Questions and progress, on a real terminal made by `script`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{Shell, debian, rollout, small_fleet};
use crate::harness::{Server, eventually};

struct Terminal {
    process: Child,
    screen: PathBuf,
}

impl Terminal {
    fn open(server: &Server, line: &str) -> Self {
        let (screen, plain) = (server.path("screen"), server.command(&[]));
        let settings = plain
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)));
        let process = Command::new("script")
            .args([
                "--quiet",
                "--return",
                "--command",
                &format!("\"$HOLDFAST\" {line}"),
                "/dev/null",
            ])
            .env_clear()
            .envs(settings)
            .env("HOLDFAST", plain.get_program())
            .env("TERM", "xterm")
            .current_dir(server.path(""))
            .stdin(Stdio::piped())
            .stdout(File::create(&screen).unwrap())
            .spawn()
            .expect("these tests need `script`, from util-linux");
        Self { process, screen }
    }

    fn wait_for(&self, words: &str) -> String {
        eventually(words, || {
            let screen = std::fs::read(&self.screen).unwrap();
            Some(String::from_utf8_lossy(&screen).into_owned()).filter(|text| text.contains(words))
        })
    }

    /// Types a line, and returns the exit code.
    fn answer(&mut self, text: &str) -> i32 {
        writeln!(self.process.stdin.as_ref().unwrap(), "{text}").unwrap();
        self.exit_code()
    }

    fn exit_code(&mut self) -> i32 {
        let status = eventually("the command to end", || self.process.try_wait().unwrap());
        status.code().unwrap()
    }
}

#[test]
fn apply_asks_and_applies_only_the_plan_that_was_shown() {
    let server = small_fleet(0);
    server.write("new.yaml", rollout(100));
    let asking = || {
        let terminal = Terminal::open(&server, "policy apply new.yaml");
        assert!(
            terminal
                .wait_for("Apply this policy? [y/N]")
                .contains("to move")
        );
        terminal
    };
    assert_eq!(asking().answer(""), 1);
    assert_eq!(server.sh("policy show").ok(), rollout(0));

    let mut overtaken = asking();
    server.apply(&rollout(1));
    assert_eq!(overtaken.answer("y"), 1);
    overtaken.wait_for("the policy changed after this plan was made");
    assert_eq!(server.sh("policy show").ok(), rollout(1));

    assert_eq!(asking().answer("yes"), 0);
    assert_eq!(server.sh("policy show").ok(), rollout(100));
}

#[test]
fn a_change_by_rule_asks_and_reaches_only_the_nodes_that_were_shown() {
    let server = small_fleet(0);
    let asking = || {
        let terminal = Terminal::open(&server, r#"pin --query 'name ~ "^web"' development"#);
        terminal.wait_for("Change 3 nodes? [y/N]");
        terminal
    };
    assert_eq!(asking().answer("n"), 1);
    assert!(server.names("--source pin").is_empty());

    let mut terminal = asking();
    server.report("web4", debian(12)).ok();
    assert_eq!(terminal.answer("y"), 0);
    assert_eq!(server.names("--source pin"), ["web1", "web2", "web3"]);
}

#[test]
fn setup_asks_and_overwrites_no_edit_that_was_made_meanwhile() {
    let server = Server::start();
    let conf = server.write("puppet.conf", "[server]\n");
    let asking = || {
        let line = "setup puppet --watch-only --puppet-conf puppet.conf --vardir . --codedir .";
        let terminal = Terminal::open(&server, line);
        terminal.wait_for("Make these changes? [y/N]");
        terminal
    };
    assert_eq!(asking().answer("n"), 1);
    let mut terminal = asking();
    server.write("puppet.conf", "[server]\nreports = log\n");
    assert_eq!(terminal.answer("y"), 1);
    terminal.wait_for("was edited meanwhile");
    assert_eq!(asking().answer("y"), 0);
    let text = std::fs::read_to_string(conf).unwrap();
    assert_eq!(text, "[server]\nreports = log,holdfast\n");
}

#[test]
fn slow_work_shows_progress() {
    let server = small_fleet(0);
    server.write("new.yaml", rollout(100));
    let pid = Pid::from_raw(server.pid().try_into().unwrap()).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    let mut terminal = Terminal::open(&server, "policy plan new.yaml");
    terminal.wait_for("planning (");
    kill_process(pid, Signal::CONT).unwrap();
    assert_eq!(terminal.exit_code(), 0);
    terminal.wait_for("to move");
}

#[test]
fn a_policy_is_shown_as_written_except_for_controls() {
    let policy = "# back\u{202e}wards\ngroups: []\n";
    let server = Server::with_policy(policy);
    assert_eq!(server.sh("policy show").ok(), policy);
    let mut terminal = Terminal::open(&server, "policy show");
    assert_eq!(terminal.exit_code(), 0);
    assert!(
        terminal
            .wait_for("This is version 1.")
            .contains(r"# back\u{202e}wards")
    );
}

#[test]
fn unpin_names_the_owner_and_asks_about_someone_elses_pin() {
    let server = small_fleet(0);
    let alice = server.as_role("alice", "operator");
    alice.pin("web1", "trial").ok();
    alice.pin("web2", "trial").ok();
    server.pin("web3", "trial").ok();
    for (answer, code) in [("n", 1), ("y", 0)] {
        let mut terminal = Terminal::open(&server, "unpin web1");
        let screen = terminal.wait_for("remove 1 pin of someone else's? [y/N]");
        assert!(
            screen.contains("ends alice's pin to trial: \"a test\""),
            "{screen}"
        );
        assert_eq!(terminal.answer(answer), code);
        assert_eq!(server.node("web1")["pin"].is_null(), code == 0);
    }
    let mut terminal = Terminal::open(&server, "unpin web2");
    terminal.wait_for("[y/N]");
    alice.pin("web2", "incident").ok();
    assert_eq!(terminal.answer("y"), 1);
    terminal.wait_for("but one to `incident` by `alice`");
    assert_eq!(Terminal::open(&server, "unpin web3").exit_code(), 0);
    // A script is told, but not asked.
    assert!(server.sh("unpin web2").ok().contains("ends alice's pin"));
}
