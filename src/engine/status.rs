//! The fixed words that describe a node: what placed it, whether it is alive, and what needs attention.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::words::words;

words! {
    /// What named the environment.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum Source {
        Pin = "pin",
        Assignment = "assignment",
        Hold = "hold",
        Rule = "rule",
        Default = "default",
        Provisional = "provisional",
        Freeze = "freeze",
    }
    pub fn as_str; pub const ALL;
}

words! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum Status {
        Expected = "expected",
        Active = "active",
        Silent = "silent",
        Destroyed = "destroyed",
    }
    pub fn as_str; pub const ALL;
}

words! {
    /// What about a node can need attention.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub enum WarningKind {
        Held = "held",
        Undeployed = "undeployed",
        NoFacts = "no_facts",
        NoTrusted = "no_trusted",
        Returned = "returned",
    }
    pub fn as_str; pub const ALL;
}

impl WarningKind {
    /// The warning of a node that cannot be read, and so has no other.
    pub(crate) const UNREADABLE: &str = "unreadable";
    /// The warning of a node with a fact that rules read, and that is too large to load.
    pub(crate) const OVERSIZED: &str = "oversized";
    /// The warning of a node that gets a class, a parameter or a state which its environment lacks.
    pub(crate) const UNKNOWN_CLASS: &str = "unknown_class";
}
