//! What a replica reads to keep its memory current.

use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::{Stream, TryStreamExt};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{Error, Result, Session, limit};
use crate::engine::answer::AnswerId;
use crate::engine::names::NodeName;
use crate::engine::node::Node;

/// A database that sends nothing for this long counts as down, which leaves time to answer stale within 2 s.
const SILENCE: Duration = Duration::from_millis(1500);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Head {
    pub revision: i64,
    pub rules_stamp: i64,
    pub access_stamp: i64,
    pub now: DateTime<Utc>,
}

/// A place in the order of changes. Many nodes may share a revision.
#[derive(Debug, Clone, Default)]
pub struct FeedCursor {
    pub revision: i64,
    pub name: String,
}

pub struct ChangedNode {
    pub name: NodeName,
    pub revision: i64,
    /// Blank if the node was forgotten.
    pub node: Node,
}

/// Collects rows, however long that takes, as long as they keep coming.
pub(super) async fn unless_silent(
    mut rows: impl Stream<Item = sqlx::Result<PgRow>> + Unpin,
) -> Result<Vec<PgRow>> {
    let mut collected = Vec::new();
    loop {
        match tokio::time::timeout(SILENCE, rows.try_next())
            .await
            .map_err(|_| Error::Silent)??
        {
            Some(row) => collected.push(row),
            None => return Ok(collected),
        }
    }
}

impl Session {
    pub async fn head(&mut self) -> Result<Head> {
        let sql = "SELECT revision, rules_stamp, access_stamp, clock_timestamp(), pg_is_in_recovery() FROM head";
        let rows = unless_silent(sqlx::query(sql).fetch(self.connection())).await?;
        let row = rows
            .first()
            .ok_or_else(|| Error::Unavailable("the table `head` is empty".to_owned()))?;
        if row.try_get(4)? {
            return Err(Error::Unavailable(
                "the server is a standby, whose data may be outdated".to_owned(),
            ));
        }
        Ok(Head {
            revision: row.try_get(0)?,
            rules_stamp: row.try_get(1)?,
            access_stamp: row.try_get(2)?,
            now: row.try_get(3)?,
        })
    }

    pub async fn changed_nodes(
        &mut self,
        after: &FeedCursor,
        count: usize,
    ) -> Result<Vec<ChangedNode>> {
        let sql = "SELECT name, revision, record::text FROM nodes WHERE (revision, name) > ($1, $2) ORDER BY revision, name LIMIT $3";
        let rows = sqlx::query(sql)
            .bind(after.revision)
            .bind(&after.name)
            .bind(limit(count))
            .fetch(self.connection());
        let decode = |row: PgRow| {
            let node = row
                .try_get::<Option<&str>, _>(2)?
                .map(serde_json::from_str)
                .transpose()?
                .unwrap_or_default();
            Ok(ChangedNode {
                name: row.try_get::<String, _>(0)?.try_into()?,
                revision: row.try_get(1)?,
                node,
            })
        };
        unless_silent(rows).await?.into_iter().map(decode).collect()
    }

    /// The JSON of each answer that is still kept.
    pub async fn answers(&mut self, ids: &[AnswerId]) -> Result<Vec<(AnswerId, String)>> {
        let ids: Vec<&[u8]> = ids.iter().map(|id| id.0.as_slice()).collect();
        let rows = sqlx::query("SELECT id, body::text FROM answers WHERE id = ANY($1)")
            .bind(ids)
            .fetch(self.connection());
        unless_silent(rows)
            .await?
            .iter()
            .map(|row| Ok((AnswerId(row.try_get(0)?), row.try_get(1)?)))
            .collect()
    }
}
