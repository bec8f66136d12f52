//! Roll-outs' progress, and the nodes that have failed in them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::{query, query_scalar};

use super::connection::legal;
use super::{Connection, Result};
use crate::engine::cause::{Cause, Signature};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::rollouts::progress::Progress;
use crate::wire::policy::Tally;
use crate::wire::rollouts::RolloutShare;

/// A change of a roll-out, from the audit trail.
pub(crate) struct RolloutStep {
    pub group: String,
    pub before: RolloutShare,
    pub after: RolloutShare,
    pub cause: Cause,
}

impl Connection {
    pub(crate) async fn rollouts(&mut self) -> Result<BTreeMap<String, Progress>> {
        let query = query!(r#"SELECT name, progress::text AS "progress!" FROM rollouts"#);
        let rows = query.fetch_all(self.raw()).await?.into_iter();
        rows.map(|row| Ok((row.name, serde_json::from_str(&row.progress)?)))
            .collect()
    }

    /// Makes it due to be checked. Without `progress`, removes it.
    pub(crate) async fn save_rollout(
        &mut self,
        name: &str,
        progress: Option<&Progress>,
    ) -> Result<()> {
        let query = match progress {
            Some(progress) => query!(
                "INSERT INTO rollouts (name, progress, check_at) VALUES ($1, $2::text::json, clock_timestamp())
                ON CONFLICT (name) DO UPDATE SET progress = excluded.progress, check_at = excluded.check_at",
                name,
                serde_json::to_string(progress)?
            ),
            None => query!("DELETE FROM rollouts WHERE name = $1", name),
        };
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Each with the time at which it fell due.
    pub(crate) async fn due_rollouts(&mut self) -> Result<Vec<(String, DateTime<Utc>)>> {
        let query =
            query!(r#"SELECT name, check_at AS "at!" FROM rollouts WHERE check_at <= now()"#);
        Ok(query
            .map(|row| (row.name, row.at))
            .fetch_all(self.raw())
            .await?)
    }

    /// Does nothing if the roll-out has changed since it fell due.
    pub(crate) async fn put_off_rollout(
        &mut self,
        (name, due_at): (&str, DateTime<Utc>),
        until: Option<DateTime<Utc>>,
    ) -> Result<()> {
        let query = query!(
            "UPDATE rollouts SET check_at = $3 WHERE name = $1 AND check_at = $2",
            name,
            due_at,
            until
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Says whether it is news.
    pub(crate) async fn add_rollout_failure(
        &mut self,
        rollouts: &[String],
        node: &NodeName,
    ) -> Result<bool> {
        let query = query!(
            "INSERT INTO rollout_failures (rollout, node) SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING",
            rollouts,
            node.as_str()
        );
        Ok(query.execute(self.raw()).await?.rows_affected() > 0)
    }

    pub(crate) async fn rollout_failures(&mut self) -> Result<BTreeMap<String, Tally>> {
        let query = query!(
            r#"SELECT rollout, count(*) AS "count!", (array_agg(node ORDER BY node))[:10] AS "examples!"
            FROM rollout_failures GROUP BY rollout"#
        );
        let query = query.map(|row| {
            let (count, examples) = (row.count.unsigned_abs(), legal(row.examples));
            (row.rollout, Tally { count, examples })
        });
        Ok(query.fetch_all(self.raw()).await?.into_iter().collect())
    }

    /// By node, the roll-outs that it has failed in.
    pub(crate) async fn failed_rollouts(&mut self) -> Result<BTreeMap<String, Vec<String>>> {
        let query = query!(
            r#"SELECT node, array_agg(rollout ORDER BY rollout) AS "rollouts!" FROM rollout_failures GROUP BY node"#
        );
        let query = query.map(|row| (row.node, row.rollouts));
        Ok(query.fetch_all(self.raw()).await?.into_iter().collect())
    }

    pub(crate) async fn clear_rollout_failures(&mut self, name: &str) -> Result<()> {
        let query = query!("DELETE FROM rollout_failures WHERE rollout = $1", name);
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// The nodes whose last answer for the tool came with the group, in order of name.
    pub(crate) async fn nodes_served_with(
        &mut self,
        group: &str,
        tool: Tool,
    ) -> Result<Vec<NodeName>> {
        let query = query_scalar!(
            "SELECT name FROM nodes, LATERAL (SELECT placement FROM history WHERE node = name AND tool = $2 ORDER BY id DESC LIMIT 1) last
            WHERE (placement->'groups')::jsonb ? $1 ORDER BY name",
            group,
            tool.as_str()
        );
        Ok(legal(query.fetch_all(self.raw()).await?))
    }

    /// The latest changes of these groups' roll-outs after `time`, newest first.
    pub(crate) async fn rollout_steps_after(
        &mut self,
        time: DateTime<Utc>,
        groups: &[&str],
    ) -> Result<Vec<RolloutStep>> {
        let query = query!(
            r#"SELECT kind, actor, at, detail->>'reason' AS reason, detail->>'group' AS "group!",
                detail->>'before' AS "before!", detail->>'after' AS "after!" FROM events
            WHERE kind IN ('rollout.advanced', 'rollout.resumed', 'rollout.rolled_back', 'rollout.restarted')
            AND at > $1 AND detail->>'group' = ANY($2) ORDER BY id DESC LIMIT 200"#,
            time,
            groups as _
        );
        let rows = query.fetch_all(self.raw()).await?.into_iter();
        rows.map(|row| {
            let (actor, at, reason) = (row.actor, row.at, row.reason);
            Ok(RolloutStep {
                group: row.group,
                before: serde_json::from_str(&row.before)?,
                after: serde_json::from_str(&row.after)?,
                cause: Cause::new(&row.kind, Signature { actor, at, reason }),
            })
        })
        .collect()
    }
}
