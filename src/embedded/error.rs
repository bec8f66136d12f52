//! Why the private database cannot run.

use std::io;
use std::path::{Path, PathBuf};

pub(super) const OLDEST: u32 = 14;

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
        "found no PostgreSQL {OLDEST} or newer; install it (`apt install postgresql`), or set `postgres_bin` or `--database-url`"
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

pub(super) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    let path = path.to_owned();
    move |cause| Error::Io {
        action,
        path,
        cause,
    }
}
