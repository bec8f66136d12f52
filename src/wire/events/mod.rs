//! The audit trail.

pub(crate) mod kinds;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::engine::answer::Difference;
use crate::engine::cause::FactChange;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::Tool;
use crate::engine::status::Source;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// No event ever appears with a lower id than one already listed.
    pub id: i64,
    pub at: DateTime<Utc>,
    /// Such as `pin.set` or `node.moved`.
    pub kind: String,
    /// For `node.moved` and `node.changed`, whoever caused the change.
    pub actor: String,
    pub node: Option<NodeName>,
    /// The policy in force.
    pub policy_version: i64,
    #[serde(flatten)]
    pub detail: EventDetail,
}

/// The parts of an event that depend on its kind.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct EventDetail {
    pub reason: Option<String>,
    /// The node's environment before.
    pub from: Option<EnvName>,
    /// The node's environment after.
    pub to: Option<EnvName>,
    /// `facts`, `grains`, `trusted`, `import`, `first_contact`, or the kind of the event that caused this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_at: Option<DateTime<Utc>>,
    /// With the cause `policy.applied`, that version. It can be earlier than the one in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by_version: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Tool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The group whose rule decided, or whose roll-out changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The caller that got the new answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_to: Option<String>,
    /// The old and new values of the deciding facts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<FactChange>,
    /// The classes, parameters and states that differ from the previous answer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Difference>,
    /// The pin, assignment, hold, freeze, grant, list or state of a roll-out that was replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    /// What replaced it, or the run that the event is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Newest,
    Oldest,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    pub node: Option<NodeName>,
    pub actor: Option<String>,
    /// A kind such as `pin.set`, or a family such as `pin`. Separate several with commas.
    pub kind: Option<String>,
    /// Events that lead from or to this environment.
    pub environment: Option<EnvName>,
    /// RFC 3339, a date, or an age such as `2d`.
    pub since: Option<String>,
    /// As `since`.
    pub until: Option<String>,
    /// Default: newest first. With `oldest`, an event's id as `cursor` follows the trail without missing any.
    #[param(inline)]
    pub order: Option<Order>,
    /// Items a page. Default: 100.
    #[param(minimum = 1, maximum = 10000)]
    pub limit: Option<usize>,
    /// The `next` of the previous page.
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Prune {
    /// Deletes events older than this: RFC 3339, a date, or an age such as `400d`.
    pub before: String,
    pub reason: Option<String>,
    pub dry_run: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Pruned {
    pub before: DateTime<Utc>,
    pub events: i64,
}

pub(crate) const RETENTION_SECONDS: std::ops::RangeInclusive<i64> = 3600..=100 * 366 * 86_400;

/// How long events and history are kept.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Retention {
    /// Null keeps them for ever.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required, minimum = 3600)]
    pub seconds: Option<i64>,
}
