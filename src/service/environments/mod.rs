//! What is deployed: the lists of environments, and of their classes and states.

pub(crate) mod code;
pub(crate) mod lists;
