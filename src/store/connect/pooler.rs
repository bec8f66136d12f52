//! Refuses a pooler that shares server connections between clients.
//!
//! Prepared statements have the same names on every connection. Where connections are shared, a query
//! can run another's statement and take its rows for its own. Connection settings and locks are lost too.

use sqlx::{Executor, PgConnection, Row};

use crate::store::{Error, Result};

/// Which client asks next. This order shows a pooler that reuses its latest connection, and one that takes turns.
const TURNS: [bool; 10] = [
    true, true, false, false, true, false, true, true, false, true,
];

pub async fn require_sessions(first: &mut PgConnection, second: &mut PgConnection) -> Result<()> {
    let (of_first, of_second) = (process(first).await?, process(second).await?);
    let mut separate = of_first != of_second;
    for is_first in TURNS {
        separate = separate
            && match is_first {
                true => process(first).await? == of_first,
                false => process(second).await? == of_second,
            };
    }
    if separate {
        return Ok(());
    }
    Err(Error::Unsuitable(
        "the database is behind a pooler in transaction or statement mode, which can mix up the results of queries; set `pool_mode = session`, or connect directly".to_owned(),
    ))
}

/// Text without arguments is sent as a simple query, which no pooler can confuse.
async fn process(connection: &mut PgConnection) -> Result<i32> {
    Ok(connection
        .fetch_one("SELECT pg_backend_pid()")
        .await?
        .try_get(0)?)
}
