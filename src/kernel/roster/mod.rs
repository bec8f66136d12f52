//! An outline of every node, in memory, for searches, plans and roll-outs, and for a node's first answer under new rules.
//!
//! Before each use, it reads the nodes that the database's change log names. So it is as current as a query.

pub(super) mod keeper;
mod member;
mod members;
mod reader;
mod state;
mod texts;
mod verdicts;

pub(super) use member::{Member, Opener};
pub(super) use members::Members;
pub(super) use state::{Roster, Sources};
pub(super) use verdicts::Verdicts;
