//! All SQL. A [`Store`] hands out [`Session`]s, whose methods are the queries.

mod check_ins;
mod commit;
mod connect;
mod credentials;
mod error;
mod events;
mod facts;
mod feed;
mod history;
mod migration;
mod nodes;
mod overview;
mod policies;
mod pooler;
mod projection;
mod sign_ins;
mod survey;

use parking_lot::RwLock;
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgConnectOptions;
use sqlx::{PgConnection, PgPool, Postgres, Transaction};

pub use check_ins::CheckIn;
pub use commit::{Batch, NewEvent};
pub use credentials::{CredentialKind, StoredCredential};
pub use error::Error;
pub use events::EventQuery;
pub use feed::{ChangedNode, FeedCursor, Head};
pub use nodes::{LockedNode, NodeRow, StoredNode};
pub use overview::{Cohort, MoveCount, Trouble};
pub use policies::{NewPolicy, StoredPolicy};
pub use projection::Projection;
pub use sign_ins::SecretKind;
pub use survey::{Contents, Survey, survey};

pub type Result<T> = std::result::Result<T, Error>;

/// Separate pools, so that plans and imports never take the connections that classification needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Classification,
    Administration,
}

/// What a transaction keeps others from doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    /// Changes one node. The policy and the environment lists stay as they are.
    Node,
    /// Changes many nodes. One such transaction runs at a time, so that they cannot deadlock.
    Nodes,
    /// Changes the policy or an environment list, while no node changes.
    Rules,
    /// Changes neither nodes nor rules.
    Nothing,
}

impl Lock {
    /// The advisory locks share the key 8144, holdfast's port, to keep clear of other programs'.
    fn begin(self) -> &'static str {
        match self {
            Self::Node => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock_shared(8144, 1)"
            }
            Self::Nodes => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(8144, 2); SELECT pg_advisory_xact_lock_shared(8144, 1)"
            }
            Self::Rules => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(8144, 2); SELECT pg_advisory_xact_lock(8144, 1)"
            }
            Self::Nothing => "BEGIN ISOLATION LEVEL READ COMMITTED",
        }
    }
}

pub struct Store {
    options: PgConnectOptions,
    pool_size: u32,
    pools: RwLock<(PgPool, PgPool)>,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(options: PgConnectOptions, pool_size: u32) -> Result<Self> {
        connect::migrate(&options).await?;
        let pools = RwLock::new(connect::pools(&options, pool_size));
        Ok(Self {
            options,
            pool_size,
            pools,
        })
    }

    fn pool(&self, lane: Lane) -> PgPool {
        let pools = self.pools.read();
        match lane {
            Lane::Classification => pools.0.clone(),
            Lane::Administration => pools.1.clone(),
        }
    }

    /// Abandons every pooled connection. After an outage any of them may hang for ever.
    pub fn replace_pools(&self) {
        *self.pools.write() = connect::pools(&self.options, self.pool_size);
    }

    /// The open and the idle connections of a pool.
    pub fn pool_state(&self, lane: Lane) -> (u32, usize) {
        let pool = self.pool(lane);
        (pool.size(), pool.num_idle())
    }

    /// A session outside any transaction.
    pub async fn read(&self, lane: Lane) -> Result<Session> {
        Ok(Session(Connection::Pooled(
            self.pool(lane).acquire().await?,
        )))
    }

    /// A session in a transaction, which is rolled back unless it is committed.
    pub async fn begin(&self, lane: Lane, lock: Lock) -> Result<Session> {
        Ok(Session(Connection::Transaction(
            self.pool(lane).begin_with(lock.begin()).await?,
        )))
    }

    /// A session on a connection of its own, which no amount of other work can delay.
    pub async fn dedicated(&self) -> Result<Session> {
        Ok(Session(Connection::Dedicated(
            connect::single(&self.options).await?,
        )))
    }
}

pub struct Session(Connection);

enum Connection {
    Pooled(PoolConnection<Postgres>),
    Transaction(Transaction<'static, Postgres>),
    Dedicated(PgConnection),
}

impl Session {
    fn connection(&mut self) -> &mut PgConnection {
        match &mut self.0 {
            Connection::Pooled(connection) => connection,
            Connection::Transaction(transaction) => transaction,
            Connection::Dedicated(connection) => connection,
        }
    }
}

/// A page size as SQL takes it.
fn limit(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// One field of every row, to bind as an array.
fn column<'a, T, U>(rows: &'a [T], field: impl Fn(&'a T) -> U) -> Vec<U> {
    rows.iter().map(field).collect()
}
