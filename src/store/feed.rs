//! What a replica reads to keep its memory current.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::query;

use super::connection::{column, limit, unless_silent};
use super::error::readable;
use super::{Connection, Error, Result, record};
use crate::engine::names::NodeName;
use crate::engine::node::Node;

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

impl ChangedNode {
    fn read(
        (stripe, name): (i32, String),
        revision: i64,
        record: Option<String>,
        trim: fn(&mut Node),
    ) -> Result<Self> {
        let decode = |text| record::decode(text).map_err(|error| error.about(&name));
        let node = record.as_deref().map(decode).and_then(readable);
        let mut node = node.unwrap_or_default();
        trim(&mut node);
        Ok(Self {
            stripe,
            name: name.try_into()?,
            revision,
            node,
        })
    }
}

/// The head, with what else decides how a replica follows it.
pub(crate) struct FeedState {
    pub head: Head,
    pub is_standby: bool,
    /// Rises when nodes' rows are deleted.
    pub generation: i64,
}

impl Connection {
    pub(crate) async fn feed_state(&mut self) -> Result<FeedState> {
        let query = query!(
            r#"SELECT (SELECT sum(revision) FROM stripes)::bigint AS "revision!", rules_stamp, access_stamp,
                clock_timestamp() AS "now!", pg_is_in_recovery() AS "is_standby!", generation FROM head, retention"#
        );
        let row = unless_silent(query.fetch(self.raw())).await?.pop();
        let row = row.ok_or_else(|| Error::Unavailable("the table `head` is empty".to_owned()))?;
        let head = Head {
            revision: row.revision,
            rules_stamp: row.rules_stamp,
            access_stamp: row.access_stamp,
            now: row.now,
        };
        Ok(FeedState {
            head,
            is_standby: row.is_standby,
            generation: row.generation,
        })
    }

    /// `trim` sees each record as it arrives, and can drop what would take too much memory.
    pub(crate) async fn changes(
        &mut self,
        after: &FeedCursor,
        trim: fn(&mut Node),
    ) -> Result<Vec<ChangedNode>> {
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
        let query = query
            .map(|row| ChangedNode::read((row.stripe, row.name), row.revision, row.record, trim));
        let rows = unless_silent(query.fetch(self.raw())).await?;
        rows.into_iter().collect()
    }

    /// As [`Self::changes`], for these nodes, whether or not they exist.
    pub(crate) async fn records_of(
        &mut self,
        names: &[NodeName],
        trim: fn(&mut Node),
    ) -> Result<Vec<ChangedNode>> {
        let query = query!(
            r#"SELECT wanted AS "name!", coalesce(revision, 0) AS "revision!", record::text
            FROM unnest($1::text[]) wanted LEFT JOIN nodes ON name = wanted"#,
            column(names, NodeName::as_str) as _
        );
        let query =
            query.map(|row| ChangedNode::read((0, row.name), row.revision, row.record, trim));
        let rows = unless_silent(query.fetch(self.raw())).await?;
        rows.into_iter().collect()
    }
}
