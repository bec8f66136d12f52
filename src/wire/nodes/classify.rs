//! What Puppet and Salt send, and the headers of what they get.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Warning;
use crate::engine::names::EnvName;
use crate::engine::weight;
use crate::engine::words::words;
use crate::wire::code::Unknown;

pub const SOURCE_HEADER: &str = "holdfast-source";
pub const STALE_HEADER: &str = "holdfast-stale";
pub(crate) const REVISION_HEADER: &str = "holdfast-revision";
/// In a request: the client knows how JSON marks keys that are not text.
pub(crate) const TYPED_KEYS_HEADER: &str = "holdfast-typed-keys";
pub const REPORT_HEADER: &str = "holdfast-report";

pub const MAX_REPORT_BYTES: usize = 32 << 20;
pub const MAX_REPORT_DEPTH: usize = 100;

pub(crate) const TRUSTED_TOO_LARGE: &str =
    "`trusted` is larger than the limit of 64 KiB, or 256 KiB once parsed";

/// Measures the text before it is parsed.
pub(crate) fn small_trusted<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Option<Value>, D::Error> {
    let raw = Box::<RawValue>::deserialize(from)?;
    if weight::of_text(raw.get()) > 256 << 10 {
        return Err(serde::de::Error::custom(TRUSTED_TOO_LARGE));
    }
    serde_json::from_str(raw.get()).map_err(serde::de::Error::custom)
}

/// A Puppet node's facts. Every field is optional.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FactReport {
    #[schema(value_type = Option<Object>)]
    pub facts: Option<Box<RawValue>>,
    /// Data from the node's certificate. Left out, the cached data stays.
    #[schema(value_type = Option<Object>)]
    #[serde(deserialize_with = "small_trusted")]
    pub trusted: Option<Value>,
    /// Seconds since the facts were gathered, by the sender's clock.
    #[schema(minimum = 0)]
    pub age: Option<f64>,
    /// The agent's own time stamp, used only to recognise a duplicate.
    pub timestamp: Option<String>,
    /// The environment in which the agent gathered the facts.
    pub collected_in: Option<EnvName>,
    /// Identifies the agent run.
    pub run: Option<String>,
}

/// A minion's grains.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GrainReport {
    #[schema(value_type = Option<Object>)]
    pub grains: Option<Box<RawValue>>,
    /// Seconds since the grains were gathered, by the sender's clock.
    #[schema(minimum = 0)]
    pub age: Option<f64>,
}

words! {
    /// What became of a report.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum ReportOutcome {
        Stored = "stored",
        Older = "older",
        Duplicate = "duplicate",
        Empty = "empty",
        /// It dates from before the node was forgotten.
        Forgotten = "forgotten",
    }
    pub fn as_str;
}

/// An event from Salt's bus. Other fields are dropped unread, since some events hold secrets.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SaltEvent {
    pub tag: String,
    /// The minion id or machine name.
    pub name: String,
    pub act: Option<String>,
    pub provider: Option<String>,
    pub profile: Option<String>,
    pub driver: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SaltEventReceipt {
    /// False for an event that holdfast has no use for.
    pub recorded: bool,
}

/// What `holdfast doctor` needs to know of a node.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Checks {
    pub warnings: Vec<Warning>,
    /// The environments that the policy, pins and assignments can send Puppet nodes to.
    pub environments: Vec<EnvName>,
    /// What nodes get, and their environment lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
    /// Whether the policy, or this node's assignment, has Hiera data.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_data: bool,
}

/// What Puppet is told about a node.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct NodeAnswer {
    /// Left out of a provisional answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<EnvName>,
    /// Each class with its parameters.
    #[schema(value_type = Object)]
    pub classes: Value,
    #[schema(value_type = Object)]
    pub parameters: Value,
}

/// What Salt is told about a minion.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MinionAnswer {
    /// Salt's name for the environment. Null in a provisional answer.
    pub environment: Option<EnvName>,
    /// The states to apply, by the environment they come from.
    pub states: std::collections::BTreeMap<String, Vec<String>>,
    #[schema(value_type = Object)]
    pub pillar: Value,
}
