//! What nodes were served in the past.

use chrono::{DateTime, Utc};
use sqlx::query_as;

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::weight;
use crate::store::connection::{limit, take_within, word};
use crate::store::error::readable;
use crate::store::{Connection, Error, FormerName, Result};
use crate::wire::nodes::HistoryEntry;

struct HistoryRow {
    id: i64,
    node: String,
    tool: String,
    since: DateTime<Utc>,
    policy_version: i64,
    placement: String,
    answer: Option<String>,
}

fn weigh(row: &HistoryRow) -> usize {
    weight::of_text(&row.placement)
}

fn decode(row: HistoryRow) -> Result<HistoryEntry> {
    let entry = || {
        Ok::<_, Error>(HistoryEntry {
            id: row.id,
            name: row.node.parse()?,
            tool: word(&row.tool)?,
            since: row.since,
            policy_version: row.policy_version,
            placement: serde_json::from_str(&row.placement)?,
            answer: row
                .answer
                .as_deref()
                .map(serde_json::from_str)
                .transpose()?,
        })
    };
    entry().map_err(|error| error.about(&row.node))
}

impl Connection {
    /// With those of its `former` names. Newest first, without the answers, until their weight has used up `room`.
    pub(crate) async fn history_within(
        &mut self,
        (name, former): (&NodeName, &[FormerName]),
        before_id: Option<i64>,
        count: usize,
        room: &mut usize,
    ) -> Result<Vec<HistoryEntry>> {
        let query = query_as!(
            HistoryRow,
            r#"SELECT id, node, tool, since, policy_version, placement::text AS "placement!", NULL::text AS answer
            FROM history WHERE id IN (
                SELECT id FROM unnest($4::text[] || $1::text, $5::timestamptz[]) AS names (name, until), LATERAL (
                    SELECT id FROM history WHERE node = name AND id < $2 AND since < coalesce(until, 'infinity') ORDER BY id DESC LIMIT $3
                ) own
            ) ORDER BY id DESC LIMIT $3"#,
            name.as_str(),
            before_id.unwrap_or(i64::MAX),
            limit(count),
            &Vec::from_iter(former.iter().map(|it| it.name.to_string())),
            &Vec::from_iter(former.iter().map(|it| it.until))
        );
        let rows = take_within(query.fetch(self.raw()), room, weigh).await?;
        rows.into_iter().map(decode).collect()
    }

    /// The entry in force at a time, or the latest, with its answer.
    pub async fn history_entry(
        &mut self,
        name: &NodeName,
        tool: Tool,
        at: Option<DateTime<Utc>>,
    ) -> Result<Option<HistoryEntry>> {
        let query = query_as!(
            HistoryRow,
            r#"SELECT id, node, tool, since, policy_version, placement::text AS "placement!",
                coalesce((SELECT body::text FROM answers WHERE answers.id = answer), (SELECT body FROM joined_answers j WHERE j.id = answer)) AS answer
            FROM history WHERE node = $1 AND tool = $2 AND since <= coalesce($3, since) ORDER BY id DESC LIMIT 1"#,
            name.as_str(),
            tool.as_str(),
            at
        );
        let row = query.fetch_optional(self.raw()).await?;
        row.map(decode).transpose()
    }

    /// For each node in order of name, the entry in force at a time: Puppet's, unless only Salt was being served.
    /// An unreadable entry is left out, and logged.
    pub(crate) async fn fleet_within(
        &mut self,
        at: DateTime<Utc>,
        after: &str,
        count: usize,
        mut room: usize,
    ) -> Result<Vec<HistoryEntry>> {
        let (mut entries, mut after) = (Vec::new(), after.to_owned());
        while entries.len() < count && room > 0 {
            let query = query_as!(
                HistoryRow,
                r#"SELECT id, node, tool, since, policy_version, placement::text AS "placement!", NULL::text AS answer FROM nodes, LATERAL (
                    SELECT * FROM (
                        SELECT DISTINCT ON (tool) * FROM history WHERE node = nodes.name AND since <= $1 ORDER BY tool, id DESC
                    ) latest WHERE answer IS NOT NULL ORDER BY tool LIMIT 1
                ) entry WHERE name > $2 ORDER BY name LIMIT $3"#,
                at,
                after,
                limit(count - entries.len())
            );
            let rows = take_within(query.fetch(self.raw()), &mut room, weigh).await?;
            let Some(last) = rows.last() else { break };
            after.clone_from(&last.node);
            entries.extend(rows.into_iter().map(decode).filter_map(readable));
        }
        Ok(entries)
    }
}
