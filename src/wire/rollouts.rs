//! Roll-outs as the API shows them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::policy::Tally;
use crate::engine::cause::Signature;
use crate::engine::rollouts::decision::Evidence;
use crate::engine::rollouts::progress::{Progress, RolloutState};
use crate::engine::rollouts::terms::Rollout;

/// Where a roll-out stands.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RolloutShare {
    pub state: RolloutState,
    #[schema(minimum = 0, maximum = 100)]
    pub percent: f64,
}

impl From<&Progress> for RolloutShare {
    fn from(&Progress { state, percent, .. }: &Progress) -> Self {
        Self { state, percent }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct RolloutSummary {
    pub group: String,
    pub state: RolloutState,
    /// The share of the matching nodes that it takes in now.
    pub percent: f64,
    /// The next step, if there is one.
    pub next: Option<f64>,
    pub terms: Rollout,
    /// The present step began, or began again, at this time.
    pub soaks_from: DateTime<Utc>,
    /// Who last changed it.
    pub changed_by: Signature,
    /// The nodes that have failed since their move, and were not failing before.
    pub failed: Tally,
    /// What the present step has shown. Not in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// What it needs to go on, in words. Not in a list, nor once it is complete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting_for: Vec<String>,
}

/// What an event says of a roll-out after its change.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RolloutRecord {
    pub state: RolloutState,
    pub percent: f64,
    /// Of the step that it left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<Tally>,
}
