//! Showing, planning and applying the policy.

pub mod apply;
mod diff;
pub mod outline;
pub mod plan;
pub mod proposal;
pub mod versions;
