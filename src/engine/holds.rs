//! Tells a real move from a loop. A move caused by Puppet facts is tentative until a report
//! gathered in the new environment selects it again.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::cause::FactChange;
use super::names::EnvName;

/// An agent gives up at its fifth catalog request: three moves, the way back, and one that holds.
const MAX_TRAIL: usize = 3;
/// Without a run id, this much silence separates two runs.
const RUN_GAP: TimeDelta = TimeDelta::minutes(5);

/// For each path that differed, its value in each environment.
pub type Differing = BTreeMap<String, BTreeMap<EnvName, Value>>;

/// A node kept where it was, because its rules send it in circles.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hold {
    pub environment: EnvName,
    pub since: DateTime<Utc>,
    /// The environments of the loop, which the node is not sent to.
    pub refused: BTreeSet<EnvName>,
    /// For each fact that differed, its value in each environment.
    #[schema(value_type = Object)]
    pub facts: Differing,
    /// The environment-setting groups that the node matched in the loop.
    pub groups: BTreeSet<String>,
}

/// Where a node is heading.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Course {
    /// The last confirmed environment.
    pub settled: EnvName,
    /// What the cached facts last selected. If they now select otherwise, a policy or a label has moved the node.
    pub selected: EnvName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    /// A hold or a person's choice has ended, and the node has not reported since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_report: Option<LastReport>,
    #[serde(default, skip_serializing_if = "Trail::is_empty")]
    trail: Trail,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct LastReport {
    at: DateTime<Utc>,
    run: Option<String>,
    here: EnvName,
    sent_back: bool,
}

/// The tentative moves of this run, with the evidence that a hold would show.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Trail {
    moves: Vec<EnvName>,
    facts: Differing,
    groups: BTreeSet<String>,
}

impl Trail {
    fn is_empty(&self) -> bool {
        self.moves.is_empty()
    }
}

/// A new fact report, as the hold rule sees it.
pub struct Sighting {
    /// Where the facts were gathered.
    pub here: EnvName,
    pub selects: EnvName,
    pub run: Option<String>,
    pub at: DateTime<Utc>,
    /// The deciding facts that differ from the previous report, with their old and new values.
    pub changed: Vec<FactChange>,
    /// The environment-setting groups that the report matches.
    pub groups: BTreeSet<String>,
}

impl Course {
    pub fn settled_in(environment: EnvName) -> Self {
        Self {
            settled: environment.clone(),
            selected: environment,
            hold: None,
            released: false,
            last_report: None,
            trail: Trail::default(),
        }
    }

    /// The environment that rules and holds give the node.
    pub fn current(&self) -> &EnvName {
        self.hold
            .as_ref()
            .map_or(&self.selected, |hold| &hold.environment)
    }

    /// Ends the hold but keeps `settled`, so that a loop that is still there is held in the same place.
    pub fn release(&mut self) -> Option<Hold> {
        let hold = self.hold.take()?;
        self.begin_anew();
        Some(hold)
    }

    /// Begins a new trail, from wherever the agent was last sent.
    pub(super) fn begin_anew(&mut self) {
        (self.released, self.last_report, self.trail) = (true, None, Trail::default());
    }

    pub fn observe(&mut self, sighting: Sighting) {
        let previous = self
            .last_report
            .take()
            .filter(|last| match (&last.run, &sighting.run) {
                (None, None) => sighting.at - last.at < RUN_GAP,
                (last, this) => last == this,
            });
        if previous.is_none() {
            self.trail = Trail::default();
        }
        self.advance(&sighting, previous.as_ref());
        (self.selected, self.released) = (sighting.selects, false);
        let sent_back = self
            .hold
            .as_ref()
            .is_some_and(|hold| hold.environment != sighting.here);
        self.last_report = Some(LastReport {
            at: sighting.at,
            run: sighting.run,
            here: sighting.here,
            sent_back,
        });
    }

    fn advance(&mut self, sighting: &Sighting, previous: Option<&LastReport>) {
        let target = &sighting.selects;
        if *target == sighting.here {
            *self = Self::settled_in(target.clone());
            return;
        }
        if let Some(hold) = &mut self.hold
            && (hold.refused.contains(target)
                || *target == self.settled
                || previous.is_some_and(|last| last.sent_back))
        {
            hold.refused
                .extend((*target != self.settled).then(|| target.clone()));
            return;
        }
        if matches!(sighting.changed.as_slice(), [only] if only.path == "facts.agent_specified_environment")
        {
            *self = Self::settled_in(target.clone());
            return;
        }
        self.gather_evidence(sighting, previous);
        if self.trail.moves.contains(target) || self.trail.moves.len() >= MAX_TRAIL {
            let Trail {
                moves,
                facts,
                groups,
            } = std::mem::take(&mut self.trail);
            let refused = moves
                .into_iter()
                .chain([target.clone()])
                .filter(|name| *name != self.settled)
                .collect();
            self.hold = Some(Hold {
                environment: self.settled.clone(),
                since: sighting.at,
                refused,
                facts,
                groups,
            });
        } else {
            self.trail.moves.push(target.clone());
            self.hold = None;
        }
    }

    fn gather_evidence(&mut self, sighting: &Sighting, previous: Option<&LastReport>) {
        self.trail.groups.extend(sighting.groups.iter().cloned());
        // Facts that changed before the first move changed over time, so they are no evidence of a loop.
        let Some(previous) = previous.filter(|_| !self.trail.is_empty()) else {
            return;
        };
        for change in &sighting.changed {
            let values = self.trail.facts.entry(change.path.clone()).or_default();
            values.insert(previous.here.clone(), change.old.clone());
            values.insert(sighting.here.clone(), change.new.clone());
        }
    }
}

#[cfg(test)]
mod tests;
