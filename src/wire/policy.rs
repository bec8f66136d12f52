//! Policy versions and plans.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::code::Unknown;
use crate::engine::answer::{Difference, Item, present};
use crate::engine::cause::FactChange;
use crate::engine::classify::Candidate;
use crate::engine::names::{EnvName, NodeName, PartName};
use crate::engine::node::Tool;
use crate::engine::policy::Delegation;
use crate::engine::rollouts::progress::RolloutState;
use crate::engine::status::Source;

/// Set to `true` on a policy document from which sensitive values were removed.
pub const REDACTED_HEADER: &str = "holdfast-redacted";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PolicyVersion {
    /// Version 0 is the empty policy. In quotes, the version is the policy's `ETag`.
    pub version: i64,
    pub author: String,
    pub reason: Option<String>,
    pub applied_at: DateTime<Utc>,
    /// A unified diff from the version before.
    pub diff: String,
    /// Set if the version changed only this part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<PartName>,
}

/// A part that the policy in force delegates to.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct Part {
    #[serde(flatten)]
    pub terms: Delegation,
    /// The group whose children it holds.
    pub group: String,
    /// The last version that changed it, if any has.
    pub version: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    pub version: i64,
    /// False if this document was already in force.
    pub changed: bool,
    /// Nodes whose hold the new policy ended.
    pub released: Vec<NodeName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// The version whose document becomes the next version.
    pub version: i64,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PlanOptions {
    /// Plans a rollback to this version, instead of a document in the body.
    pub version: Option<i64>,
    /// How many affected nodes to list in `items`. Default: none.
    #[param(maximum = 100000)]
    pub list: Option<usize>,
}

/// What a policy would do to the known nodes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// The version that the plan compares with; send it as `If-Match` to apply exactly this.
    pub base_version: i64,
    /// Set if later versions than this have changed only other parts. `If-Match` may then name any of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchanged_since: Option<i64>,
    /// Says which sensitive values the policy would uncover. It is also the first of the `warnings`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exposure: Option<String>,
    /// A unified diff of the document; empty if it is the one in force.
    pub diff: String,
    /// All known nodes.
    pub nodes: u64,
    /// Nodes whose environment changes.
    pub moved: u64,
    /// Nodes that stay, but whose classes, parameters or states change.
    pub changed: u64,
    /// Nodes that would move but for a pin, an assignment or a hold, and frozen ones that would move or change.
    pub masked: u64,
    pub moves: Vec<PlannedMove>,
    pub masks: Vec<PlannedMove>,
    pub changes: Vec<PlannedChange>,
    /// The changes that freezes keep from nodes.
    #[serde(default)]
    pub masked_changes: Vec<PlannedChange>,
    /// What the policy gives nodes, and their environment lacks. A `complete` one keeps it from being applied.
    #[serde(default)]
    pub unknown: Vec<Unknown>,
    /// The roll-outs that the policy begins or edits.
    #[serde(default)]
    pub rollouts: Vec<PlannedRollout>,
    /// Every group of the new policy, in order.
    pub groups: Vec<GroupCount>,
    /// The groups that match no node.
    pub unmatched_groups: Vec<String>,
    pub warnings: Vec<String>,
    /// The affected nodes, as many as `list` asks for.
    pub items: Vec<PlannedNode>,
}

/// A number of nodes, with the first few by name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub count: u64,
    pub examples: Vec<NodeName>,
}

impl Tally {
    pub(crate) fn add(&mut self, name: &NodeName, most_examples: usize) {
        self.count += 1;
        if self.examples.len() < most_examples {
            self.examples.push(name.clone());
        }
    }
}

/// Nodes that go the same way for the same reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlannedMove {
    pub from: Option<EnvName>,
    pub to: Option<EnvName>,
    /// For a move, the new source. For a mask, the source that keeps the node in `from`.
    pub source: Source,
    /// The group that sends nodes to `to`.
    pub group: Option<String>,
    #[serde(flatten)]
    pub nodes: Tally,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Added,
    Removed,
    Changed,
}

/// Nodes on which the same class, parameter or state is added, removed or changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlannedChange {
    #[serde(flatten)]
    pub item: Item,
    pub effect: Effect,
    /// A parameter's value before, on the first of the nodes.
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub old: Option<Value>,
    /// Its value after.
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub new: Option<Value>,
    /// Whether other nodes have other values.
    #[serde(default)]
    pub varies: bool,
    #[serde(flatten)]
    pub nodes: Tally,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlannedRollout {
    pub group: String,
    /// Once the policy is applied.
    pub state: RolloutState,
    pub percent: f64,
    /// The nodes in its share that move or change at once.
    pub at_once: u64,
    /// The nodes that are left to its later steps.
    pub later: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GroupCount {
    pub name: String,
    pub depth: usize,
    pub count: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlannedNode {
    pub name: NodeName,
    pub tool: Tool,
    pub before: Candidate,
    pub after: Candidate,
    /// Where the new policy would send the node, but for `after.source`.
    pub masked: Option<Candidate>,
    /// The node's values behind the deciding group.
    pub facts: Vec<FactChange>,
    pub changes: Vec<Difference>,
}
