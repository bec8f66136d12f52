//! A connection, whose methods in the other files are the queries.

use std::str::FromStr;

use serde::de::DeserializeOwned;
use sqlx::pool::PoolConnection;
use sqlx::{PgConnection, Postgres, Transaction};

use super::Result;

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

    pub(super) fn raw(&mut self) -> &mut PgConnection {
        match &mut self.0 {
            Handle::Pooled(connection) => connection,
            Handle::Transaction(transaction) => transaction,
            Handle::Dedicated(connection) => connection,
        }
    }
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
