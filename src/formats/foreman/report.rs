//! Reads a run's result from Foreman's report, which has no environment, id or noop flag.

use std::fmt;

use chrono::{DateTime, NaiveDateTime, Utc};
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};
use utoipa::ToSchema;

use crate::engine::names::{EnvName, NodeName};
use crate::engine::runs::RunOutcome;
use crate::wire::runs::RunResult;

/// Puppet gives up after four restarts, so a longer path is made up.
const LONGEST_PATH: usize = 10;

/// What Foreman's report processor posts. Other fields are dropped unread.
#[derive(Deserialize, ToSchema)]
pub(crate) struct ReportUpload {
    #[schema(inline)]
    config_report: Report,
}

#[derive(Deserialize, ToSchema)]
struct Report {
    host: NodeName,
    /// Such as `2026-01-05 08:00:00 UTC`. It identifies the run.
    reported_at: Option<String>,
    /// Without it, the report says nothing.
    #[schema(inline)]
    status: Option<Counts>,
    #[schema(value_type = Option<Object>)]
    metrics: Option<Metrics>,
    #[schema(value_type = Option<Vec<Object>>)]
    logs: Option<Gist>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
struct Counts {
    #[schema(value_type = u64)]
    applied: u32,
    #[schema(value_type = u64)]
    failed: u32,
    #[schema(value_type = u64)]
    failed_restarts: u32,
    #[schema(value_type = u64)]
    pending: u32,
}

#[derive(Deserialize)]
struct Metrics {
    time: Option<Times>,
}

#[derive(Deserialize)]
struct Times {
    total: Option<f64>,
}

#[derive(Deserialize)]
struct LogItem {
    log: Line,
}

#[derive(Deserialize)]
struct Line {
    level: Option<String>,
    messages: Option<Message>,
}

#[derive(Deserialize)]
struct Message {
    message: Option<String>,
}

/// What is worth keeping of the log, gathered line by line.
#[derive(Default)]
struct Gist {
    path: Vec<EnvName>,
    restarts: u32,
    error: Option<String>,
    lacks_catalog: bool,
    is_cached: bool,
}

/// The environments in `Local environment: 'a' doesn't match server specified environment 'b', …`.
fn turn(message: &str) -> Option<(EnvName, EnvName)> {
    let (from, rest) = message
        .strip_prefix("Local environment: '")?
        .split_once('\'')?;
    let (to, _) = rest.split_once("environment '")?.1.split_once('\'')?;
    from.parse().ok().zip(to.parse().ok())
}

impl Gist {
    fn read(&mut self, level: &str, message: String) {
        if let Some((from, to)) = turn(&message).filter(|_| self.path.len() < LONGEST_PATH) {
            let start = Some(from).filter(|_| self.path.is_empty());
            self.path.extend(start.into_iter().chain([to]));
            self.restarts += u32::from(message.contains("restarting agent run"));
        }
        self.is_cached |= message.starts_with("Using cached catalog");
        if level == "err" {
            let lacks_catalog = message.starts_with("Could not retrieve catalog");
            if self.error.is_none() || (lacks_catalog && !self.lacks_catalog) {
                self.error = Some(message);
            }
            self.lacks_catalog |= lacks_catalog;
        }
    }
}

impl<'de> Visitor<'de> for Gist {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of log lines")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(LogItem { log }) = items.next_element()? {
            let message = log.messages.and_then(|it| it.message).unwrap_or_default();
            self.read(&log.level.unwrap_or_default(), message);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Gist {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self::default())
    }
}

impl ReportUpload {
    pub fn into_result(self) -> Option<(NodeName, RunResult)> {
        let report = self.config_report;
        let (counts, gist) = (report.status?, report.logs.unwrap_or_default());
        let failures = counts.failed.saturating_add(counts.failed_restarts);
        let outcome = if gist.lacks_catalog {
            RunOutcome::CompileFailed
        } else if failures > 0 {
            RunOutcome::Failed
        } else if counts.pending > 0 && counts.applied == 0 {
            RunOutcome::Noop
        } else if gist.is_cached {
            RunOutcome::Cached
        } else {
            RunOutcome::Ok
        };
        let result = RunResult {
            outcome,
            run: report.reported_at,
            environment: None,
            path: Some(gist.path),
            restarts: Some(gist.restarts),
            changes: Some(counts.applied),
            failures: Some(failures),
            seconds: report.metrics.and_then(|it| it.time?.total),
            error: gist.error,
            age: None,
        };
        Some((report.host, result))
    }
}

/// The agent's time in the id of a run that Foreman's processor reported.
pub(crate) fn time_of_run(id: &str) -> Option<DateTime<Utc>> {
    let time = NaiveDateTime::parse_from_str(id, "%Y-%m-%d %H:%M:%S UTC");
    time.ok().map(|time| time.and_utc())
}
