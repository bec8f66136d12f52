//! What agents did with their answers.

mod flips;
mod health;
mod run;
#[cfg(test)]
mod tests;

pub(crate) use flips::{FlipCause, Flipping};
pub(crate) use health::{Change, Failing, RunHealth, RunLog, RunWarning, ServedAnswer};
pub(crate) use run::{Run, RunOutcome};
