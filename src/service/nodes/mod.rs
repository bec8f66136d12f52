//! Classifying, showing, searching and changing nodes.

mod actions;
pub mod changes;
pub mod classify;
pub mod facts;
pub mod history;
pub(super) mod overrides;
pub mod overview;
mod redaction;
pub mod rename;
pub mod salt;
mod scope;
pub mod search;
pub mod show;
pub mod tags;
pub mod uploads;
mod warnings;

pub(super) use actions::replace_assignment;
