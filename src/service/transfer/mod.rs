//! Moving in from another classifier, and out again.

pub mod answers;
pub mod export;
pub mod facts;
pub mod restore;
