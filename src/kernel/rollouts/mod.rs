//! Gathers the evidence on roll-outs, and takes their steps.

pub(crate) mod census;
pub(crate) mod job;
pub(crate) mod steps;
