//! Nodes as the API shows them.

pub(crate) mod changes;
pub(crate) mod classify;
pub(super) mod first_release;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::engine::cause::{Cause, Signature};
use crate::engine::classify::Candidate;
use crate::engine::explain::{GroupTrace, Origin};
use crate::engine::holds::Hold;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{Assignment, Machine, Pin, Tool};
use crate::engine::overrides::Overrides;
use crate::engine::status::{Source, Status};

/// Something about a node that needs attention.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    /// `failing`, `flipping`, `strayed`, `held`, `undeployed`, `unknown_class`, `no_facts`, `no_trusted`, `oversized`, `returned` or `unreadable`.
    pub kind: String,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeSummary {
    pub name: NodeName,
    /// What the node would get now. Null while it is provisional.
    pub environment: Option<EnvName>,
    pub source: Source,
    /// The group whose rule decides.
    pub group: Option<String>,
    /// What the node was last served.
    pub served: Option<EnvName>,
    pub status: Status,
    pub last_seen: Option<DateTime<Utc>>,
    pub pin: Option<Pin>,
    #[serde(flatten)]
    pub overrides: Overrides,
    pub warnings: Vec<Warning>,
    /// The value of each path in `columns`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub values: BTreeMap<String, Value>,
    /// With `at`: what had put the node in that environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placed_by: Option<Cause>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Search {
    /// A rule. Left out, every node matches.
    pub query: Option<String>,
    /// Paths whose values to return, separated by commas. `labels`, `facts`, `grains` and `trusted` may be whole.
    pub columns: Option<String>,
    /// Answers for a past time, from what was served: RFC 3339, a date, or an age such as `2d`.
    /// The rule may then read `name`, `environment`, `source` and `group`.
    pub at: Option<String>,
    /// Items a page. Default: 100.
    #[param(minimum = 1, maximum = 10000)]
    pub limit: Option<usize>,
    /// The `next` of the previous page.
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Counting {
    /// A rule. Left out, every node matches.
    pub query: Option<String>,
    /// Paths to count by, separated by commas.
    pub by: Option<String>,
    /// As in a search.
    pub at: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub total: u64,
    pub by: Vec<String>,
    /// The largest first. Counted by `group`, `class` or `warning`, a node counts once for each it has.
    pub items: Vec<Count>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Count {
    /// One for each path in `by`.
    pub values: Vec<Value>,
    pub count: u64,
}

/// A node's dealings with Puppet or with Salt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ContactSummary {
    pub tool: Tool,
    /// When the cached facts or grains were gathered.
    pub gathered_at: Option<DateTime<Utc>>,
    pub served: Option<EnvName>,
    pub served_source: Option<Source>,
    pub last_served_at: Option<DateTime<Utc>>,
    pub last_served_to: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeDetail {
    #[serde(flatten)]
    pub summary: NodeSummary,
    /// The groups that the node matches, in order.
    pub groups: Vec<String>,
    pub assignment: Option<Assignment>,
    pub assigned_by: Option<Signature>,
    pub hold: Option<Hold>,
    pub machine: Option<Machine>,
    pub contacts: Vec<ContactSummary>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Facts {
    pub name: NodeName,
    #[schema(value_type = Option<Object>)]
    pub facts: Option<Value>,
    pub facts_gathered_at: Option<DateTime<Utc>>,
    #[schema(value_type = Option<Object>)]
    pub grains: Option<Value>,
    pub grains_gathered_at: Option<DateTime<Utc>>,
    #[schema(value_type = Option<Object>)]
    pub trusted: Option<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ToolChoice {
    /// Whose answer. Default: Puppet's, unless only Salt knows the node.
    #[param(inline)]
    pub tool: Option<Tool>,
}

/// What a node would get now, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub node: NodeDetail,
    /// False for a name that holdfast has no record of; the rest is what it would get.
    pub known: bool,
    pub tool: Tool,
    pub policy_version: i64,
    /// The sources that the deciding one overrode, in order of precedence.
    pub overridden: Vec<Candidate>,
    /// How each group judged the node.
    pub rules: Vec<GroupTrace>,
    /// Where each class, parameter and state came from.
    pub origins: Vec<Origin>,
    /// What a group gave and the answer lacks, each with the group or the assignment that took it away.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<Origin>,
    #[schema(value_type = Object)]
    pub answer: Value,
    /// What put the node in the environment that it was last served.
    pub placed_by: Option<Cause>,
    /// The database's clock, for working out ages.
    pub now: DateTime<Utc>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryFilter {
    /// Lists only what was in force at this time, one entry for each tool, with its answer.
    pub at: Option<String>,
    /// Items a page. Default: 100.
    #[param(minimum = 1, maximum = 10000)]
    pub limit: Option<usize>,
    /// The `next` of the previous page.
    pub cursor: Option<String>,
}

/// An answer that a node was served from `since` until the tool's next entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HistoryEntry {
    pub id: i64,
    pub name: NodeName,
    pub tool: Tool,
    pub since: DateTime<Utc>,
    pub policy_version: i64,
    #[serde(flatten)]
    pub placement: Placement,
    /// Only with `at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub answer: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Placement {
    pub environment: Option<EnvName>,
    /// Null where the node was forgotten.
    pub source: Option<Source>,
    pub group: Option<String>,
    pub groups: Vec<String>,
    /// What began this entry.
    pub cause: Cause,
    /// What put the node in this environment, which may be earlier.
    pub placed_by: Cause,
}
