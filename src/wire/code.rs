//! Each environment's classes and states, and what answers name beyond them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::engine::answer::Item;
use crate::engine::names::{ClassName, ClassParameterName, EnvName, NodeName, StateName};
use crate::engine::node::Tool;

/// A Puppet environment's classes.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClassList {
    /// Each class, with the names of its parameters.
    #[schema(value_type = BTreeMap<ClassName, Vec<ClassParameterName>>, nullable)]
    pub classes: BTreeMap<ClassName, Vec<ClassParameterName>>,
    /// False if some may be missing, as when a file did not parse. An unknown name is then only a warning.
    pub complete: bool,
}

/// A Salt environment's states.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateList {
    #[schema(nullable)]
    pub states: Vec<StateName>,
    /// False if some may be missing. An unknown name is then only a warning.
    pub complete: bool,
}

/// The effect of replacing an environment's classes or states.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct CodeChange {
    pub tool: Tool,
    pub environment: EnvName,
    /// False if the list was already so.
    pub changed: bool,
    pub complete: bool,
    /// How many classes or states it has.
    pub count: usize,
    /// The first 20 that are new.
    pub added: Vec<String>,
    /// The first 20 that are gone.
    pub removed: Vec<String>,
}

/// Nodes that get a class, a class parameter or a state which their environment lacks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Unknown {
    pub tool: Tool,
    /// By the tool's name for it.
    pub environment: EnvName,
    #[serde(flatten)]
    pub item: Item,
    /// The name that was probably meant.
    pub suggestion: Option<String>,
    /// Whether the environment's list is complete, so that the item is surely missing.
    pub complete: bool,
    pub count: u64,
    /// The first few nodes.
    pub examples: Vec<NodeName>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct WriteOptions {
    /// Why, for the audit trail.
    pub reason: Option<String>,
    /// Accepts classes, parameters and states that an environment lacks.
    #[serde(default)]
    pub allow_unknown: bool,
}

impl From<super::Reason> for WriteOptions {
    fn from(super::Reason { reason }: super::Reason) -> Self {
        let allow_unknown = false;
        Self {
            reason,
            allow_unknown,
        }
    }
}
