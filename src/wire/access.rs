//! Roles, tokens and certificate grants.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::names::{PartName, Title};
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

/// Narrows an operator, or with `parts` a deployer. Patterns use `*` and `?`; a list left out allows everything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub names: Option<Vec<Title>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environments: Option<Vec<Title>>,
    /// The delegated parts of the policy, by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<Vec<PartName>>,
}

/// A role, and what narrows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Right {
    pub role: Role,
    pub scope: Option<Scope>,
}

/// Replaces a token's secret.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rotation {
    /// For how many more seconds the old secret works.
    #[schema(maximum = 2592000)]
    pub overlap: u64,
    /// Left out with `expires_in`, the token lasts as long as it did before.
    pub expires_at: Option<DateTime<Utc>>,
    /// Seconds from now, instead of `expires_at`.
    pub expires_in: Option<u64>,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct Rotated {
    #[serde(flatten)]
    pub credential: Credential,
    pub old_secret_ends_at: DateTime<Utc>,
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

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct Whoami {
    #[serde(flatten)]
    pub identity: Identity,
    /// What further grants give a person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Right>,
}
