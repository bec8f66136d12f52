//! A user's home on a machine where `serve` has no settings, and so runs its private database.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::harness::{Api, Output, Process, holdfast, listen, run};

pub struct Host(TempDir);

impl Host {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn data_dir(&self) -> PathBuf {
        self.path("data/holdfast")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = holdfast(self.0.path());
        command
            .args(arguments)
            .env("HOLDFAST_LISTEN", "127.0.0.1:0");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        run(&mut self.command(arguments))
    }

    /// The server, and its API as the holder of the saved token.
    pub fn serve(&self) -> (Process, Api) {
        self.serve_with(&mut self.command(&["serve"]))
    }

    pub fn serve_with(&self, command: &mut Command) -> (Process, Api) {
        let (process, url) = listen(command, &self.path("serve.log"));
        let token = fs::read_to_string(self.path("config/holdfast/token")).ok();
        (process, Api::new(&url, token.as_deref().map(str::trim)))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("serve.log")).unwrap()
    }
}

/// Ends a server as a service manager does.
pub fn stop(mut server: Process) {
    server.signal(Signal::TERM);
    assert_eq!(server.exit_code(), Some(0));
}

pub fn signal_postgres(data_dir: &Path, signal: Signal) {
    let record = fs::read_to_string(data_dir.join("postgres/data/postmaster.pid")).unwrap();
    let process = record.lines().next().unwrap().parse().unwrap();
    kill_process(Pid::from_raw(process).unwrap(), signal).unwrap();
}
