//! The results of agents' runs.

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::engine::names::EnvName;
use crate::engine::runs::RunOutcome;

/// serde_json would call any value but a string broken JSON.
fn from_word<'de, D: Deserializer<'de>>(from: D) -> Result<RunOutcome, D::Error> {
    RunOutcome::deserialize(String::deserialize(from)?.into_deserializer())
}

/// What an agent did in one run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunResult {
    #[serde(deserialize_with = "from_word")]
    pub outcome: RunOutcome,
    /// Identifies the run, so that sending it twice counts once. For Puppet it is the `run` of its fact reports.
    #[schema(max_length = 256)]
    pub run: Option<String>,
    /// Where the agent ended up.
    pub environment: Option<EnvName>,
    /// The environments that the agent went through, in order.
    #[schema(max_items = 20)]
    pub path: Option<Vec<EnvName>>,
    /// Default: one for each turn of `path`.
    #[schema(maximum = 100)]
    pub restarts: Option<u32>,
    /// How many resources or states changed.
    #[schema(value_type = Option<u64>)]
    pub changes: Option<u32>,
    /// How many failed.
    #[schema(value_type = Option<u64>)]
    pub failures: Option<u32>,
    /// How long the run took.
    #[schema(minimum = 0)]
    pub seconds: Option<f64>,
    /// Why it failed. Only the first line is kept, up to 300 characters.
    pub error: Option<String>,
    /// Seconds since the run ended, by the sender's clock.
    #[schema(minimum = 0)]
    pub age: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct RunReceipt {
    /// False for a duplicate, and for a run from before all that are kept or before the node was forgotten.
    pub recorded: bool,
}
