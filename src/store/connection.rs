//! A connection, whose methods in the other files are the queries.

use std::str::FromStr;
use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use serde::de::DeserializeOwned;
use sqlx::pool::PoolConnection;
use sqlx::{Executor, PgConnection, Postgres, Transaction};

use super::error::{LOCK_TIMEOUT, unless_code};
use super::{Error, Result};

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
    pub(super) fn begin(self) -> &'static str {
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

pub struct Connection(pub(super) Handle);

pub(super) enum Handle {
    Pooled(PoolConnection<Postgres>),
    Transaction(Transaction<'static, Postgres>),
    Dedicated(PgConnection),
}

impl Connection {
    pub async fn commit(self) -> Result<()> {
        if let Handle::Transaction(transaction) = self.0 {
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Tries for a moment to take the lock that keeps out every node's transaction. It never waits long, because they would all queue behind it.
    pub(crate) async fn try_exclude_nodes(&mut self) -> Result<bool> {
        let attempt = "SAVEPOINT excluding; SET LOCAL lock_timeout = '100ms'; SELECT pg_advisory_xact_lock(8144, 1); SET LOCAL lock_timeout = '1s'";
        let is_held = unless_code(LOCK_TIMEOUT, self.raw().execute(attempt).await)?.is_some();
        if !is_held {
            self.raw().execute("ROLLBACK TO excluding").await?;
        }
        Ok(is_held)
    }

    pub(super) fn raw(&mut self) -> &mut PgConnection {
        match &mut self.0 {
            Handle::Pooled(connection) => connection,
            Handle::Transaction(transaction) => transaction,
            Handle::Dedicated(connection) => connection,
        }
    }
}

/// Gives up on a database that sends nothing for so long that there is just time to answer stale within 2 s.
pub(super) async fn next_unless_silent<T>(
    rows: &mut (impl Stream<Item = sqlx::Result<T>> + Unpin),
) -> Result<Option<T>> {
    let next = tokio::time::timeout(Duration::from_millis(1500), rows.try_next());
    Ok(next.await.map_err(|_| Error::Silent)??)
}

/// Collects rows, however long that takes, as long as they keep coming.
pub(super) async fn unless_silent<T>(
    mut rows: impl Stream<Item = sqlx::Result<T>> + Unpin,
) -> Result<Vec<T>> {
    let mut collected = Vec::new();
    while let Some(row) = next_unless_silent(&mut rows).await? {
        collected.push(row);
    }
    Ok(collected)
}

/// Collects rows until their weight has used up `room`, so at least one. The rest are read and dropped.
pub(super) async fn take_within<T>(
    mut rows: impl Stream<Item = sqlx::Result<T>> + Unpin,
    room: &mut usize,
    weight: impl Fn(&T) -> usize,
) -> Result<Vec<T>> {
    let mut taken = Vec::new();
    while *room > 0
        && let Some(row) = rows.try_next().await?
    {
        *room = room.saturating_sub(weight(&row));
        taken.push(row);
    }
    Ok(taken)
}

/// A page size as SQL takes it.
pub(super) fn limit(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// One field of every row, to bind as an array.
pub(super) fn column<'a, T, U>(rows: &'a [T], field: impl Fn(&'a T) -> U) -> Vec<U> {
    rows.iter().map(field).collect()
}

/// Leaves out a name that only a later release allows.
pub(super) fn legal<T: FromStr, C: FromIterator<T>>(names: Vec<String>) -> C {
    names.iter().filter_map(|name| name.parse().ok()).collect()
}

/// Reads a column that holds a variant's name.
pub(super) fn word<T: DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_value(text.into())?)
}
