//! The request and response types of the HTTP API, shared by the server and its clients.

pub mod access;
pub(crate) mod code;
pub mod environments;
pub mod events;
pub(crate) mod inventory;
pub mod nodes;
pub mod policy;
pub(crate) mod rollouts;
pub(crate) mod runs;
pub(crate) mod sso;
pub(crate) mod transfer;
pub(crate) mod webhooks;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// The suffix tells this client from the first release's, which refuses an export with unknown fields.
pub(crate) const USER_AGENT: &str = concat!("holdfast/", env!("CARGO_PKG_VERSION"), " (format 2)");
pub(crate) const FIRST_USER_AGENT: &str = "holdfast/0.1.0";

pub const DEFAULT_PAGE_SIZE: usize = 100;
pub const MAX_PAGE_SIZE: usize = 10_000;

/// One page of a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null on the last.
    #[schema(required)]
    pub next: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Items a page. Default: 100.
    #[param(minimum = 1, maximum = 10000)]
    pub limit: Option<usize>,
    /// The `next` of the previous page.
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Reason {
    /// Why, for the audit trail.
    pub reason: Option<String>,
}

/// An error, after RFC 9457.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The cause. A refusal of several nodes has a line for each.
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// For a broken rule: its text, and a second line with a caret under the spot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
}

// Paths of the first release.
#[doc(hidden)]
pub mod changes {
    pub use super::nodes::changes::{
        Adopted, ChangeReport, MAX_NODES_A_CHANGE, NewAssignment, NodeChange,
    };
    pub use super::nodes::first_release::*;
}
#[doc(hidden)]
pub mod migration {
    pub use super::transfer::*;
}
#[doc(hidden)]
pub mod reports {
    pub use super::nodes::classify::*;
}
