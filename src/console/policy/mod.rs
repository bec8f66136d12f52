//! The policy: its groups, its history, and changing it by way of a plan.

mod change;
mod groups;
mod heading;
mod history;

pub use change::{apply, edit, plan};
pub use groups::groups;
pub use history::history;
