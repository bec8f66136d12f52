//! All that holdfast keeps about one node, apart from its facts. This is also the stored format.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::answer_id::AnswerId;
use super::content::{Classes, Data, HieraData, Parameters, Removal, State, null_as_default};
use super::holds::{Course, Hold};
use super::layer::Content;
use super::names::{EnvName, NodeName, Title};
use super::overrides::{FrozenAnswer, Overrides};
use super::rollouts::admission::Admission;
use super::rollouts::progress::Progress;
use super::rule::{Path, Root, Step};
use super::status::Source;
use super::values;
use super::words::words;

pub const SILENT_AFTER: TimeDelta = TimeDelta::days(1);
/// See [`super::weight`]. Every report of a node reads its assignment.
pub(crate) const MAX_ASSIGNMENT_WEIGHT: usize = 16 << 20;
pub(crate) const MAX_LABELS_WEIGHT: usize = 1 << 20;

words! {
    /// Who asks about a node.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum Tool {
        Puppet = "puppet",
        Salt = "salt",
    }
    pub fn as_str; pub const BOTH;
}

impl Tool {
    /// Where rules find what the tool reports.
    pub fn root(self) -> Root {
        match self {
            Self::Puppet => Root::Facts,
            Self::Salt => Root::Grains,
        }
    }
}

/// One value for Puppet and one for Salt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PerTool<T> {
    pub puppet: T,
    pub salt: T,
}

impl<T> std::ops::Index<Tool> for PerTool<T> {
    type Output = T;

    fn index(&self, tool: Tool) -> &T {
        match tool {
            Tool::Puppet => &self.puppet,
            Tool::Salt => &self.salt,
        }
    }
}

impl<T> std::ops::IndexMut<Tool> for PerTool<T> {
    fn index_mut(&mut self, tool: Tool) -> &mut T {
        match tool {
            Tool::Puppet => &mut self.puppet,
            Tool::Salt => &mut self.salt,
        }
    }
}

/// A node's cached facts and grains, or at least the parts of them that the rules at hand read.
pub type Reported = PerTool<Option<Value>>;

/// A node's own lasting record.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Assignment {
    pub environment: Option<EnvName>,
    #[serde(deserialize_with = "null_as_default")]
    #[schema(value_type = Option<Object>)]
    pub labels: BTreeMap<Title, Data>,
    pub classes: Classes,
    #[serde(deserialize_with = "null_as_default")]
    #[schema(value_type = Option<Object>)]
    pub parameters: Parameters,
    #[serde(deserialize_with = "null_as_default")]
    #[schema(nullable)]
    pub states: Vec<State>,
    /// Hiera data.
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "HieraData::is_empty"
    )]
    #[schema(value_type = Option<Object>)]
    pub data: HieraData,
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "Removal::is_empty"
    )]
    #[schema(nullable)]
    pub remove: Removal,
}

impl PartialEq for Assignment {
    fn eq(&self, other: &Self) -> bool {
        (&self.environment, &self.labels, self.content())
            == (&other.environment, &other.labels, other.content())
    }
}

impl Assignment {
    pub fn content(&self) -> Content<'_> {
        Content {
            data: &self.data,
            remove: &self.remove,
            ..Content::of(&self.classes, &self.parameters, &self.states)
        }
    }

    /// Gives it the order and the text keys that the first release gave all assignments.
    pub(crate) fn sort(&mut self) {
        self.classes.0.sort_keys();
        self.parameters.sort_keys();
        let of_classes = self.classes.0.values_mut().flat_map(|given| {
            given.sort_keys();
            given.values_mut()
        });
        for Data(value) in of_classes.chain(self.parameters.values_mut()) {
            values::untype_keys(value);
            values::sort(value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.environment.is_none() && self.labels.is_empty() && self.content().is_empty()
    }
}

/// The cause of a change that has not been served yet, with the environment and the answer that it led to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub cause: Cause,
    pub environment: Option<EnvName>,
    pub answer: AnswerId,
}

/// The last answer that a tool got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Served {
    pub answer: AnswerId,
    /// holdfast's name for the environment, which Salt may know by another.
    pub environment: Option<EnvName>,
    pub source: Source,
    /// Identifies the set of matching groups, which the history keeps.
    pub groups: u64,
}

/// What is known of the cached report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportStamp {
    /// By the database's clock.
    pub gathered_at: DateTime<Utc>,
    /// By the agent's clock, so good only for recognising a duplicate.
    pub timestamp: Option<String>,
}

/// A node's dealings with one tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contact {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<ReportStamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served: Option<Served>,
    /// The last cause that changed the environment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_by: Option<Box<Pending>>,
    /// The last cause that changed anything else in the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<Box<Pending>>,
}

impl Contact {
    pub fn exists(&self) -> bool {
        self.report.is_some() || self.served.is_some()
    }
}

/// What salt-cloud and the Salt master have said of the machine.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Machine {
    pub provider: Option<String>,
    pub profile: Option<String>,
    pub driver: Option<String>,
    pub destroyed_at: Option<DateTime<Utc>>,
    /// When the name came back after its machine was destroyed.
    pub returned_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin: Option<Pin>,
    #[serde(skip_serializing_if = "Overrides::is_empty")]
    pub overrides: Overrides,
    /// The tools whose lists can end a pin `until_deleted`: those that the node used when the pin began.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pinned_tools: Vec<Tool>,
    /// The answers that the freeze keeps.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub frozen: BTreeMap<Tool, FrozenAnswer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignment: Option<Assignment>,
    /// The assignment comes in the order written even under a policy of the first edition. Set only where that matters.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keeps_order: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assigned_by: Option<Signature>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted: Option<Value>,
    /// Absent until Puppet facts arrive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub course: Option<Course>,
    pub contact: PerTool<Contact>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub admissions: BTreeMap<Tool, Vec<Admission>>,
    /// The spelling under which a minion reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minion_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    /// The last check-in that changed this record. Other check-ins are stored apart, in batches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<DateTime<Utc>>,
}

impl Node {
    /// The value at a path into labels, trusted data, facts or grains.
    pub fn tree_value<'a>(&'a self, reported: &'a Reported, path: &Path) -> Option<&'a Value> {
        match (path.root, path.steps.split_first()) {
            (Root::Facts, _) => path.follow(reported.puppet.as_ref()?),
            (Root::Grains, _) => path.follow(reported.salt.as_ref()?),
            (Root::Trusted, _) => path.follow(self.trusted.as_ref()?),
            (Root::Labels, Some((Step::Key(label), rest))) => Step::follow(
                rest,
                &self.assignment.as_ref()?.labels.get(label.as_str())?.0,
            ),
            _ => None,
        }
    }

    pub fn hold(&self) -> Option<&Hold> {
        self.course.as_ref()?.hold.as_ref()
    }

    pub fn assigned_environment(&self) -> Option<&EnvName> {
        self.assignment.as_ref()?.environment.as_ref()
    }

    /// The environment that a pin or an assignment names.
    pub(crate) fn chosen_environment(&self) -> Option<&EnvName> {
        let pinned = self.pin.as_ref().map(|pin| &pin.environment);
        pinned.or(self.assigned_environment())
    }

    /// Whether a person has chosen the environment.
    pub fn is_overridden(&self) -> bool {
        self.chosen_environment().is_some() || self.frozen.contains_key(&Tool::Puppet)
    }

    /// Whether a replica of the first release would read all that people have chosen for it.
    pub(crate) fn fits_first_format(&self) -> bool {
        let pinned = self.pin.as_ref().map(|it| &it.environment);
        let mut environments = pinned.into_iter().chain(self.assigned_environment());
        self.overrides.is_empty()
            && !self.keeps_order
            && environments.all(EnvName::suits_puppet)
            && (self.assignment.iter()).all(|it| it.content().fits_first_format())
    }

    pub(crate) fn thaw(&mut self) {
        self.overrides.freeze = None;
        self.frozen.clear();
    }

    pub(crate) fn set_pin(&mut self, pin: Option<Pin>, until_deleted: bool) {
        (self.pin, self.overrides.until_deleted) = (pin, until_deleted);
        let tools = self.tools().filter(|_| until_deleted && self.has_tool());
        self.pinned_tools = tools.collect();
    }

    /// Puts the scheduled pin in force, if there is one.
    pub(crate) fn begin_pin(&mut self) {
        if let Some(scheduled) = self.overrides.scheduled_pin.take() {
            self.set_pin(Some(scheduled.begun()), scheduled.until_deleted);
        }
    }

    /// One from an earlier roll-out of the same group does not count.
    pub(crate) fn admission(
        &self,
        tool: Tool,
        group: &str,
        progress: &Progress,
    ) -> Option<&Admission> {
        let mut admissions = self.admissions.get(&tool)?.iter();
        admissions.find(|it| it.group == group && it.first >= progress.began_at)
    }

    pub(crate) fn set_admissions(&mut self, tool: Tool, admissions: Vec<Admission>) {
        match admissions.is_empty() {
            true => self.admissions.remove(&tool),
            false => self.admissions.insert(tool, admissions),
        };
    }

    /// When time alone next changes the node.
    pub(crate) fn next_deadline(&self) -> Option<DateTime<Utc>> {
        let Overrides {
            freeze,
            scheduled_pin,
            ..
        } = &self.overrides;
        let deadlines = [
            self.pin.as_ref().and_then(|it| it.expires_at),
            freeze.as_ref().and_then(|it| it.expires_at),
            scheduled_pin.as_ref().map(|it| it.starts_at),
        ];
        deadlines.into_iter().flatten().min()
    }

    pub fn is_destroyed(&self) -> bool {
        self.machine
            .as_ref()
            .is_some_and(|machine| machine.destroyed_at.is_some())
    }

    pub fn has_expired_pin(&self, now: DateTime<Utc>) -> bool {
        self.pin
            .as_ref()
            .and_then(|pin| pin.expires_at)
            .is_some_and(|end| end <= now)
    }

    /// The tool whose answer stands for the node in lists.
    pub fn main_tool(&self) -> Tool {
        let known_to_salt = self.contact.salt.exists() || self.machine.is_some();
        if known_to_salt && !self.contact.puppet.exists() {
            Tool::Salt
        } else {
            Tool::Puppet
        }
    }

    /// Whether it is known which tool the node uses.
    pub(crate) fn has_tool(&self) -> bool {
        self.contact.puppet.exists() || self.main_tool() == Tool::Salt
    }

    /// The tools that ask about the node, or are expected to.
    pub fn tools(&self) -> impl Iterator<Item = Tool> + use<> {
        let main = self.main_tool();
        std::iter::once(main)
            .chain((main == Tool::Puppet && self.contact.salt.exists()).then_some(Tool::Salt))
    }

    pub fn served(&self, tool: Tool) -> Option<&Served> {
        self.contact[tool].served.as_ref()
    }

    pub fn served_environment(&self, tool: Tool) -> Option<&EnvName> {
        self.served(tool)?.environment.as_ref()
    }

    /// Whether the node has been served without ever reporting facts or grains.
    pub fn lacks_report(&self) -> bool {
        let contact = &self.contact[self.main_tool()];
        contact.served.is_some() && contact.report.is_none()
    }

    pub fn status(&self, last_seen: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Status {
        match self.is_destroyed() {
            true => Status::Destroyed,
            false => living_status(last_seen, now),
        }
    }

    pub fn spellings(&self) -> Spellings {
        Spellings {
            minion_id: self.minion_id.as_deref().map(Box::from),
            has_certname: self.contact.puppet.report.is_some(),
        }
    }
}

/// The status of a node whose machine was not destroyed.
pub(crate) fn living_status(last_seen: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Status {
    match last_seen {
        None => Status::Expected,
        Some(seen) if now - seen > SILENT_AFTER => Status::Silent,
        Some(_) => Status::Active,
    }
}

/// The spellings that have reported under one name. Salt's ids are case-sensitive, so two are two machines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spellings {
    minion_id: Option<Box<str>>,
    has_certname: bool,
}

impl Spellings {
    /// The other spelling that has reported, if `id` collides with one.
    pub fn rival<'a>(&'a self, name: &'a NodeName, id: &str) -> Option<&'a str> {
        let certname = self.has_certname.then(|| name.as_str());
        self.minion_id
            .as_deref()
            .into_iter()
            .chain(certname)
            .find(|spelling| *spelling != id)
    }
}

// Paths of the first release.
#[doc(hidden)]
pub use super::{
    cause::{Cause, FactChange, Signature},
    overrides::Pin,
    status::{Status, WarningKind},
};
