//! The policy: its groups, its history, and changing it by way of a plan.

mod change;
mod editor;
mod effect;
mod groups;
mod heading;
mod history;

pub use change::{apply, plan};
pub use editor::edit;
pub use groups::groups;
pub use history::history;
