//! Runs the real binary.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{Api, Database, eventually};

pub const ADMIN_TOKEN: &str = "the-admin-token-of-tests";

/// The binary, with none of the developer's own settings, and its files under `home`.
pub fn holdfast(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
        .env("HOME", home)
        .env("XDG_CONFIG_HOME", home.join("config"))
        .env("XDG_DATA_HOME", home.join("data"))
        .env("XDG_CACHE_HOME", home.join("cache"));
    command.current_dir(home).stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        code: output.status.code().unwrap_or(-1),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Runs a command whose reader has left, as `head` does.
pub fn run_unread(command: &mut Command) -> Output {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    run(command.stdout(writer))
}

impl Output {
    /// Asserts success, and returns the standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts this exit code, and these words on standard error.
    #[track_caller]
    pub fn fails(self, code: i32, words: &str) -> Self {
        assert!(
            self.code == code && self.stderr.contains(words),
            "wanted {code} and `{words}`: {self:?}"
        );
        self
    }
}

/// A `holdfast serve`, which is also its admin's [`Api`]. Dropping it kills the process.
pub struct Server {
    api: Api,
    pub process: Process,
    home: TempDir,
    settings: Vec<(String, String)>,
    pub database: Database,
}

impl std::ops::Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

fn spawn(home: &Path, settings: &[(String, String)]) -> (Process, String) {
    let mut command = holdfast(home);
    command.arg("serve").envs(settings.iter().cloned());
    listen(&mut command, &home.join("serve.log"))
}

/// Runs a `serve` command until it listens, and returns its URL.
pub fn listen(command: &mut Command, log: &Path) -> (Process, String) {
    command
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(log).unwrap());
    let mut process = Process(command.spawn().unwrap());
    let url = eventually("the server to listen", || {
        let text = std::fs::read_to_string(log).unwrap();
        assert!(
            process.0.try_wait().unwrap().is_none(),
            "the server ended: {}",
            std::fs::read_to_string(log).unwrap()
        );
        let mut lines = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        Some(
            lines.find(|line| line["message"] == "listening")?["url"]
                .as_str()?
                .to_owned(),
        )
    });
    (process, url)
}

pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the process to end", || self.0.try_wait().unwrap()).code()
    }

    pub fn kill(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Server {
    /// A server on a new database.
    pub fn start() -> Self {
        Self::on(&Database::blank(), &[])
    }

    pub fn with_policy(document: &str) -> Self {
        let server = Self::start();
        server.apply(document);
        server
    }

    /// A replica on a database. `settings` are environment variables, and beat the harness's own.
    pub fn on(database: &Database, settings: &[(&str, &str)]) -> Self {
        let url = database.url_for_server();
        let defaults = [
            ("HOLDFAST_LISTEN", "127.0.0.1:0"),
            ("HOLDFAST_DATABASE_URL", &url),
            ("HOLDFAST_ADMIN_TOKEN", ADMIN_TOKEN),
        ];
        let mut settings: Vec<_> = defaults
            .iter()
            .chain(settings)
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        let home = TempDir::new().unwrap();
        let (process, url) = spawn(home.path(), &settings);
        // A restart keeps the address.
        settings.push((
            "HOLDFAST_LISTEN".to_owned(),
            url.rsplit('/').next().unwrap().to_owned(),
        ));
        Self {
            api: Api::new(&url, Some(ADMIN_TOKEN)),
            process,
            home,
            settings,
            database: database.clone(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// `kill -9`, and a new process at the same address.
    pub fn restart(&mut self) {
        self.kill();
        self.process = spawn(self.home.path(), &self.settings).0;
        self.api = Api::new(&self.api.url, Some(ADMIN_TOKEN));
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path().join("serve.log")).unwrap()
    }

    /// A path in the folder that the server and its commands run in.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Writes a file there, with its folders.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// A client command, aimed at this server as its admin.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = holdfast(self.home.path());
        command
            .args(arguments)
            .env("HOLDFAST_URL", &self.url)
            .env("HOLDFAST_TOKEN", ADMIN_TOKEN);
        command
    }

    pub fn cli(&self, arguments: &[&str]) -> Output {
        run(&mut self.command(arguments))
    }
}
