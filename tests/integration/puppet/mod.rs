//! What runs on a Puppet compiler.

mod doctor;
mod enc;
mod outages;
mod setup;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{self, Output, Server};

const NODE: &str = "web01.example.test";
const POLICY: &str = "groups: [{name: dev, rule: facts.tier = 'dev', environment: development}]";

/// A host with its own home, saved facts and cache.
struct Compiler {
    home: TempDir,
}

impl Compiler {
    fn new(url: &str, token: &str) -> Self {
        let compiler = Self {
            home: tempfile::tempdir().unwrap(),
        };
        fs::create_dir_all(compiler.facts_dir()).unwrap();
        compiler.connect(url, token);
        compiler
    }

    /// With a token of its own for that server.
    fn of(server: &Server, name: &str) -> Self {
        Self::new(
            &server.url,
            &server.as_role(name, "classifier").token.unwrap(),
        )
    }

    fn connect(&self, url: &str, token: &str) {
        let facts = self.facts_dir();
        self.write(
            "config/holdfast/client.toml",
            format!("url = {url:?}\ntoken = {token:?}\nfacts_dir = {facts:?}\n"),
        );
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    fn facts_dir(&self) -> PathBuf {
        self.path("var/server_data/facts")
    }

    fn cache_file(&self) -> PathBuf {
        self.path("cache/holdfast").join(NODE)
    }

    fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn save_facts(&self, values: Value) -> PathBuf {
        let saved = json!({"name": NODE, "values": values, "timestamp": chrono::Utc::now()});
        let path = self.write(
            &format!("var/server_data/facts/{NODE}.json"),
            saved.to_string(),
        );
        // The kernel's own stamp can be a few milliseconds behind.
        set_age(&path, 0);
        path
    }

    fn run(&self, arguments: &[&str]) -> Output {
        harness::run(harness::holdfast(self.home.path()).args(arguments))
    }

    fn enc(&self) -> Output {
        self.run(&["enc", NODE])
    }
}

impl Output {
    #[track_caller]
    fn environment(&self) -> Value {
        assert_eq!(self.code, 0, "{self:?}");
        holdfast::formats::document::parse::<Value>(&self.stdout).unwrap()["environment"].clone()
    }

    #[track_caller]
    fn assert_failed(&self, code: i32, words: &str) {
        assert!(
            self.code == code && self.stdout.is_empty() && self.stderr.contains(words),
            "{self:?}"
        );
    }
}

fn set_age(path: &Path, seconds: u64) {
    File::open(path)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(seconds))
        .unwrap();
}
