//! Decides whether a roll-out goes on, stops or waits.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::progress::{Progress, RolloutState};
use super::terms::Rollout;

/// What one node contributes to a roll-out that will reach it. A host with both tools has the greater of two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// It belongs to another step.
    Elsewhere,
    /// It cannot give evidence: it is silent, frozen or not admitted, or was failing before.
    Excused,
    Awaited,
    /// It has had a real, good run on the new answer.
    Passed,
}

/// Whose nodes are judged. Any other is [`Standing::Elsewhere`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Steps {
    Present,
    AllSoFar,
}

/// Counts of nodes, never of runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Evidence {
    /// The nodes that the roll-out reaches, in all its steps.
    pub total: u64,
    /// Those of the present step.
    pub nodes: u64,
    /// Those of the step that can give evidence.
    pub live: u64,
    /// Those of the step with a real, good run on the new answer.
    pub passed: u64,
    /// Those of any step that have failed since their move, and were not failing before.
    pub failed: u64,
}

impl Evidence {
    pub fn count(&mut self, standing: Standing) {
        self.total += 1;
        self.nodes += u64::from(standing != Standing::Elsewhere);
        self.live += u64::from(matches!(standing, Standing::Awaited | Standing::Passed));
        self.passed += u64::from(standing == Standing::Passed);
    }

    /// How many nodes must pass.
    pub fn needed(&self, terms: &Rollout) -> u64 {
        ((terms.quorum * self.live as f64 / 100.0).ceil() as u64).max(1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Stop,
    Advance,
    Wait(Wait),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// It is not running.
    Person,
    /// No step has a node. Skipping them all would complete a change that nothing has tried.
    Nodes,
    Soak(DateTime<Utc>),
    Runs,
}

pub(crate) fn decide(
    terms: &Rollout,
    progress: &Progress,
    evidence: &Evidence,
    now: DateTime<Utc>,
) -> Verdict {
    let soaked_at = progress.soaks_from + terms.soak_time();
    if progress.state.is_watching() && terms.is_stopped_by(evidence.failed) {
        Verdict::Stop
    } else if progress.state != RolloutState::Running {
        Verdict::Wait(Wait::Person)
    } else if evidence.total == 0 {
        Verdict::Wait(Wait::Nodes)
    } else if evidence.nodes == 0 {
        Verdict::Advance
    } else if now < soaked_at {
        Verdict::Wait(Wait::Soak(soaked_at))
    } else if evidence.passed < evidence.needed(terms) {
        Verdict::Wait(Wait::Runs)
    } else {
        Verdict::Advance
    }
}
