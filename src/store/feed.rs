//! What a replica reads to keep its memory current.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::{Stream, TryStreamExt};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{Error, Result, Session, limit};
use crate::engine::answer_id::AnswerId;
use crate::engine::names::NodeName;
use crate::engine::node::Node;

/// A database that sends nothing for this long counts as down, which leaves time to answer stale within 2 s.
const SILENCE: Duration = Duration::from_millis(1500);
/// Requests wait for a whole read, so a large change is read in several.
const NODES_A_STRIPE: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Head {
    /// The sum of the stripes' revisions.
    pub revision: i64,
    pub rules_stamp: i64,
    pub access_stamp: i64,
    pub now: DateTime<Utc>,
}

/// For each stripe that has been read from, the revision and the name of the last node read.
#[derive(Debug, Clone, Default)]
pub struct FeedCursor(BTreeMap<i32, (i64, String)>);

impl FeedCursor {
    /// Moves past the nodes, and says whether they were the last of every stripe.
    pub fn advance(&mut self, changed: &[ChangedNode]) -> bool {
        let mut is_complete = true;
        for of_stripe in changed.chunk_by(|one, next| one.stripe == next.stripe) {
            is_complete &= of_stripe.len() < NODES_A_STRIPE;
            self.0.extend(
                of_stripe
                    .last()
                    .map(|last| (last.stripe, (last.revision, last.name.to_string()))),
            );
        }
        is_complete
    }
}

pub struct ChangedNode {
    stripe: i32,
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
        let sql = "SELECT (SELECT sum(revision) FROM stripes)::bigint,
            rules_stamp, access_stamp, clock_timestamp(), pg_is_in_recovery() FROM head";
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

    pub async fn changed_nodes(&mut self, after: &FeedCursor) -> Result<Vec<ChangedNode>> {
        let sql = "SELECT n.name, n.revision, n.record::text, s.stripe FROM stripes s
            LEFT JOIN unnest($1::int[], $2::bigint[], $3::text[]) AS c (stripe, revision, name) USING (stripe),
            LATERAL (
                SELECT name, revision, record FROM nodes
                WHERE stripe = s.stripe AND (revision, name) > (coalesce(c.revision, 0), coalesce(c.name, ''))
                ORDER BY revision, name LIMIT $4
            ) n ORDER BY s.stripe, n.revision, n.name";
        let rows = sqlx::query(sql)
            .bind(after.0.keys().copied().collect::<Vec<_>>())
            .bind(
                after
                    .0
                    .values()
                    .map(|(revision, _)| *revision)
                    .collect::<Vec<_>>(),
            )
            .bind(
                after
                    .0
                    .values()
                    .map(|(_, name)| name.as_str())
                    .collect::<Vec<_>>(),
            )
            .bind(limit(NODES_A_STRIPE))
            .fetch(self.connection());
        let decode = |row: PgRow| {
            let node = row
                .try_get::<Option<&str>, _>(2)?
                .map(serde_json::from_str)
                .transpose()?
                .unwrap_or_default();
            Ok(ChangedNode {
                stripe: row.try_get(3)?,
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
