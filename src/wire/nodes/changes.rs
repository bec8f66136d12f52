//! Changes that people make to nodes.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::engine::answer::Difference;
use crate::engine::classify::Candidate;
use crate::engine::content::{Classes, Data, HieraData, Parameters, Removal, State};
use crate::engine::names::{EnvName, NodeName, StateName, Title};
use crate::engine::node::{Assignment, Pin};
use crate::engine::overrides::{Overrides, ScheduledPin};
use crate::wire::code::Unknown;

pub const MAX_NODES_A_CHANGE: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPin {
    pub environment: EnvName,
    pub reason: Option<String>,
    pub expires_at: Option<DateTime<Utc>>,
    /// Seconds from its start by the database's clock, instead of `expires_at`.
    pub expires_in: Option<u64>,
    /// Schedules the pin for this time. A node has at most one scheduled pin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<DateTime<Utc>>,
    /// Also ends the pin when its environment leaves the list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub until_deleted: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFreeze {
    pub reason: Option<String>,
    pub expires_at: Option<DateTime<Utc>>,
    /// Seconds from now by the database's clock, instead of `expires_at`.
    pub expires_in: Option<u64>,
}

/// An assignment, with the reason for it.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewAssignment {
    environment: Option<EnvName>,
    #[schema(value_type = Option<Object>)]
    labels: Option<BTreeMap<Title, Data>>,
    classes: Option<Classes>,
    #[schema(value_type = Option<Object>)]
    parameters: Option<Parameters>,
    states: Option<Vec<State>>,
    /// Hiera data.
    #[schema(value_type = Option<Object>)]
    data: Option<HieraData>,
    remove: Option<Removal>,
    reason: Option<String>,
}

impl NewAssignment {
    pub fn into_parts(self) -> (Assignment, Option<String>) {
        let assignment = Assignment {
            environment: self.environment,
            labels: self.labels.unwrap_or_default(),
            classes: self.classes.unwrap_or_default(),
            parameters: self.parameters.unwrap_or_default(),
            states: self.states.unwrap_or_default(),
            data: self.data.unwrap_or_default(),
            remove: self.remove.unwrap_or_default(),
        };
        (assignment, self.reason)
    }
}

/// What another classifier tells Puppet about a node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Adopted {
    pub environment: Option<EnvName>,
    pub classes: Classes,
    #[schema(value_type = Option<Object>)]
    pub parameters: Parameters,
}

/// What another classifier tells Salt about a minion.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AdoptedMinion {
    /// By Salt's name for it.
    pub environment: EnvName,
    #[schema(nullable)]
    pub states: Vec<StateName>,
    #[schema(value_type = Option<Object>)]
    pub pillar: Parameters,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a box would break callers")]
pub enum Action {
    Pin(NewPin),
    /// Also cancels a scheduled pin.
    Unpin,
    /// Keeps the node's last answers whole.
    #[serde(deserialize_with = "required_map")]
    Freeze(NewFreeze),
    Thaw,
    /// Replaces the assignment.
    #[serde(deserialize_with = "required_map")]
    Assign(Assignment),
    /// Alters the assignment by a JSON merge patch (RFC 7396), in which null removes a key.
    #[schema(value_type = Object)]
    #[serde(deserialize_with = "required_map")]
    Patch(Map<String, Value>),
    /// Makes the assignment add to the policy's classes and parameters, and remove from them, so that Puppet gets these.
    #[serde(deserialize_with = "required_map")]
    Adopt(Adopted),
    /// The same for Salt's states and pillar.
    AdoptMinion(AdoptedMinion),
    Unassign,
    /// Drops from the assignment what the policy would give anyway.
    Prune,
    Release,
    Forget,
}

/// Documents read null as an empty map, but here a script's missing value would wipe an assignment.
pub(super) fn required_map<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer)?
        .ok_or_else(|| de::Error::custom("expected a map, found null"))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeAction {
    pub name: NodeName,
    pub action: Action,
}

/// Changes many nodes, all or nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeRequest {
    /// Done to the nodes in `names` and those that match `query`.
    pub action: Option<Action>,
    #[schema(nullable)]
    pub names: Vec<NodeName>,
    pub query: Option<String>,
    /// Further actions, each on its own node, in order.
    #[schema(nullable)]
    pub each: Vec<NodeAction>,
    pub reason: Option<String>,
    /// Reports the effect, and changes nothing.
    pub dry_run: bool,
    /// Accepts a new name that looks like the short form of a known node.
    pub allow_new: bool,
    /// Replaces a pin or a freeze that someone else owns.
    pub replace: bool,
    /// Accepts classes, parameters and states that an environment lacks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_unknown: bool,
    /// Refuses the change if it alters more nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_changes: Option<u64>,
    /// Fails with 412 if one of these nodes no longer has the `state` that a dry run gave for it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(nullable)]
    pub states: BTreeMap<NodeName, String>,
    #[serde(skip)]
    pub precondition: Option<Precondition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangeReport {
    pub dry_run: bool,
    pub items: Vec<NodeChange>,
    /// What the change gives nodes, and their environment lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
}

/// The effect of a change on one node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeChange {
    pub name: NodeName,
    /// False if the node was already as asked.
    pub changed: bool,
    /// Whether holdfast had a record of the node before.
    pub known: bool,
    pub before: Candidate,
    pub after: Candidate,
    pub pin: Option<Pin>,
    #[serde(flatten)]
    pub overrides: Overrides,
    /// What follows when the pin ends, as things stand.
    pub fallback: Option<Candidate>,
    /// The classes, parameters and states that change in the answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Difference>,
    /// As in a `ChangeReport`, in the reply of a route for one node.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Unknown>,
    /// The pins of other people that the change ends, present or scheduled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<Pin>,
    /// In a dry run, stands for the pin, freeze, hold or assignment that the action would change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// In a dry run, if the node has any of it.
    #[serde(skip)]
    pub(crate) former: Option<Box<Former>>,
    /// For a request with a precondition, the `ETag` afterwards.
    #[serde(skip)]
    pub(crate) tag: Option<String>,
}

/// What a node had before a change.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Former {
    pub pin: Option<Pin>,
    pub overrides: Overrides,
    /// The beginning of the first label's value that the change replaces, unless that is hidden from the caller.
    pub label: Option<String>,
}

/// What has a tag of its own.
#[derive(Debug, Clone, Copy, Default)]
pub enum Tagged {
    #[default]
    Pin,
    Assignment,
    Freeze,
    Hold,
}

impl Action {
    pub(crate) fn concerns(&self) -> Tagged {
        match self {
            Self::Pin(_) | Self::Unpin => Tagged::Pin,
            Self::Freeze(_) | Self::Thaw => Tagged::Freeze,
            Self::Release => Tagged::Hold,
            _ => Tagged::Assignment,
        }
    }
}

/// A request's `If-Match` and `If-None-Match`, as lists of tags with their quotes. Either may be absent.
#[derive(Debug, Clone)]
pub struct Precondition {
    pub on: Tagged,
    pub one_of: Option<Vec<String>>,
    pub none_of: Vec<String>,
}

/// A node's pins.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Pins {
    pub pin: Option<Pin>,
    pub until_deleted: bool,
    pub scheduled_pin: Option<ScheduledPin>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    pub to: NodeName,
    /// Leaves the old name as it is, for a host that will still check in under it.
    #[serde(default)]
    pub keep: bool,
    #[serde(default)]
    pub dry_run: bool,
    /// Accepts a new name that looks like the short form of a known node.
    #[serde(default)]
    pub allow_new: bool,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Renamed {
    pub dry_run: bool,
    pub from: NodeName,
    pub to: NodeName,
    /// Whether holdfast had a record of the new name before.
    pub known: bool,
    /// What was carried over: `assignment`, `pin` or `scheduled pin`.
    pub carried: Vec<String>,
    /// Where the old name was.
    pub before: Candidate,
    /// Where the new name is, by the facts that it has reported itself.
    pub after: Candidate,
}
