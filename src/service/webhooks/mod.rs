//! Telling other systems of events.

pub mod delivery;
pub mod manage;
