//! The API's types in people's words, the same on the command line and in the console.

pub mod cells;
pub(crate) mod code;
pub(crate) mod doubts;
pub mod events;
pub mod kinds;
pub mod reasons;
pub(crate) mod rollouts;
pub(crate) mod runs;
pub(crate) mod text;
pub mod time;
pub(crate) mod why;
pub mod words;
