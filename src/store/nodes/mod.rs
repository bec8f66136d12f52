//! Nodes: their records, facts, check-ins and history.

mod check_ins;
mod facts;
mod history;
mod overview;
mod projection;
pub(crate) mod record;
mod rows;
mod view;

pub use check_ins::CheckIn;
pub use overview::{Cohort, MoveCount, Trouble};
pub use projection::Projection;
pub use rows::{LockedNode, NodeRow, StoredNode};
pub(crate) use view::NodeView;
