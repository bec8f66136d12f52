//! Why a node's answer changed, and who is behind it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// Who changed something, when and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Signature {
    pub actor: String,
    pub at: DateTime<Utc>,
    pub reason: Option<String>,
}

/// The old and new value of a path that rules read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FactChange {
    pub path: String,
    pub old: Value,
    pub new: Value,
}

/// Why a node's answer changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    /// `facts`, `grains`, `trusted`, `import`, `first_contact`, or an event's kind such as `pin.set`.
    pub kind: String,
    pub by: Signature,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<FactChange>,
}

impl Cause {
    pub(crate) fn new(kind: &str, by: Signature) -> Self {
        let (kind, facts) = (kind.to_owned(), Vec::new());
        Self { kind, by, facts }
    }
}
