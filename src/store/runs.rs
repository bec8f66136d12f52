//! Summaries of agents' runs, and the answers that they were served.

use chrono::{DateTime, Utc};
use sqlx::{query, query_scalar};

use super::connection::column;
use super::{Connection, Error, Result};
use crate::engine::answer_id::AnswerId;
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::runs::{Run, RunLog, RunWarning};
use crate::wire::nodes::Placement;

/// All that taking in a run's result needs to know of its node.
#[derive(Default)]
pub(crate) struct RunContext {
    pub exists: bool,
    pub forgotten_at: Option<DateTime<Utc>>,
    /// Of the stored log, or 0.
    pub version: i64,
    pub log: RunLog,
    /// The answer that the run got, since when it was served, and why.
    pub served: Option<(AnswerId, DateTime<Utc>, Placement)>,
}

/// The nodes that have one warning.
pub(crate) struct WarnedNodes {
    pub warning: String,
    pub count: u64,
}

impl Connection {
    /// The answer is the one that the run's last fact report got. If that is not known, it is the one in force at the run's end.
    pub(crate) async fn run_context(&mut self, name: &NodeName, run: &Run) -> Result<RunContext> {
        let query = query!(
            r#"SELECT record IS NOT NULL AS "exists!", forgotten_at, r.version AS "version?", r.at AS "at?",
                r.health::text, r.log::text, h.answer, h.since AS "since?", h.placement::text
            FROM nodes LEFT JOIN runs r ON r.node = name AND r.tool = $2
            LEFT JOIN LATERAL (
                SELECT answer, since, placement FROM history WHERE node = name AND tool = $2 AND coalesce(
                    coalesce(asked_at, since) <= (SELECT run_times[array_position(run_ids, $3)] FROM facts WHERE node = $1 AND tool = $2),
                    since <= $4
                ) ORDER BY id DESC LIMIT 1
            ) h ON true WHERE name = $1"#,
            name.as_str(),
            run.tool.as_str(),
            run.run,
            run.at
        );
        let Some(row) = query.fetch_optional(self.raw()).await? else {
            return Ok(RunContext::default());
        };
        let decode = || {
            let mut log = RunLog::default();
            if let Some((health, runs)) = row.health.zip(row.log)
                && row.at > row.forgotten_at
            {
                (log.health, log.runs) =
                    (serde_json::from_str(&health)?, serde_json::from_str(&runs)?);
            }
            let answer = row.answer.and_then(|id| id.try_into().ok()).map(AnswerId);
            let placement = row
                .placement
                .as_deref()
                .map(serde_json::from_str)
                .transpose()?;
            let served = answer.zip(row.since).zip(placement);
            Ok::<_, Error>(RunContext {
                exists: row.exists,
                forgotten_at: row.forgotten_at,
                version: row.version.unwrap_or_default(),
                log,
                served: served.map(|((id, since), placement)| (id, since, placement)),
            })
        };
        decode().map_err(|error| error.about(name.as_str()))
    }

    /// Replaces the log that had `version`, and says whether it still had. A first log needs the node's lock.
    pub(crate) async fn save_runs(
        &mut self,
        (name, tool): (&NodeName, Tool),
        version: i64,
        log: &RunLog,
    ) -> Result<bool> {
        let Some(health) = &log.health else {
            return Ok(false);
        };
        let query = query!(
            "INSERT INTO runs (node, tool, version, at, warnings, health, log)
            SELECT $1, $2, $3::bigint + 1, $4, $5, $6::text::json, $7::text::json
            WHERE $3 = 0 OR EXISTS (SELECT FROM runs WHERE node = $1 AND tool = $2 FOR NO KEY UPDATE)
            ON CONFLICT (node, tool) DO UPDATE SET version = excluded.version, at = excluded.at,
                warnings = excluded.warnings, health = excluded.health, log = excluded.log
            WHERE runs.version = $3",
            name.as_str(),
            tool.as_str(),
            version,
            health.last.at,
            Vec::from_iter(health.warnings().map(RunWarning::as_str)) as _,
            serde_json::to_string(health)?,
            serde_json::to_string(&log.runs)?
        );
        Ok(query.execute(self.raw()).await?.rows_affected() == 1)
    }

    /// Both tools' runs, newest first.
    pub(crate) async fn runs(&mut self, name: &NodeName) -> Result<Vec<Run>> {
        let query = query_scalar!(
            r#"SELECT log::text AS "log!" FROM runs JOIN nodes ON name = node
            WHERE node = $1 AND at > coalesce(forgotten_at, '-infinity')"#,
            name.as_str()
        );
        let mut runs = Vec::<Run>::new();
        for log in query.fetch_all(self.raw()).await? {
            runs.append(&mut serde_json::from_str(&log)?);
        }
        runs.sort_by_key(|run| std::cmp::Reverse(run.at));
        Ok(runs)
    }

    /// Leaves out destroyed machines.
    pub(crate) async fn run_warnings(&mut self) -> Result<Vec<WarnedNodes>> {
        let query = query!(
            r#"SELECT warning AS "warning!", count(DISTINCT node) AS "count!"
            FROM runs JOIN nodes ON name = node, unnest(warnings) warning
            WHERE warnings <> '{}' AND NOT destroyed AND at > coalesce(forgotten_at, '-infinity') GROUP BY warning"#
        );
        let query = query.map(|row| WarnedNodes {
            warning: row.warning,
            count: row.count.unsigned_abs(),
        });
        Ok(query.fetch_all(self.raw()).await?)
    }

    pub(crate) async fn delete_runs(&mut self, names: &[NodeName]) -> Result<()> {
        let names = column(names, NodeName::to_string);
        let query = query!("DELETE FROM runs WHERE node = ANY($1)", &names);
        query.execute(self.raw()).await?;
        Ok(())
    }
}
