//! Hands out connections.

use std::sync::Arc;

use parking_lot::RwLock;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection as _, PgConnection, PgPool};

use super::connect::{Endpoint, Target, pooler, schema, session};
use super::connection::Handle;
use super::{Connection, Lock, Result};

/// Separate pools, so that plans and imports never take the connections that classification needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Classification,
    Administration,
}

pub struct Store {
    pub(crate) target: Target,
    endpoint: RwLock<Arc<Endpoint>>,
    pub(crate) pool_size: u32,
    pools: RwLock<(PgPool, PgPool)>,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(options: PgConnectOptions, pool_size: u32) -> Result<Self> {
        Self::connect(options.into(), pool_size).await
    }

    pub(crate) async fn connect(target: Target, pool_size: u32) -> Result<Self> {
        let (endpoint, mut connection) = target.locate().await?;
        session::prepare(&mut connection, &endpoint.schema, false).await?;
        schema::migrate(&mut connection, &endpoint.schema).await?;
        connection.close().await?;
        let endpoint = Arc::new(endpoint);
        let pools = RwLock::new(session::pools(&endpoint, pool_size));
        Ok(Self {
            target,
            endpoint: RwLock::new(endpoint),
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
        *self.pools.write() = session::pools(&self.endpoint.read(), self.pool_size);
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

    /// A connection that only reads, and sees the database as of one moment.
    pub(crate) async fn snapshot(&self) -> Result<Connection> {
        let pool = self.pool(Pool::Administration);
        let transaction = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY");
        Ok(Connection(Handle::Transaction(transaction.await?)))
    }

    /// Checks again, since a pooler's mode can change under open connections.
    pub(crate) async fn check_pooler(&self, own: &mut Connection) -> Result<()> {
        match self.pool(Pool::Administration).try_acquire() {
            Some(mut pooled) => pooler::require_sessions(own.raw(), &mut pooled).await,
            None => Ok(()),
        }
    }

    /// A connection outside the pools, which no amount of other work can delay.
    /// The host is chosen anew, and is the one that [`Self::replace_pools`] then uses.
    pub async fn dedicated(&self) -> Result<Connection> {
        let (endpoint, mut connection) = self.target.locate().await?;
        endpoint.schema.name()?;
        session::prepare(&mut connection, &endpoint.schema, true).await?;
        *self.endpoint.write() = Arc::new(endpoint);
        Ok(Connection(Handle::Dedicated(connection)))
    }

    /// Another connection outside the pools, to the same host.
    pub(crate) async fn another(&self) -> Result<Connection> {
        let endpoint = self.endpoint.read().clone();
        let mut connection = PgConnection::connect_with(&endpoint.options).await?;
        session::prepare(&mut connection, &endpoint.schema, false).await?;
        Ok(Connection(Handle::Dedicated(connection)))
    }
}
