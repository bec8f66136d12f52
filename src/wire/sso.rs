//! Single sign-on: grants to the provider's groups and people, and the command line's login.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::{Role, Scope};
use crate::engine::words::words;

words! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum Grantee {
        Group = "group",
        Person = "person",
    }
    pub fn as_str;
}

/// A role of one of the provider's groups or people.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SsoGrant {
    pub kind: Grantee,
    pub name: String,
    pub role: Role,
    pub scope: Option<Scope>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Revocation {
    /// Default: every role.
    #[param(inline)]
    pub role: Option<Role>,
    /// Why, for the audit trail.
    pub reason: Option<String>,
}

/// What a person must do in a browser, after RFC 8628.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DeviceLogin {
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub verification_uri_complete: Option<String>,
    pub expires_in: u64,
    /// Seconds between polls.
    pub interval: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DevicePoll {
    pub device_code: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum LoginState {
    Pending,
    /// As `pending`, and the pause between polls must grow by 5 seconds.
    SlowDown,
    SignedIn {
        /// A bearer token for this person.
        token: String,
        expires_at: DateTime<Utc>,
    },
}
