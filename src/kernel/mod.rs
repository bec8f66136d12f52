//! What every use case builds on: the transaction, the fact intake, the replica's mirror and background jobs.

pub(crate) mod answering;
mod check_ins;
pub(crate) mod code;
mod compute;
mod edit;
mod error;
mod fact_source;
mod facts;
mod health;
pub(crate) mod intake;
pub(crate) mod jobs;
pub(crate) mod memory;
mod mirror;
pub(crate) mod pruning;
mod rules;
mod run_result;
pub(crate) mod runs;
pub(crate) mod scan;
mod serving;
pub(crate) mod sizes;
mod state;
mod transaction;
pub(crate) mod upkeep;

pub use compute::compute;
pub(crate) use compute::compute_in;
pub(crate) use edit::{NodeEdit, SYSTEM_ACTOR, Snapshot, system_signature};
pub use error::{Error, ErrorKind, Result};
pub use fact_source::FactSource;
pub use facts::IncomingFacts;
pub use mirror::PackedAnswer;
pub(crate) use mirror::{Principal, View};
pub(crate) use rules::ActiveRules;
pub(crate) use run_result::IncomingRun;
pub use state::Kernel;
pub(crate) use transaction::Transaction;
