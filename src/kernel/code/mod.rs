//! Judges writes by the deployed environments, and by their classes and states.

pub(super) mod cache;
pub(crate) mod effect;
pub(crate) mod shortfalls;
