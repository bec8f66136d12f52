//! The fixed words that describe a node: what placed it, whether it is alive, and what needs attention.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What named the environment.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Pin,
    Assignment,
    Hold,
    Rule,
    Default,
    Provisional,
}

impl Source {
    pub const ALL: [Self; 6] = [
        Self::Pin,
        Self::Assignment,
        Self::Hold,
        Self::Rule,
        Self::Default,
        Self::Provisional,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pin => "pin",
            Self::Assignment => "assignment",
            Self::Hold => "hold",
            Self::Rule => "rule",
            Self::Default => "default",
            Self::Provisional => "provisional",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Expected,
    Active,
    Silent,
    Destroyed,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Expected, Self::Active, Self::Silent, Self::Destroyed];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Expected => "expected",
            Self::Active => "active",
            Self::Silent => "silent",
            Self::Destroyed => "destroyed",
        }
    }
}

/// What about a node can need attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WarningKind {
    Held,
    Undeployed,
    NoFacts,
    NoTrusted,
    Returned,
}

impl WarningKind {
    pub const ALL: [Self; 5] = [
        Self::Held,
        Self::Undeployed,
        Self::NoFacts,
        Self::NoTrusted,
        Self::Returned,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Undeployed => "undeployed",
            Self::NoFacts => "no_facts",
            Self::NoTrusted => "no_trusted",
            Self::Returned => "returned",
        }
    }
}
