//! The fleet in figures. Nothing here reads facts or records, only the small columns copied from them.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Row};

use super::{Result, Session, limit};
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{Node, Tool};
use crate::engine::status::Source;

/// What the overview's columns hold of one node.
#[derive(Default)]
pub(super) struct Standing {
    pub pinned_at: Option<DateTime<Utc>>,
    pub main_tool: Option<Tool>,
    pub environment: Option<EnvName>,
    pub source: Option<Source>,
    pub lacks_facts: bool,
    pub destroyed: bool,
    pub seen_at: Option<DateTime<Utc>>,
}

impl Standing {
    pub fn of(node: &Node) -> Self {
        let tool = node.main_tool();
        Self {
            pinned_at: node.pin.as_ref().map(|pin| pin.created_at),
            main_tool: Some(tool),
            environment: node.served_environment(tool).cloned(),
            source: node.served(tool).map(|served| served.source),
            lacks_facts: node.lacks_report(),
            destroyed: node.is_destroyed(),
            seen_at: node.seen_at,
        }
    }
}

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

fn count(row: &PgRow, column: usize) -> Result<u64> {
    Ok(row.try_get::<i64, _>(column)?.unsigned_abs())
}

fn environment(row: &PgRow, column: usize) -> Result<Option<EnvName>> {
    Ok(row
        .try_get::<Option<String>, _>(column)?
        .map(EnvName::try_from)
        .transpose()?)
}

impl Session {
    /// All nodes but those whose machine was destroyed.
    pub async fn cohorts(&mut self, silent_before: DateTime<Utc>) -> Result<Vec<Cohort>> {
        let sql = "SELECT main_tool, served_environment, served_source, lacks_facts,
                coalesce(greatest(seen_at, CASE WHEN greatest(puppet_at, salt_at) > coalesce(forgotten_at, '-infinity')
                    THEN greatest(puppet_at, salt_at) END) < $1, false),
                count(*), min(name), max(name)
            FROM nodes LEFT JOIN check_ins ON node = name WHERE record IS NOT NULL AND NOT destroyed GROUP BY 1, 2, 3, 4, 5";
        let decode = |row: &PgRow| {
            let mut examples = vec![
                row.try_get::<String, _>(6)?.try_into()?,
                row.try_get::<String, _>(7)?.try_into()?,
            ];
            examples.dedup();
            Ok(Cohort {
                tool: serde_json::from_value(row.try_get::<String, _>(0)?.into())?,
                environment: environment(row, 1)?,
                source: serde_json::from_value(row.try_get::<Option<String>, _>(2)?.into())?,
                lacks_facts: row.try_get(3)?,
                is_silent: row.try_get(4)?,
                count: count(row, 5)?,
                examples,
            })
        };
        let rows = sqlx::query(sql)
            .bind(silent_before)
            .fetch_all(self.connection())
            .await?;
        rows.iter().map(decode).collect()
    }

    /// How many nodes have this trouble, and the most pressing few.
    pub async fn troubled_nodes(
        &mut self,
        trouble: Trouble,
        few: usize,
    ) -> Result<(u64, Vec<NodeName>)> {
        let (condition, order, time) = match trouble {
            Trouble::Held => ("held", "name", None),
            Trouble::PinEndsBefore(time) => (
                "pinned AND pin_expires_at > now() AND pin_expires_at < $2",
                "pin_expires_at",
                Some(time),
            ),
            Trouble::PinnedBefore(time) => ("pinned AND pinned_at < $2", "pinned_at", Some(time)),
        };
        let sql = format!(
            "SELECT name, count(*) OVER () FROM nodes WHERE {condition} AND NOT destroyed ORDER BY {order}, name LIMIT $1"
        );
        let mut query = sqlx::query(AssertSqlSafe(sql)).bind(limit(few));
        if let Some(time) = time {
            query = query.bind(time);
        }
        let rows = query.fetch_all(self.connection()).await?;
        let names = rows
            .iter()
            .map(|row| Ok(row.try_get::<String, _>(0)?.try_into()?));
        let total = rows.first().map_or(Ok(0), |row| count(row, 1))?;
        Ok((total, names.collect::<Result<_>>()?))
    }

    /// A node's first answer is no move.
    pub async fn count_moves(
        &mut self,
        since: DateTime<Utc>,
        step: TimeDelta,
    ) -> Result<Vec<MoveCount>> {
        let sql = "SELECT date_bin($2 * interval '1 second', at, $1), to_environment, count(*) FROM events
            WHERE kind = 'node.moved' AND from_environment IS NOT NULL AND at >= $1 GROUP BY 1, 2";
        let seconds = step.num_seconds().max(1);
        let decode = |row: &PgRow| {
            let offset = row.try_get::<DateTime<Utc>, _>(0)? - since;
            Ok(MoveCount {
                step: usize::try_from(offset.num_seconds() / seconds).unwrap_or_default(),
                to: environment(row, 1)?,
                count: count(row, 2)?,
            })
        };
        let rows = sqlx::query(sql)
            .bind(since)
            .bind(seconds)
            .fetch_all(self.connection())
            .await?;
        rows.iter().map(decode).collect()
    }

    pub async fn first_event_time(&mut self) -> Result<Option<DateTime<Utc>>> {
        Ok(sqlx::query_scalar("SELECT min(at) FROM events")
            .fetch_one(self.connection())
            .await?)
    }

    pub async fn has_more_nodes_than(&mut self, count: usize) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT FROM nodes WHERE record IS NOT NULL OFFSET $1)";
        Ok(sqlx::query_scalar(sql)
            .bind(limit(count))
            .fetch_one(self.connection())
            .await?)
    }
}
