//! A private PostgreSQL: the installed server, run for holdfast alone, with no TCP port.
//!
//! `DATA_DIR/postgres` is closed to other users and holds the socket; the cluster is in its `data`.

mod error;
mod home;
mod programs;
mod supervisor;

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

pub use error::Error;
use error::cannot;
use home::{Home, Launch, PORT, USER, lock};
pub use programs::Programs;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use supervisor::Supervisor;

const DATABASE: &str = "postgres";
/// A process that was killed a moment ago may still hold the lock.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const ATTACH_TIMEOUT: Duration = Duration::from_secs(30);

/// A running private database. If this process started it, dropping the value stops it.
pub struct Postgres {
    // Fields drop in order: the server stops before the lock is released.
    _supervisor: Option<Supervisor>,
    _lock: Option<File>,
    home: Home,
    programs: Programs,
}

impl Postgres {
    /// Starts the database, making it first if need be, and restarts it whenever it dies.
    pub fn start(data_dir: &Path, bin: Option<&Path>) -> Result<Self, Error> {
        let mut private = DirBuilder::new();
        if let Some(parent) = data_dir.parent() {
            std::fs::create_dir_all(parent).map_err(cannot("create", parent))?;
        }
        (private.recursive(true).mode(0o700).create(data_dir))
            .map_err(cannot("create", data_dir))?;
        let lock = lock(data_dir, LOCK_TIMEOUT)?.ok_or_else(|| Error::Locked(data_dir.into()))?;
        Self::run(Home::create(data_dir)?, lock, bin)
    }

    /// Reaches an existing database: the one that `serve` is running, or else by starting it.
    pub fn attach(data_dir: &Path, bin: Option<&Path>) -> Result<Self, Error> {
        let home = Home::existing(data_dir)?;
        let began = Instant::now();
        loop {
            if let Some(lock) = lock(data_dir, Duration::ZERO)? {
                return Self::run(home, lock, bin);
            }
            if home.ready_process().is_some() {
                return Ok(Self {
                    _supervisor: None,
                    _lock: None,
                    programs: Programs::find(bin, home.version()?)?,
                    home,
                });
            }
            if began.elapsed() > ATTACH_TIMEOUT {
                return Err(Error::Locked(data_dir.into()));
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn run(home: Home, lock: File, bin: Option<&Path>) -> Result<Self, Error> {
        let version = home.version()?;
        let programs = Programs::find(bin, version)?;
        if version.is_none() {
            home.initialise(&programs)?;
        }
        Ok(Self {
            _supervisor: Some(Supervisor::start(home.clone(), programs.clone())?),
            _lock: Some(lock),
            home,
            programs,
        })
    }

    /// How to connect from this process, for as long as `self` lives.
    pub fn options(&self) -> PgConnectOptions {
        // Every option is set, because sqlx takes the others from `PGPORT` and its kin.
        let options = PgConnectOptions::new_without_pgpass()
            .socket(self.home.reachable_path())
            .host("localhost")
            .port(PORT)
            .username(USER)
            .database(DATABASE)
            .ssl_mode(PgSslMode::Disable);
        match options.get_options() {
            None => options,
            // `PGOPTIONS` cannot be cleared, only overruled.
            Some(_) => options.options([
                ("search_path", "public"),
                ("synchronous_commit", "on"),
                ("default_transaction_read_only", "off"),
            ]),
        }
    }

    /// One of PostgreSQL's client programs, such as `pg_dump`, aimed at this database.
    pub fn client(&self, program: &str) -> Result<Command, Error> {
        let Launch { mut command, home } = self.home.launch(&self.programs.path(program))?;
        (command.env("PGHOST", home))
            .env("PGPORT", PORT.to_string())
            .env("PGUSER", USER)
            .arg(format!("--dbname={DATABASE}"));
        Ok(command)
    }
}
