//! The lists of deployed environments.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::code::Unknown;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::status::Source;

/// A deployed environment, and the lists that have it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Environment {
    pub name: EnvName,
    pub puppet: bool,
    pub salt: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EnvironmentList {
    #[schema(min_items = 1)]
    pub names: Vec<EnvName>,
    pub reason: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
}

/// The effect of replacing a list.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EnvironmentSync {
    pub added: Vec<EnvName>,
    pub removed: Vec<EnvName>,
    /// Nodes whose environment is not on the list. They stay there.
    pub stranded: Vec<Stranded>,
    /// Nodes whose pin ends with its environment.
    #[serde(default)]
    pub unpinned: Vec<NodeName>,
    /// What nodes get, and their environment lacks.
    #[serde(default)]
    pub unknown: Vec<Unknown>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Stranded {
    pub name: NodeName,
    pub environment: EnvName,
    pub source: Source,
    /// Whoever pinned, assigned or froze it.
    pub owner: Option<String>,
}
