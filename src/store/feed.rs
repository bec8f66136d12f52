//! What a replica reads to keep its memory current.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::{Stream, TryStreamExt};
use sqlx::query;

use super::connection::{column, limit};
use super::error::readable;
use super::{Connection, Error, Result, record};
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
    /// Blank if the node was forgotten or is unreadable, so that no answer from before is served.
    pub node: Node,
}

/// Collects rows, however long that takes, as long as they keep coming.
pub(super) async fn unless_silent<T>(
    mut rows: impl Stream<Item = sqlx::Result<T>> + Unpin,
) -> Result<Vec<T>> {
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

impl Connection {
    pub async fn head(&mut self) -> Result<Head> {
        let query = query!(
            r#"SELECT (SELECT sum(revision) FROM stripes)::bigint AS "revision!", rules_stamp, access_stamp,
                clock_timestamp() AS "now!", pg_is_in_recovery() AS "is_standby!" FROM head"#
        );
        let cause = match unless_silent(query.fetch(self.raw())).await?.pop() {
            None => "the table `head` is empty",
            Some(row) if row.is_standby => "the server is a standby, whose data may be outdated",
            Some(row) => {
                return Ok(Head {
                    revision: row.revision,
                    rules_stamp: row.rules_stamp,
                    access_stamp: row.access_stamp,
                    now: row.now,
                });
            }
        };
        Err(Error::Unavailable(cause.to_owned()))
    }

    pub async fn changed_nodes(&mut self, after: &FeedCursor) -> Result<Vec<ChangedNode>> {
        let (revisions, names): (Vec<_>, Vec<_>) = after.0.values().cloned().unzip();
        let query = query!(
            "SELECT n.name, n.revision, n.record::text, s.stripe FROM stripes s
            LEFT JOIN unnest($1::int[], $2::bigint[], $3::text[]) AS c (stripe, revision, name) USING (stripe),
            LATERAL (
                SELECT name, revision, record FROM nodes
                WHERE stripe = s.stripe AND (revision, name) > (coalesce(c.revision, 0), coalesce(c.name, ''))
                ORDER BY revision, name LIMIT $4
            ) n ORDER BY s.stripe, n.revision, n.name",
            &Vec::from_iter(after.0.keys().copied()),
            &revisions,
            &names,
            limit(NODES_A_STRIPE)
        );
        let rows = unless_silent(query.fetch(self.raw())).await?.into_iter();
        rows.map(|row| {
            let decode = |text| record::decode(text).map_err(|error| error.about(&row.name));
            let node = row.record.as_deref().map(decode).and_then(readable);
            Ok(ChangedNode {
                stripe: row.stripe,
                name: row.name.parse()?,
                revision: row.revision,
                node: node.unwrap_or_default(),
            })
        })
        .collect()
    }

    /// The JSON of each answer that is still kept.
    pub async fn answers(&mut self, ids: &[AnswerId]) -> Result<Vec<(AnswerId, String)>> {
        let query = query!(
            r#"SELECT id AS "id: [u8; 16]", body::text AS "body!" FROM answers WHERE id = ANY($1)"#,
            column(ids, |id| id.0) as _
        );
        let query = query.map(|row| (AnswerId(row.id), row.body));
        unless_silent(query.fetch(self.raw())).await
    }
}
