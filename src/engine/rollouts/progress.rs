//! How far a roll-out has come, and the steps from one state to the next. This is also the stored format.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::terms::{OnFailure, Rollout};
use crate::engine::cause::Signature;
use crate::engine::words::words;

words! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum RolloutState {
        Running = "running",
        Paused = "paused",
        Halted = "halted",
        RolledBack = "rolled_back",
        Complete = "complete",
    }
    pub fn as_str; pub(crate) const ALL;
}

impl RolloutState {
    /// Whether failures can still stop it.
    pub(crate) fn is_watching(self) -> bool {
        matches!(self, Self::Running | Self::Paused)
    }
}

words! {
    /// What a person can do to a roll-out.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum RolloutCommand {
        Pause = "pause",
        Resume = "resume",
        Advance = "advance",
        Abort = "abort",
        Restart = "restart",
    }
    pub fn as_str;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub state: RolloutState,
    pub percent: f64,
    /// The present step is judged by the nodes from this place up to `percent`.
    pub from: f64,
    pub began_at: DateTime<Utc>,
    /// When what the group gives, or to whom, last changed. Earlier runs are no evidence.
    pub edited_at: DateTime<Utc>,
    pub soaks_from: DateTime<Utc>,
    /// Whether its steps may give nodes what their environment lacks.
    pub allows_unknown: bool,
    /// Who last changed it.
    pub by: Signature,
}

impl Progress {
    /// `share` is what the group had before, which it keeps.
    pub fn begin(terms: &Rollout, share: f64, by: &Signature) -> Self {
        Self {
            state: match terms.step_after(share) {
                Some(_) => RolloutState::Running,
                None => RolloutState::Complete,
            },
            percent: share.max(terms.first_step()),
            from: 0.0,
            began_at: by.at,
            edited_at: by.at,
            soaks_from: by.at,
            allows_unknown: false,
            by: by.clone(),
        }
    }

    /// Under a new policy, which never shrinks the share and never resumes a roll-out that has stopped.
    pub fn edited(&self, terms: &Rollout, gives_otherwise: bool, by: &Signature) -> Self {
        let mut next = self.clone();
        if self.state == RolloutState::Complete && terms.step_after(self.percent).is_some() {
            next.state = RolloutState::Running;
            next = next.advanced(terms, by);
        }
        if gives_otherwise {
            (next.from, next.edited_at, next.soaks_from) = (0.0, by.at, by.at);
        }
        next
    }

    /// At the next step, or complete after the last.
    pub fn advanced(&self, terms: &Rollout, by: &Signature) -> Self {
        match terms.step_after(self.percent) {
            Some(percent) => Self {
                percent,
                from: self.percent,
                soaks_from: by.at,
                ..self.with(self.state, by)
            },
            None => self.with(RolloutState::Complete, by),
        }
    }

    pub fn stopped(&self, how: OnFailure, by: &Signature) -> Self {
        match how {
            OnFailure::Halt => self.with(RolloutState::Halted, by),
            OnFailure::RollBack => Self {
                percent: 0.0,
                from: 0.0,
                ..self.with(RolloutState::RolledBack, by)
            },
        }
    }

    /// Nothing if the command does not apply in this state. One that has already had its effect changes nothing.
    pub fn obey(&self, command: RolloutCommand, terms: &Rollout, by: &Signature) -> Option<Self> {
        use RolloutCommand::*;
        use RolloutState::*;
        Some(match (command, self.state) {
            (Pause, Paused) | (Resume, Running) | (Abort, RolledBack) => self.clone(),
            (Pause, Running) => self.with(Paused, by),
            (Resume, Paused) => self.with(Running, by),
            (Resume, Halted) => Self {
                soaks_from: by.at,
                ..self.with(Running, by)
            },
            (Resume, RolledBack) | (Restart, _) => Self {
                began_at: self.began_at,
                ..Self::begin(terms, 0.0, by)
            },
            (Advance, Running | Paused) => self.advanced(terms, by),
            (Abort, _) => self.stopped(OnFailure::RollBack, by),
            (Pause | Resume | Advance, _) => return None,
        })
    }

    fn with(&self, state: RolloutState, by: &Signature) -> Self {
        Self {
            state,
            by: by.clone(),
            ..self.clone()
        }
    }
}
