//! What nodes were served in the past.

use chrono::{DateTime, Utc};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{Result, Session, limit};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::wire::nodes::HistoryEntry;

fn decode(row: &PgRow) -> Result<HistoryEntry> {
    Ok(HistoryEntry {
        id: row.try_get(0)?,
        name: row.try_get::<String, _>(1)?.try_into()?,
        tool: serde_json::from_value(row.try_get::<String, _>(2)?.into())?,
        since: row.try_get(3)?,
        policy_version: row.try_get(4)?,
        placement: serde_json::from_str(row.try_get(5)?)?,
        answer: row
            .try_get::<Option<&str>, _>(6)?
            .map(serde_json::from_str)
            .transpose()?,
    })
}

impl Session {
    /// Newest first, without the answers.
    pub async fn history(
        &mut self,
        name: &NodeName,
        before_id: Option<i64>,
        count: usize,
    ) -> Result<Vec<HistoryEntry>> {
        let sql =
            "SELECT id, node, tool, since, policy_version, placement::text, NULL::text FROM history
            WHERE node = $1 AND id < $2 ORDER BY id DESC LIMIT $3";
        let query = sqlx::query(sql)
            .bind(name.as_str())
            .bind(before_id.unwrap_or(i64::MAX))
            .bind(limit(count));
        query
            .fetch_all(self.connection())
            .await?
            .iter()
            .map(decode)
            .collect()
    }

    /// The entry in force at a time, or the latest, with its answer.
    pub async fn history_entry(
        &mut self,
        name: &NodeName,
        tool: Tool,
        at: Option<DateTime<Utc>>,
    ) -> Result<Option<HistoryEntry>> {
        let sql = "SELECT id, node, tool, since, policy_version, placement::text, (SELECT body::text FROM answers WHERE answers.id = answer)
            FROM history WHERE node = $1 AND tool = $2 AND since <= coalesce($3, since) ORDER BY id DESC LIMIT 1";
        let query = sqlx::query(sql)
            .bind(name.as_str())
            .bind(tool.as_str())
            .bind(at);
        query
            .fetch_optional(self.connection())
            .await?
            .as_ref()
            .map(decode)
            .transpose()
    }

    /// For each node in order of name, the entry in force at a time: Puppet's, unless only Salt was being served.
    pub async fn fleet_at(
        &mut self,
        at: DateTime<Utc>,
        after: &str,
        count: usize,
    ) -> Result<Vec<HistoryEntry>> {
        let sql = "SELECT entry.* FROM nodes, LATERAL (
                SELECT id, node, tool, since, policy_version, placement::text, NULL::text FROM (
                    SELECT DISTINCT ON (tool) * FROM history WHERE node = nodes.name AND since <= $1 ORDER BY tool, id DESC
                ) latest WHERE answer IS NOT NULL ORDER BY tool LIMIT 1
            ) entry WHERE name > $2 ORDER BY name LIMIT $3";
        sqlx::query(sql)
            .bind(at)
            .bind(after)
            .bind(limit(count))
            .fetch_all(self.connection())
            .await?
            .iter()
            .map(decode)
            .collect()
    }
}
