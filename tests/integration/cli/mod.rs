//! The commands that people use, through the real binary.

mod access;
mod changes;
mod code;
mod delegation;
mod doubts;
mod environments;
mod events;
mod exposure;
mod folders;
mod freezes;
mod inventory;
mod jobs;
mod merging;
mod order;
mod output;
mod policy;
mod rename;
mod rotation;
mod runs;
mod schedules;
mod searching;
mod terminal;
mod webhooks;
mod why;

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Output, Server, run};

/// Splits at spaces, except between single quotes.
fn words(line: &str) -> Vec<&str> {
    let parts = line.split('\'').enumerate();
    parts
        .flat_map(|(index, part)| match index % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        })
        .collect()
}

/// Commands as they are typed.
trait Shell {
    fn typed(&self, line: &str) -> Command;

    fn sh(&self, line: &str) -> Output {
        run(&mut self.typed(line))
    }

    #[track_caller]
    fn sh_json(&self, line: &str) -> Value {
        serde_json::from_str(&self.sh(&format!("{line} --json")).ok()).unwrap()
    }

    /// The names that `holdfast nodes` finds with these arguments.
    #[track_caller]
    fn names(&self, arguments: &str) -> Vec<String> {
        let names = self.sh(&format!("nodes --names {arguments}")).ok();
        names.lines().map(str::to_owned).collect()
    }
}

impl Shell for Server {
    fn typed(&self, line: &str) -> Command {
        self.command(&words(line))
    }

    fn sh(&self, line: &str) -> Output {
        self.cli(&words(line))
    }
}

/// Someone with a token of their own.
struct Person<'a> {
    server: &'a Server,
    token: String,
}

impl<'a> Person<'a> {
    fn new(server: &'a Server, name: &str, role: &str) -> Self {
        let token = server.sh(&format!("token create {name} --role {role}"));
        let token = token.ok().trim().to_owned();
        Self { server, token }
    }
}

impl Shell for Person<'_> {
    fn typed(&self, line: &str) -> Command {
        let mut command = self.server.typed(line);
        command.env("HOLDFAST_TOKEN", &self.token);
        command
    }
}

/// Asserts that the phrases come in this order. Any run of white space counts as one space.
#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    let flowed = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = flowed.as_str();
    for phrase in phrases {
        match rest.split_once(phrase) {
            Some((_, after)) => rest = after,
            None => panic!("`{phrase}` is missing, or out of order, in:\n{text}"),
        }
    }
}

/// One field of each item in a list.
#[track_caller]
fn field(list: &Value, name: &str) -> Vec<Value> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[name].clone()).collect()
}

fn debian(major: u32) -> Value {
    json!({"os": {"family": "Debian", "release": {"major": major.to_string()}}})
}

/// The database's clock, which is the one that `--at` goes by.
fn now(server: &Server) -> String {
    let explanation = server.get("/api/v1/nodes/any/explanation").ok();
    explanation["now"].as_str().unwrap().to_owned()
}

/// Web servers get a class, and this share of those on Debian 12 go to `canary`.
fn rollout(percent: u32) -> String {
    format!(
        "# The web tier.
groups:
  - name: common
    parameters: {{site: north}}
  - name: web
    rule: name ~ '^web'
    classes: {{role::web: {{workers: 8}}}}
    groups:
      - name: canaries
        rule: facts.os.release.major >= 12
        percent: {percent}
        environment: canary
"
    )
}

/// A server with `web1` to `web3` on Debian 12, and `db1` on Debian 11.
fn small_fleet(percent: u32) -> Server {
    let server = Server::with_policy(&rollout(percent));
    for (name, major) in [("web1", 12), ("web2", 12), ("web3", 12), ("db1", 11)] {
        server.report(name, debian(major)).ok();
    }
    server
}
