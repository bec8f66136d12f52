//! Database failures, sorted by what the caller can do about them.

use crate::engine::names::NameError;

pub(super) const LOCK_TIMEOUT: &str = "55P03";

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Trying again later may work.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    #[error("the database does not answer")]
    Silent,
    /// Postgres cannot hold a value that came from a user.
    #[error("the database cannot store this: {0}")]
    Unstorable(String),
    #[error("the name is taken")]
    Duplicate,
    /// The database is there, but holdfast must not use it as it is.
    #[error("{0}")]
    Unsuitable(String),
    #[error("a stored record is unreadable: {0}")]
    Corrupt(String),
    #[error("the database refused: {0}")]
    Refused(sqlx::Error),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error as Sqlx;
        match &error {
            Sqlx::Io(_)
            | Sqlx::Tls(_)
            | Sqlx::Protocol(_)
            | Sqlx::PoolTimedOut
            | Sqlx::PoolClosed => Self::Unavailable(error.to_string()),
            Sqlx::Database(database) => match database.code().unwrap_or_default().as_bytes() {
                b"23505" => Self::Duplicate,
                [b'2', b'2', ..] | [b'5', b'4', ..] => {
                    Self::Unstorable(database.message().to_owned())
                }
                // Lost connections, transaction time-outs, deadlocks, lack of resources, lock time-outs and shutdowns.
                [b'0', b'8', ..]
                | [b'2', b'5', ..]
                | [b'4', b'0', ..]
                | [b'5', b'3' | b'5' | b'7' | b'8', ..] => {
                    Self::Unavailable(database.message().to_owned())
                }
                _ => Self::Refused(error),
            },
            _ => Self::Refused(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        // The message may quote the stored value, which may be a secret.
        Self::Corrupt(format!("unexpected JSON at column {}", error.column()))
    }
}

impl From<NameError> for Error {
    fn from(error: NameError) -> Self {
        Self::Corrupt(error.0)
    }
}

impl Error {
    /// The message without the words that the database is unavailable.
    pub(crate) fn cause(&self) -> String {
        match self {
            Self::Unavailable(cause) => cause.clone(),
            other => other.to_string(),
        }
    }

    /// Names the node whose row could not be read.
    pub(super) fn about(self, node: &str) -> Self {
        match self {
            Self::Corrupt(cause) => Self::Corrupt(format!("that of the node `{node}` has {cause}")),
            other => other,
        }
    }
}

/// Logs a row that cannot be read, so that the others can be used.
pub(super) fn readable<T>(row: Result<T>) -> Option<T> {
    row.inspect_err(|error| tracing::error!(%error, "skipped a row"))
        .ok()
}

/// The outcome of a statement, or nothing if it failed with this SQLSTATE.
pub(super) fn unless_code<T>(code: &str, outcome: sqlx::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(code) => Ok(None),
        other => Ok(Some(other?)),
    }
}
