//! Names, rules, the policy, classification and holds. Pure: no I/O, no clock, no async.

mod adoption;
pub mod answer;
pub(crate) mod answer_id;
pub(crate) mod cause;
pub mod classify;
pub(crate) mod code;
pub mod content;
pub(crate) mod deadlines;
pub mod deployed;
pub(crate) mod doubts;
pub mod explain;
mod exposure;
pub mod holds;
pub(crate) mod layer;
pub(crate) mod missing;
pub mod names;
pub mod node;
pub(crate) mod outline;
pub(crate) mod overrides;
pub(crate) mod oversized;
pub mod policy;
mod prune;
pub mod redact;
pub(crate) mod rollouts;
pub mod rule;
pub(crate) mod runs;
pub mod secrets;
pub(crate) mod status;
pub mod transitions;
pub(crate) mod values;
pub(crate) mod verdict;
pub(crate) mod weight;
pub(crate) mod words;

#[cfg(test)]
mod tests;
