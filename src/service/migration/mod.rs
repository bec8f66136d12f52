//! Moving in from another classifier, and out again.

mod answers;
mod facts;
mod foreman;
mod look_up;
mod restore;

pub use facts::NamedReport;
pub use look_up::FactSource;
pub(super) use look_up::LookUp;
