//! The requests as the first release had them, so that its programs can still build and match on them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::changes::{Adopted, required_map};
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::Assignment;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPin {
    pub environment: EnvName,
    pub reason: Option<String>,
    pub expires_at: Option<DateTime<Utc>>,
    pub expires_in: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a box would break callers")]
pub enum Action {
    Pin(NewPin),
    Unpin,
    #[serde(deserialize_with = "required_map")]
    Assign(Assignment),
    #[schema(value_type = Object)]
    #[serde(deserialize_with = "required_map")]
    Patch(Map<String, Value>),
    #[serde(deserialize_with = "required_map")]
    Adopt(Adopted),
    Unassign,
    Prune,
    Release,
    Forget,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeAction {
    pub name: NodeName,
    pub action: Action,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeRequest {
    pub action: Option<Action>,
    pub names: Vec<NodeName>,
    pub query: Option<String>,
    pub each: Vec<NodeAction>,
    pub reason: Option<String>,
    pub dry_run: bool,
    pub allow_new: bool,
    pub replace: bool,
}
