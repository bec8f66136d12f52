//! A roll-out as the policy states it.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::names::quoted;
use crate::engine::words::words;

const MAX_STEPS: usize = 100;
const MAX_SOAK: TimeDelta = TimeDelta::days(365);

words! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum OnFailure {
        #[default]
        Halt = "halt",
        RollBack = "roll_back",
    }
    pub fn as_str;
}

/// Widens a group step by step, for as long as its nodes run well.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollout {
    /// Rising shares of the matching nodes, each above 0 and up to 100.
    #[schema(min_items = 1, max_items = 100)]
    pub steps: Vec<f64>,
    /// The least time at each step, such as `30m`.
    #[serde(default = "default_soak")]
    #[schema(default = default_soak)]
    pub soak: String,
    /// The share of a step's live nodes that must have run well.
    #[serde(default = "default_quorum")]
    #[schema(default = default_quorum, minimum = 0, maximum = 100)]
    pub quorum: f64,
    /// How many nodes may fail before it stops.
    #[serde(default)]
    pub max_failures: u32,
    #[serde(default)]
    pub on_failure: OnFailure,
}

fn default_soak() -> String {
    "1h".to_owned()
}

fn default_quorum() -> f64 {
    80.0
}

impl Rollout {
    pub(crate) fn check(&self) -> Result<(), String> {
        let is_rising = self.steps.is_sorted_by(|one, next| one < next);
        let is_share = |step: &f64| *step > 0.0 && *step <= 100.0;
        if self.steps.is_empty() || self.steps.len() > MAX_STEPS {
            Err("`steps` must list from 1 to 100 shares, such as `[2, 10, 50, 100]`".to_owned())
        } else if !is_rising || !self.steps.iter().all(is_share) {
            Err("`steps` must rise, from above 0 up to at most 100".to_owned())
        } else if !(0.0..=100.0).contains(&self.quorum) {
            Err("`quorum` must be from 0 to 100".to_owned())
        } else if self.parsed_soak().is_none() {
            let soak = quoted(&self.soak);
            Err(format!(
                "`soak` is {soak}; write a number and a unit, such as `30m` or `2h`, up to a year"
            ))
        } else {
            Ok(())
        }
    }

    fn parsed_soak(&self) -> Option<TimeDelta> {
        let soak = TimeDelta::from_std(humantime::parse_duration(&self.soak).ok()?).ok()?;
        (soak <= MAX_SOAK).then_some(soak)
    }

    pub(crate) fn soak_time(&self) -> TimeDelta {
        self.parsed_soak().unwrap_or(MAX_SOAK)
    }

    pub(crate) fn is_stopped_by(&self, failed_nodes: u64) -> bool {
        failed_nodes > self.max_failures.into()
    }

    pub(crate) fn first_step(&self) -> f64 {
        self.steps.first().copied().unwrap_or_default()
    }

    pub(crate) fn last_step(&self) -> f64 {
        self.steps.last().copied().unwrap_or_default()
    }

    /// The first step that is wider than `share`. It is also the step at which the node in that place joins.
    pub(crate) fn step_after(&self, share: f64) -> Option<f64> {
        self.steps.iter().copied().find(|step| *step > share)
    }
}
