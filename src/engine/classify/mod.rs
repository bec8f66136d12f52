//! Decides a node's environment: the groups it matches, then precedence.

mod precedence;
mod select;
#[cfg(test)]
mod tests;
mod unreported;

pub(super) use select::Observer;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::deployed::Deployed;
use super::names::{EnvName, NodeName};
use super::node::{Node, Reported, Tool};
use super::policy::Policy;
use super::rule::{Path, Root};

/// All that shapes an answer, apart from the node.
#[derive(Debug, Clone)]
pub struct Rules {
    pub policy: Policy,
    pub deployed: Deployed,
}

/// One node, as rules see it.
pub struct Subject<'a> {
    pub name: &'a NodeName,
    pub node: &'a Node,
    pub reported: &'a Reported,
    name_value: Value,
    /// Whether it is judged as if every roll-out had reached its last step.
    is_after_rollouts: bool,
    /// A halted roll-out keeps for each tool what that tool was served.
    tool: Tool,
}

impl<'a> Subject<'a> {
    pub fn new(name: &'a NodeName, node: &'a Node, reported: &'a Reported) -> Self {
        Self {
            name,
            node,
            reported,
            name_value: name.as_str().into(),
            is_after_rollouts: false,
            tool: node.main_tool(),
        }
    }

    pub(crate) fn after_rollouts(&self) -> Self {
        Self {
            is_after_rollouts: true,
            ..self.for_tool(self.tool)
        }
    }

    pub(crate) fn for_tool(&self, tool: Tool) -> Self {
        Self {
            tool,
            name_value: self.name_value.clone(),
            ..*self
        }
    }

    pub fn value(&self, path: &Path) -> Option<&Value> {
        if path.root == Root::Name {
            Some(&self.name_value)
        } else {
            self.node.tree_value(self.reported, path)
        }
    }
}

/// The groups that a node matches, and the environments they name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection {
    pub matched: Vec<usize>,
    /// In order, so the last wins.
    pub environments: Vec<(usize, EnvName)>,
}

/// A source that names an environment for the node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub source: Source,
    /// Absent when the source is `provisional`.
    pub environment: Option<EnvName>,
    /// For a rule, its group. For `provisional`, the group that awaits facts.
    pub group: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    pub tool: Tool,
    pub winner: Candidate,
    /// The other sources, in order of precedence.
    pub overridden: Vec<Candidate>,
    pub selection: Selection,
}

// Paths of the first release.
#[doc(hidden)]
pub use super::status::Source;
