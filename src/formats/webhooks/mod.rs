//! The bodies of webhooks.

pub mod slack;
pub mod standard;
