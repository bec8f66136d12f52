//! The optional lists of environments that really exist.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::names::{EnvName, closest};
use super::node::Tool;
use super::policy::Policy;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deployed {
    pub puppet: Option<BTreeSet<EnvName>>,
    pub salt: Option<BTreeSet<EnvName>>,
}

impl Deployed {
    pub fn list(&self, tool: Tool) -> Option<&BTreeSet<EnvName>> {
        match tool {
            Tool::Puppet => self.puppet.as_ref(),
            Tool::Salt => self.salt.as_ref(),
        }
    }

    pub fn list_mut(&mut self, tool: Tool) -> &mut Option<BTreeSet<EnvName>> {
        match tool {
            Tool::Puppet => &mut self.puppet,
            Tool::Salt => &mut self.salt,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &EnvName> {
        self.puppet.iter().chain(&self.salt).flatten()
    }

    /// Whether the tool's list is kept and does not have the name.
    pub fn lacks(&self, tool: Tool, name: &EnvName) -> bool {
        self.list(tool).is_some_and(|list| !list.contains(name))
    }

    /// Whether a write may bring in the name: no list is kept, or one has it.
    pub fn allows(&self, name: &EnvName, policy: &Policy) -> bool {
        let has = |tool, name| self.list(tool).is_some_and(|list| list.contains(name));
        (self.puppet.is_none() && self.salt.is_none())
            || has(Tool::Puppet, name)
            || has(Tool::Salt, policy.named_saltenv(name).unwrap_or(name))
    }

    /// The refusal for a name that [`Self::allows`] does not.
    pub fn refusal(&self, name: &EnvName) -> String {
        let guess = closest(name.as_str(), self.names().map(EnvName::as_str));
        let advice = guess
            .map(|guess| format!("; did you mean `{guess}`?"))
            .unwrap_or_default();
        format!("the environment `{name}` is not deployed{advice}")
    }
}
