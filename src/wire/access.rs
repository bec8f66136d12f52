//! Roles, tokens and certificate grants.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::names::Title;
use crate::engine::words::words;

words! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
    #[serde(rename_all = "snake_case")]
    pub enum Role {
        /// Asks for classifications, and reports facts, runs and Salt events
        Classifier = "classifier",
        /// Reads the API
        Viewer = "viewer",
        /// Reads; pins, releases, and assigns environments and labels
        Operator = "operator",
        /// Reads; applies policies and keeps the environment lists
        Deployer = "deployer",
        /// Does everything
        Admin = "admin",
    }
    pub fn as_str;
}

/// Narrows an operator. Patterns use `*` and `?`; a list left out allows everything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub names: Option<Vec<Title>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environments: Option<Vec<Title>>,
}

/// Asks for a new token, or grants a role to a certificate's name.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub name: Title,
    pub role: Role,
    pub scope: Option<Scope>,
    pub expires_at: Option<DateTime<Utc>>,
    /// Seconds from now, instead of `expires_at`.
    pub expires_in: Option<u64>,
    pub reason: Option<String>,
}

/// A token or a certificate grant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Credential {
    pub name: String,
    pub role: Role,
    pub scope: Option<Scope>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub last_used_at: Option<DateTime<Utc>>,
    /// The secret, shown only when the token is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// The caller, as the server knows it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub name: String,
    pub role: Role,
    pub scope: Option<Scope>,
}
