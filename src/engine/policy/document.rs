//! The policy as people write it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::delegation::Delegation;
use crate::engine::content::{
    Classes, HieraData, Parameters, Removal, State, not_null, null_as_default,
};
use crate::engine::layer::Content;
use crate::engine::names::{EnvName, PartName, Title};
use crate::engine::rollouts::terms::Rollout;

/// The groups and defaults that classify every node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyDocument {
    /// The environment of a Puppet node that nothing else places. Default: `production`.
    #[serde(
        default,
        deserialize_with = "for_puppet",
        skip_serializing_if = "Option::is_none"
    )]
    pub default_environment: Option<EnvName>,
    /// The same for a Salt minion. Default: `base`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_saltenv: Option<EnvName>,
    /// Salt's name for each environment; `*` stands for all others.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    #[schema(nullable)]
    pub saltenvs: BTreeMap<String, EnvName>,
    /// Patterns for the parameters and facts that only classification answers and admins see.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schema(nullable)]
    pub sensitive: Vec<String>,
    /// Patterns for the labels that only admins set.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schema(nullable)]
    pub protected_labels: Vec<Title>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_facts: Option<WithoutFacts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
    /// In order: a later group wins.
    #[serde(default, deserialize_with = "null_as_default")]
    #[schema(nullable)]
    pub groups: Vec<GroupDocument>,
}

/// What a node gets while its facts are unknown and could change its environment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WithoutFacts {
    #[default]
    Provisional,
    Default,
    Refuse,
}

/// The order of classes and of maps in an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Written,
    Sorted,
}

/// What a group's map does to the one that earlier groups gave.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Merge {
    Replace,
    Deep,
}

/// A set of nodes, and what they get.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupDocument {
    pub name: Title,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Without a rule, the group matches all that its parent does.
    #[serde(
        default,
        deserialize_with = "not_null",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(nullable = false)]
    pub rule: Option<String>,
    /// Keeps this share of the matching nodes. Raising it only adds nodes.
    #[serde(
        default,
        deserialize_with = "not_null",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(nullable = false, minimum = 0, maximum = 100)]
    pub percent: Option<f64>,
    #[serde(
        default,
        deserialize_with = "not_null",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(nullable = false)]
    pub rollout: Option<Rollout>,
    #[serde(
        default,
        deserialize_with = "not_null_for_puppet",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(nullable = false)]
    pub environment: Option<EnvName>,
    /// A path whose value is the environment.
    #[serde(
        default,
        deserialize_with = "not_null",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(nullable = false)]
    pub environment_from: Option<String>,
    #[serde(default, skip_serializing_if = "Classes::is_empty")]
    pub classes: Classes,
    /// Puppet's top-scope variables and Salt's pillar.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Parameters::is_empty"
    )]
    #[schema(value_type = Option<Object>)]
    pub parameters: Parameters,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schema(nullable)]
    pub states: Vec<State>,
    /// Hiera data.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "HieraData::is_empty"
    )]
    #[schema(value_type = Option<Object>)]
    pub data: HieraData,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Removal::is_empty"
    )]
    #[schema(nullable)]
    pub remove: Removal,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge: Option<Merge>,
    #[serde(
        default,
        deserialize_with = "not_null",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(nullable = false)]
    pub delegate: Option<Delegation>,
    /// Children match only where this group does, and come right after it.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schema(no_recursion, nullable)]
    pub groups: Vec<GroupDocument>,
}

impl PolicyDocument {
    /// With any repetitions.
    pub(crate) fn delegated_parts(&self) -> Vec<&PartName> {
        let (mut parts, mut open) = (Vec::new(), Vec::from_iter(&self.groups));
        while let Some(group) = open.pop() {
            parts.extend(group.delegate.iter().map(|it| &it.part));
            open.extend(&group.groups);
        }
        parts
    }
}

impl GroupDocument {
    pub fn content(&self) -> Content<'_> {
        Content {
            data: &self.data,
            remove: &self.remove,
            merges_deep: self.merge == Some(Merge::Deep),
            ..Content::of(&self.classes, &self.parameters, &self.states)
        }
    }
}

/// Any node may be sent there, so it cannot be a name that only Salt allows.
fn check_for_puppet<E: de::Error>(name: Option<EnvName>) -> Result<Option<EnvName>, E> {
    let checked = name.map(EnvName::for_puppet).transpose();
    checked.map_err(|error| E::custom(format!("{error} `saltenvs` can give Salt another name")))
}

fn for_puppet<'de, D: Deserializer<'de>>(from: D) -> Result<Option<EnvName>, D::Error> {
    check_for_puppet(Option::deserialize(from)?)
}

fn not_null_for_puppet<'de, D: Deserializer<'de>>(from: D) -> Result<Option<EnvName>, D::Error> {
    check_for_puppet(not_null(from)?)
}
