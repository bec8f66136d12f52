//! Roll-outs that widen by themselves, on the evidence of agents' runs.

pub(crate) mod admission;
pub(crate) mod decision;
pub(crate) mod progress;
pub(crate) mod reach;
pub(crate) mod terms;
#[cfg(test)]
mod tests;
