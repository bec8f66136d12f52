//! A private PostgreSQL: the installed server, run for holdfast alone, with no TCP port.
//!
//! `DATA_DIR/postgres` is closed to other users and holds the socket; the cluster is in its `data`.

mod home;
mod programs;
mod supervisor;

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use sqlx::postgres::{PgConnectOptions, PgSslMode};

use home::{Home, Launch};
pub use programs::Programs;
use supervisor::Supervisor;

const USER: &str = "holdfast";
const DATABASE: &str = "postgres";
/// Only names the socket.
const PORT: u16 = 5432;
/// A process that was killed a moment ago may still hold the lock.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const ATTACH_PATIENCE: Duration = Duration::from_secs(30);

/// Why the private database cannot run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} `{path}`: {cause}")]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("`{0}` is in use by another holdfast process; stop it, or choose another `--data-dir`")]
    Locked(PathBuf),
    #[error(
        "`{0}` holds no database; give the server's `--data-dir`, `--database-url` or `--config`"
    )]
    NoDatabase(PathBuf),
    #[error(
        "found no PostgreSQL {oldest} or newer; install it (`apt install postgresql`), or set `postgres_bin` or `--database-url`",
        oldest = programs::OLDEST
    )]
    NotInstalled,
    #[error(
        "the database was made by PostgreSQL {0}, which was not found; install that version, or set `postgres_bin` to its folder"
    )]
    VersionNotInstalled(u32),
    #[error(
        "found no `{0}` of version {1} or newer; install `postgresql-client-{1}`, or set `postgres_bin`"
    )]
    ClientNotInstalled(String, u32),
    #[error("`{0}` belongs to another user; run as that user or as root")]
    NotOurs(PathBuf),
    #[error("`{0}` is too long a path for a socket; choose a shorter `--data-dir`")]
    PathTooLong(PathBuf),
    #[error("an earlier PostgreSQL is still running in `{0}`; end it, then start again")]
    StillRunning(PathBuf),
    #[error("`{program}` failed: {output}")]
    Failed {
        program: &'static str,
        output: String,
    },
}

fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    let path = path.to_owned();
    move |cause| Error::Io {
        action,
        path,
        cause,
    }
}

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
        let lock = lock(data_dir, LOCK_PATIENCE)?.ok_or_else(|| Error::Locked(data_dir.into()))?;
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
            if began.elapsed() > ATTACH_PATIENCE {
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
            .ssl_mode(PgSslMode::Disable)
            .application_name("holdfast");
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

/// Locks a folder until the file is closed, or gives `None` if another process keeps holding it.
fn lock(dir: &Path, patience: Duration) -> Result<Option<File>, Error> {
    let file = File::open(dir).map_err(cannot("open", dir))?;
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(cause)) => return Err(cannot("lock", dir)(cause)),
            Err(TryLockError::WouldBlock) if began.elapsed() >= patience => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}
