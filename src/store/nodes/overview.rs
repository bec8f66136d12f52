//! The fleet in figures. Nothing here reads facts or records, only the small columns copied from them.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::{query, query_scalar};

use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::Tool;
use crate::engine::status::Source;
use crate::store::connection::{column, legal, limit, word};
use crate::store::{Connection, Result};

/// Nodes that are alike in all that the overview shows.
#[derive(Debug)]
pub struct Cohort {
    pub tool: Tool,
    pub environment: Option<EnvName>,
    /// Absent for nodes that were never served.
    pub source: Option<Source>,
    pub lacks_facts: bool,
    pub is_silent: bool,
    pub count: u64,
    /// The first and the last by name.
    pub examples: Vec<NodeName>,
}

#[derive(Debug)]
pub struct MoveCount {
    /// Which interval, counted from the start of the period.
    pub step: usize,
    pub to: Option<EnvName>,
    pub count: u64,
}

#[derive(Debug, Clone, Copy)]
pub enum Trouble {
    Held,
    PinEndsBefore(DateTime<Utc>),
    PinnedBefore(DateTime<Utc>),
}

impl Connection {
    /// All nodes but those whose machine was destroyed. Runs are looked up only for those that have not asked lately.
    pub async fn cohorts(&mut self, silent_before: DateTime<Utc>) -> Result<Vec<Cohort>> {
        let query = query!(
            r#"SELECT main_tool, served_environment, served_source, lacks_facts, destroyed,
                CASE WHEN asked_at >= $1 THEN false ELSE greatest(asked_at, (SELECT max(at) FROM runs WHERE runs.node = name AND at > known_since)) < $1 END AS is_silent,
                count(*) AS "count!", array_remove(ARRAY[min(name), nullif(max(name), min(name))], NULL) AS "examples!"
            FROM nodes LEFT JOIN check_ins ON node = name, LATERAL (SELECT coalesce(forgotten_at, '-infinity') AS known_since) known,
                LATERAL (SELECT greatest(seen_at, CASE WHEN greatest(puppet_at, salt_at) > known_since THEN greatest(puppet_at, salt_at) END) AS asked_at) asked
            WHERE record IS NOT NULL GROUP BY 1, 2, 3, 4, 5, 6"#,
            silent_before
        );
        let rows = query.fetch_all(self.raw()).await?.into_iter();
        // Nodes with a word from a later release still count, though not under that word.
        let cohorts = rows.filter(|row| !row.destroyed).map(|row| Cohort {
            tool: word(&row.main_tool).unwrap_or(Tool::Puppet),
            environment: row.served_environment.and_then(|name| name.parse().ok()),
            source: row.served_source.and_then(|source| word(&source).ok()),
            lacks_facts: row.lacks_facts,
            is_silent: row.is_silent == Some(true),
            count: row.count.unsigned_abs(),
            examples: legal(row.examples),
        });
        Ok(cohorts.collect())
    }

    /// How many nodes have this trouble, and the most urgent `count` of them.
    pub async fn troubled_nodes(
        &mut self,
        trouble: Trouble,
        count: usize,
    ) -> Result<(u64, Vec<NodeName>)> {
        let (ends_before, pinned_before) = match trouble {
            Trouble::Held => (None, None),
            Trouble::PinEndsBefore(time) => (Some(time), None),
            Trouble::PinnedBefore(time) => (None, Some(time)),
        };
        let query = query!(
            r#"SELECT name AS "name!", count(*) OVER () AS "total!" FROM (
                SELECT name, destroyed, NULL::timestamptz AS urgency FROM nodes WHERE held AND $1
                UNION ALL SELECT name, destroyed, pin_expires_at FROM nodes WHERE pinned AND pin_expires_at > now() AND pin_expires_at < $2
                UNION ALL SELECT name, destroyed, pinned_at FROM nodes WHERE pinned AND pinned_at < $3
            ) troubled WHERE NOT destroyed ORDER BY urgency, name LIMIT $4"#,
            matches!(trouble, Trouble::Held),
            ends_before,
            pinned_before,
            limit(count)
        );
        let rows = query.fetch_all(self.raw()).await?;
        let total = rows.first().map_or(0, |row| row.total.unsigned_abs());
        Ok((total, legal(column(&rows, |row| row.name.clone()))))
    }

    /// A node's first answer is no move.
    pub async fn count_moves(
        &mut self,
        since: DateTime<Utc>,
        step: TimeDelta,
    ) -> Result<Vec<MoveCount>> {
        let seconds = step.num_seconds().max(1);
        let query = query!(
            r#"SELECT date_bin($2::bigint * interval '1 second', at, $1) AS "start!", to_environment, count(*) AS "count!" FROM events
            WHERE kind = 'node.moved' AND from_environment IS NOT NULL AND at >= $1 GROUP BY 1, 2"#,
            since,
            seconds
        );
        let query = query.map(|row| MoveCount {
            step: usize::try_from((row.start - since).num_seconds() / seconds).unwrap_or_default(),
            to: row.to_environment.and_then(|name| name.parse().ok()),
            count: row.count.unsigned_abs(),
        });
        Ok(query.fetch_all(self.raw()).await?)
    }

    pub async fn first_event_time(&mut self) -> Result<Option<DateTime<Utc>>> {
        let query = query_scalar!("SELECT min(at) FROM events");
        Ok(query.fetch_one(self.raw()).await?)
    }

    pub async fn has_more_nodes_than(&mut self, count: usize) -> Result<bool> {
        let query = query_scalar!(
            r#"SELECT EXISTS (SELECT FROM nodes WHERE record IS NOT NULL OFFSET $1) AS "more!""#,
            limit(count)
        );
        Ok(query.fetch_one(self.raw()).await?)
    }
}
