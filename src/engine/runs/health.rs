//! What a node's runs say of it. This is also the stored format.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::flips::{self, Flipping};
use super::run::{Run, RunOutcome};
use crate::engine::answer_id::AnswerId;
use crate::engine::names::EnvName;
use crate::engine::outline::Swap;
use crate::engine::words::words;

pub(super) const RUNS_KEPT: usize = 20;
/// With no earlier run to compare, an older change is not blamed for a failure.
const CHANGE_IS_RECENT: TimeDelta = TimeDelta::days(1);

words! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    pub enum RunWarning {
        Failing = "failing",
        Flipping = "flipping",
        Strayed = "strayed",
    }
    pub fn as_str; pub const ALL;
}

/// The answer that holdfast served for a run.
#[derive(Debug, Clone)]
pub(crate) struct ServedAnswer {
    pub id: AnswerId,
    pub environment: Option<EnvName>,
    pub since: DateTime<Utc>,
    /// What put the node in that environment. Absent for its first answer.
    pub moved_by: Option<Change>,
    /// What made the answer differ from the one before.
    pub changed_by: Option<Change>,
}

/// The cause of an answer, without the facts and the reason, which can hold secrets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    /// As in a `Cause`.
    pub kind: String,
    pub actor: String,
    pub at: DateTime<Utc>,
    /// The version, if a policy is the cause.
    pub policy_version: Option<i64>,
    /// Where it put the node, if it changed the environment.
    pub moved_to: Option<EnvName>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failing {
    pub since: DateTime<Utc>,
    pub last: Run,
    /// What had changed since the last good run, when the first one failed.
    pub after: Option<Change>,
}

impl Failing {
    /// A late good run shows that the failures before it were another matter. `later` is newest first.
    fn interrupt(&mut self, good: &Run, later: &[Run]) {
        let first = later.iter().rfind(|it| it.outcome.is_failure());
        if let Some(first) = first.filter(|_| self.since < good.at) {
            (self.since, self.after) = (first.at, None);
        }
    }
}

/// A node's last real run with one tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Trial {
    at: DateTime<Utc>,
    answer: Option<AnswerId>,
    served: Option<EnvName>,
    /// Since when its answer had been served, if the run applied that answer and succeeded.
    passed_on: Option<DateTime<Utc>>,
}

/// A node's runs with one tool, in short. It holds no run's `error`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunHealth {
    pub last: Run,
    /// Kept here, since any number of noop runs may follow it.
    trial: Option<Trial>,
    pub failing: Option<Failing>,
    pub flipping: Option<Flipping>,
    /// The latest run that applied another environment than it was served.
    pub strayed: Option<Run>,
}

impl RunHealth {
    pub fn has(&self, warning: RunWarning) -> bool {
        match warning {
            RunWarning::Failing => self.failing.is_some(),
            RunWarning::Flipping => self.flipping.is_some(),
            RunWarning::Strayed => self.strayed.is_some(),
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = RunWarning> {
        RunWarning::ALL.into_iter().filter(|it| self.has(*it))
    }

    /// Whether the last real run was good, and on an answer that was first served at `time` or later.
    pub fn has_passed_since(&self, time: DateTime<Utc>) -> bool {
        self.trial.as_ref().and_then(|it| it.passed_on) >= Some(time)
    }

    /// Drops what only explanations read. Of a warning, that leaves the fact that there is one. See `engine::outline`.
    pub fn reduce_to_outline(&mut self) {
        let last = &mut self.last;
        (last.run, last.changes, last.failures, last.seconds) = (None, None, None, None);
        let (at, blank) = (
            DateTime::UNIX_EPOCH,
            Run {
                at: DateTime::UNIX_EPOCH,
                ..last.clone()
            },
        );
        if let Some(trial) = &mut self.trial {
            (trial.at, trial.answer) = (at, None);
        }
        if let Some(failing) = &mut self.failing {
            (failing.last, failing.after) = (blank.clone(), None);
        }
        if let Some(flipping) = &mut self.flipping {
            (flipping.since, flipping.example) = (at, blank.clone());
        }
        self.strayed = self.strayed.as_ref().map(|_| blank);
    }

    pub fn swap_particulars(&mut self, swap: &mut impl Swap) {
        let passed_on = self.trial.iter_mut().flat_map(|it| &mut it.passed_on);
        let failing_since = self.failing.iter_mut().map(|it| &mut it.since);
        (passed_on.chain(failing_since).chain([&mut self.last.at])).for_each(|it| swap.time(it));
    }

    fn judge_trial(&mut self, run: &Run, served: Option<&ServedAnswer>) {
        let has_strayed = self.strayed.as_ref().is_some_and(|it| it.at == run.at);
        let has_passed = run.outcome == RunOutcome::Ok && !has_strayed;
        let previous = self.trial.replace(Trial {
            at: run.at,
            answer: served.map(|it| it.id),
            served: run.served.clone(),
            passed_on: served.filter(|_| has_passed).map(|it| it.since),
        });
        let (since, after) = match self.failing.take() {
            Some(failing) => (failing.since, failing.after),
            None => (run.at, served.and_then(|it| blame(it, previous, run.at))),
        };
        self.failing = run.outcome.is_failure().then(|| Failing {
            since,
            last: run.without_error(),
            after,
        });
    }
}

fn blame(served: &ServedAnswer, good: Option<Trial>, at: DateTime<Utc>) -> Option<Change> {
    let latest = || match (&served.moved_by, &served.changed_by) {
        (Some(moved), Some(changed)) if moved.at == changed.at => Some(moved.clone()),
        (_, changed) => changed.clone(),
    };
    match good {
        Some(good) if good.answer == Some(served.id) => None,
        Some(good) if good.served != served.environment => served.moved_by.clone(),
        Some(_) => served.changed_by.clone(),
        None => latest().filter(|_| at - served.since < CHANGE_IS_RECENT),
    }
}

/// A node's runs with one tool.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct RunLog {
    pub health: Option<RunHealth>,
    /// Newest first.
    pub runs: Vec<Run>,
}

impl RunLog {
    pub fn has(&self, warning: RunWarning) -> bool {
        self.health.as_ref().is_some_and(|it| it.has(warning))
    }

    pub fn was_failing_at(&self, time: DateTime<Utc>) -> bool {
        let failing = self.health.as_ref().and_then(|it| it.failing.as_ref());
        let before = self
            .runs
            .iter()
            .find(|it| it.at < time && it.outcome.is_real());
        failing.is_some_and(|it| it.since < time)
            || before.is_some_and(|it| it.outcome.is_failure())
    }

    /// Files a run by its time, and returns it as filed. A duplicate is left out, as is one older than all that are kept.
    /// `is_alias` says whether the tool knows an environment of holdfast's by another name.
    pub fn add(
        &mut self,
        mut run: Run,
        served: Option<&ServedAnswer>,
        is_alias: impl Fn(&EnvName, &EnvName) -> bool,
    ) -> Option<Run> {
        let place = self.runs.partition_point(|it| it.at > run.at);
        let is_duplicate = run.run.is_some() && self.runs.iter().any(|it| it.run == run.run);
        if is_duplicate || place == RUNS_KEPT {
            return None;
        }
        run.served = served.and_then(|it| it.environment.clone());
        run.needless = flips::is_needless(&run, &self.runs[place..]);
        self.runs.insert(place, run.clone());
        self.runs.truncate(RUNS_KEPT);

        let (trial, failing) =
            (self.health.take()).map_or((None, None), |it| (it.trial, it.failing));
        let mut health = RunHealth {
            last: self.runs.first()?.without_error(),
            trial,
            failing,
            flipping: flips::find(&self.runs),
            strayed: strayed(&self.runs, is_alias),
        };
        if run.outcome.is_real() && health.trial.as_ref().is_none_or(|it| it.at <= run.at) {
            health.judge_trial(&run, served);
        } else if let Some(failing) = &mut health.failing
            && run.outcome == RunOutcome::Ok
        {
            failing.interrupt(&run, &self.runs[..place]);
        }
        self.health = Some(health);
        Some(run)
    }
}

/// Only a run that applied a catalog counts. A failed one reports the environment where it happened to stop.
/// A path does not count: a sender that gives no environment is silent about steady runs, so nothing would end the warning.
fn strayed(runs: &[Run], is_alias: impl Fn(&EnvName, &EnvName) -> bool) -> Option<Run> {
    let applied = |run: &&Run| matches!(run.outcome, RunOutcome::Ok | RunOutcome::Cached);
    let last = runs
        .iter()
        .filter(applied)
        .find(|it| it.environment.is_some())?;
    let (served, ran) = last.served.as_ref().zip(last.environment.as_ref())?;
    (served != ran && !is_alias(served, ran)).then(|| last.without_error())
}
