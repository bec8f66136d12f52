//! Searching and counting the fleet, now or at a past time.

mod count;
mod discovery;
mod list;
mod past;
mod query;
mod tally;

pub(crate) use count::count;
pub(crate) use discovery::discover;
pub(crate) use list::{matching_names, search, similar_names};
pub(crate) use tally::{Tallies, tally};
