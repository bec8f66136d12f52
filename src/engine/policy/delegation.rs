//! Groups whose children come from a team's own document.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wildmatch::WildMatch;

use crate::engine::content::null_as_default;
use crate::engine::names::{EnvName, PartName, Title, quoted};

/// Something of each part, such as its document.
pub(crate) type Parts<T> = BTreeMap<PartName, T>;

/// The document of a part that has not been applied yet.
pub(crate) const EMPTY_PART: &str = "groups: []\n";

/// Has the group's children come from a document of their own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Delegation {
    pub part: PartName,
    /// Patterns for the environments that the part may send nodes to. Left out, it may name none.
    #[serde(default, deserialize_with = "null_as_default")]
    #[schema(nullable)]
    pub environments: Vec<Title>,
}

impl Delegation {
    pub(crate) fn allows(&self, environment: &EnvName) -> bool {
        let mut patterns = self.environments.iter();
        patterns.any(|it| WildMatch::new(it.as_str()).matches(environment.as_str()))
    }

    pub(super) fn refusal(&self, environment: &EnvName) -> String {
        let allowed = Vec::from_iter(self.environments.iter().map(|it| quoted(it.as_str())));
        let (part, allowed) = (&self.part, allowed.join(", "));
        format!("the part `{part}` may use only the environments [{allowed}], not `{environment}`")
    }
}
