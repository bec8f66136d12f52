//! The database that the settings name, whether private or external.

use sqlx::postgres::PgConnectOptions;

use crate::config::{self, Config};
use crate::embedded::{self, Postgres};
use crate::store::{self, Target};

/// Keep it for as long as its connections are in use.
pub enum Database {
    Private(Postgres),
    External(Box<PgConnectOptions>),
}

impl Database {
    /// Makes and starts a private database, which no other process may be running.
    pub fn start(config: &Config) -> Result<Self, embedded::Error> {
        match &config.database {
            config::Database::Private { data_dir } => {
                Postgres::start(data_dir, config.postgres_bin.as_deref()).map(Self::Private)
            }
            config::Database::External { options, .. } => Ok(Self::External(options.clone())),
        }
    }

    /// Reaches an existing database, whether or not `serve` is running.
    pub fn attach(config: &Config) -> Result<Self, embedded::Error> {
        match &config.database {
            config::Database::Private { data_dir } => {
                Postgres::attach(data_dir, config.postgres_bin.as_deref()).map(Self::Private)
            }
            config::Database::External { options, .. } => Ok(Self::External(options.clone())),
        }
    }

    /// All the hosts that `config` names.
    pub(crate) fn target(&self, config: &Config) -> store::Result<Target> {
        match &config.database {
            config::Database::External { url, .. } => Target::from_url(url),
            config::Database::Private { .. } => Ok(self.options().into()),
        }
    }

    /// Those of the first host.
    pub fn options(&self) -> PgConnectOptions {
        match self {
            Self::Private(postgres) => postgres.options(),
            Self::External(options) => (**options).clone(),
        }
    }
}
