//! Moving in from another classifier, and out again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::nodes::classify::{ReportOutcome, small_trusted};
use super::rollouts::RolloutShare;
use crate::engine::cause::Signature;
use crate::engine::content::Data;
use crate::engine::names::{EnvName, NodeName, PartName, Title};
use crate::engine::node::{Assignment, Pin, Tool};
use crate::engine::overrides::{FrozenAnswer, Overrides};
use crate::engine::status::Source;

pub const MAX_REPORTS_A_BATCH: usize = 1000;
pub const MAX_ANSWERS_A_REQUEST: usize = 1000;
pub const MAX_EXPORT_MEBIBYTES: usize = 128;
pub const EXPORT_FORMAT: u32 = 1;

/// One line of an import of facts.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedReport {
    pub name: NodeName,
    #[schema(value_type = Object)]
    pub facts: Box<RawValue>,
    /// Data from the node's certificate.
    #[schema(value_type = Option<Object>)]
    #[serde(default, deserialize_with = "small_trusted")]
    pub trusted: Option<Value>,
    /// Seconds since the facts were gathered, by the sender's clock.
    #[schema(minimum = 0)]
    pub age: f64,
    /// Used only to recognise a duplicate.
    pub timestamp: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FactImportOptions {
    /// Where the facts come from, for the audit trail.
    pub origin: Option<String>,
    pub reason: Option<String>,
    /// Reports the effect, and changes nothing.
    pub dry_run: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FactImport {
    /// One for each line, in order.
    pub items: Vec<Receipt>,
}

/// What became of one report: an `outcome`, or else an `error`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub outcome: Option<ReportOutcome>,
    pub error: Option<String>,
    /// The node has been served an environment, and this report gives it another.
    pub moves: bool,
}

/// What Foreman's `node.rb` uploads. Its `name` is the node's own word, and is not read.
#[derive(Debug, Deserialize, ToSchema)]
pub struct ForemanUpload {
    pub certname: NodeName,
    #[schema(value_type = Object)]
    pub facts: Box<RawValue>,
}

/// All that people have told holdfast.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// The version of this format: 1.
    pub holdfast_export: u32,
    pub environments: EnvironmentLists,
    /// The policy as it was written.
    pub policy: String,
    /// The edition of the language in which the policy is read. Default: 1, which sorts answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 2)]
    pub policy_edition: Option<i32>,
    /// The documents of the policy's delegated parts.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(nullable)]
    pub parts: BTreeMap<PartName, String>,
    /// How far each roll-out had come.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(nullable)]
    pub rollouts: BTreeMap<String, RolloutShare>,
    #[serde(deserialize_with = "by_node")]
    #[schema(nullable)]
    pub nodes: BTreeMap<NodeName, Choices>,
    /// Always true. It comes last, so that a file that was cut short is refused.
    pub complete: bool,
}

/// Null stands for a list that is not kept.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EnvironmentLists {
    pub puppet: Option<BTreeSet<EnvName>>,
    pub salt: Option<BTreeSet<EnvName>>,
}

/// What people have chosen for one node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Choices {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin: Option<Pin>,
    #[serde(default, skip_serializing_if = "Overrides::is_empty")]
    pub overrides: Overrides,
    /// The answers that the freeze keeps.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(nullable)]
    pub frozen: BTreeMap<Tool, FrozenAnswer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignment: Option<Assignment>,
    /// The assignment comes in the order written even under a policy of edition 1.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_order: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assigned_by: Option<Signature>,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RestoreOptions {
    /// Keeps the pins and assignments of nodes that the export does not name.
    pub merge: Option<bool>,
    pub reason: Option<String>,
    /// Reports the effect, and changes nothing.
    pub dry_run: Option<bool>,
}

/// A policy together with a label that its rules read.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyImport {
    pub policy: String,
    pub label: Title,
    /// The label's value on each node. Other nodes lose the label.
    #[serde(deserialize_with = "by_node")]
    #[schema(value_type = Object)]
    #[schema(nullable)]
    pub values: BTreeMap<NodeName, Data>,
    /// Needed if another policy is in force.
    #[serde(default)]
    pub replace: bool,
    pub reason: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
}

/// The effect of an import that covers both the policy and nodes.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Restored {
    pub dry_run: bool,
    pub policy_version: i64,
    pub policy_changed: bool,
    pub lists_changed: Vec<Tool>,
    /// The nodes whose pin or assignment changes.
    pub changed: Vec<NodeName>,
    /// Those of them that lose a pin or an assignment.
    pub removed: Vec<NodeName>,
    /// The nodes whose exported pin has run out since, and is left out.
    pub expired: Vec<NodeName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerRequest {
    #[schema(max_items = 1000, nullable)]
    pub names: Vec<NodeName>,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct AnswerOptions {
    /// Default: `puppet`.
    #[param(inline)]
    pub tool: Option<Tool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Answers {
    /// In order of name.
    pub items: Vec<WouldGet>,
}

/// What a node would be told now.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WouldGet {
    pub name: NodeName,
    pub source: Source,
    #[schema(value_type = Object)]
    pub answer: Value,
    /// The fact `agent_specified_environment`.
    pub agent_environment: Option<String>,
    /// False for a node that only Salt knows, and for a destroyed one.
    pub runs_puppet: bool,
    #[serde(default)]
    pub runs_salt: bool,
}

/// Names are folded, so `Web1` and `web1` are one node, and a plain map would silently drop one of its entries.
fn by_node<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<BTreeMap<NodeName, T>, D::Error> {
    struct ByNode<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for ByNode<T> {
        type Value = BTreeMap<NodeName, T>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a map")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut nodes = BTreeMap::new();
            while let Some((name, value)) = entries.next_entry::<NodeName, T>()? {
                if nodes.insert(name.clone(), value).is_some() {
                    return Err(de::Error::custom(format!(
                        "the node `{name}` is listed twice, since names ignore case; keep only one"
                    )));
                }
            }
            Ok(nodes)
        }
    }

    deserializer.deserialize_map(ByNode(PhantomData))
}
