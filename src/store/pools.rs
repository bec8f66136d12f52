//! Hands out connections.

use parking_lot::RwLock;
use sqlx::PgPool;
use sqlx::postgres::PgConnectOptions;

use super::connection::Handle;
use super::{Connection, Lock, Result, connect, pooler};

/// Separate pools, so that plans and imports never take the connections that classification needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Classification,
    Administration,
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

    fn pool(&self, pool: Pool) -> PgPool {
        let pools = self.pools.read();
        match pool {
            Pool::Classification => pools.0.clone(),
            Pool::Administration => pools.1.clone(),
        }
    }

    /// Abandons every pooled connection. After an outage any of them may hang for ever.
    pub fn replace_pools(&self) {
        *self.pools.write() = connect::pools(&self.options, self.pool_size);
    }

    /// The open and the idle connections of a pool.
    pub fn pool_state(&self, pool: Pool) -> (u32, usize) {
        let pool = self.pool(pool);
        (pool.size(), pool.num_idle())
    }

    /// A connection outside any transaction.
    pub async fn read(&self, pool: Pool) -> Result<Connection> {
        Ok(Connection(Handle::Pooled(self.pool(pool).acquire().await?)))
    }

    /// A connection in a transaction, which is rolled back unless it is committed.
    pub async fn begin(&self, pool: Pool, lock: Lock) -> Result<Connection> {
        Ok(Connection(Handle::Transaction(
            self.pool(pool).begin_with(lock.begin()).await?,
        )))
    }

    /// Checks again, since a pooler's mode can change under open connections.
    pub(crate) async fn check_pooler(&self) -> Result<()> {
        let mut first = self.read(Pool::Administration).await?;
        let mut second = self.read(Pool::Administration).await?;
        pooler::require_sessions(first.raw(), second.raw()).await
    }

    /// A connection outside the pools, which no amount of other work can delay.
    pub async fn dedicated(&self) -> Result<Connection> {
        Ok(Connection(Handle::Dedicated(
            connect::single(&self.options).await?,
        )))
    }
}
