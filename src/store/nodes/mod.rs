//! Nodes: their records, facts, check-ins and history.

mod check_ins;
mod facts;
mod history;
mod overview;
mod projection;
pub(crate) mod record;
mod rows;
mod split;
mod view;

pub use check_ins::CheckIn;
pub(crate) use facts::{PART_BYTES, RoutineReport};
pub use overview::{Cohort, MoveCount, Trouble};
pub use projection::Projection;
pub use rows::{LockedNode, NodeRow, StoredNode};
pub(crate) use split::Split;
pub(crate) use view::NodeView;
