//! A run's result as it arrives.

use chrono::{DateTime, TimeDelta, Utc};

use super::facts::{MAX_AGE_SECONDS, age, label};
use super::{Error, Result};
use crate::engine::node::Tool;
use crate::engine::runs::Run;
use crate::formats::foreman;
use crate::wire::runs::RunResult;

const MAX_PATH_LENGTH: usize = 20;
const MAX_RESTARTS: u32 = 100;
const MAX_ERROR_CHARACTERS: usize = 300;
/// A run that is dated further back than this shows that the agent's clock was set.
const LONGEST_DELAY: TimeDelta = TimeDelta::days(1);

/// A checked result.
pub(crate) struct IncomingRun(Run);

impl IncomingRun {
    pub fn new(tool: Tool, result: RunResult, arrived: DateTime<Utc>) -> Result<Self> {
        let path = result.path.unwrap_or_default();
        let turns = path.len().saturating_sub(1);
        let restarts = result.restarts.unwrap_or(turns as u32);
        if path.len() > MAX_PATH_LENGTH {
            let detail =
                format!("`path` has more than the limit of {MAX_PATH_LENGTH} environments");
            return Err(Error::invalid(detail));
        }
        if restarts > MAX_RESTARTS {
            let detail = format!("`restarts` is above the limit of {MAX_RESTARTS}");
            return Err(Error::invalid(detail));
        }
        for (field, seconds) in [("seconds", result.seconds), ("age", result.age)] {
            if seconds.is_some_and(|it| !(0.0..=MAX_AGE_SECONDS).contains(&it)) {
                let detail = format!("`{field}` must be from 0 to {MAX_AGE_SECONDS} seconds");
                return Err(Error::invalid(detail));
            }
        }
        Ok(Self(Run {
            tool,
            at: arrived - age(result.age)?,
            run: label("run", result.run)?,
            outcome: result.outcome,
            served: None,
            environment: result.environment,
            path,
            restarts,
            needless: false,
            changes: result.changes.map(u64::from),
            failures: result.failures.map(u64::from),
            seconds: result.seconds,
            error: result.error.as_deref().and_then(first_line),
        }))
    }

    pub(super) fn run(&self) -> &Run {
        &self.0
    }

    /// Foreman's reports have no age. Their ids are the agent's times, which tell a late one from a new one.
    pub(super) fn dated_against(&self, latest: Option<&Run>) -> Run {
        let agents_time = |run: &Run| foreman::time_of_run(run.run.as_deref()?);
        let late = latest.and_then(|latest| {
            let delay = agents_time(latest)? - agents_time(&self.0)?;
            (delay > TimeDelta::zero() && delay < LONGEST_DELAY).then(|| latest.at - delay)
        });
        Run {
            at: late.unwrap_or(self.0.at),
            ..self.0.clone()
        }
    }
}

fn first_line(text: &str) -> Option<String> {
    let line = text.trim().lines().next()?.trim_end();
    Some(line.chars().take(MAX_ERROR_CHARACTERS).collect())
}
