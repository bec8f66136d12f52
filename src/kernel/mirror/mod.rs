//! What one `serve` process keeps in memory, and how it knows that this is current.
//!
//! Every request waits for a read of the database's head that began after the request arrived. All waiting
//! requests share one such read, so an answer from memory is never outdated, and costs no query of its own.

mod answers;
mod bookmark;
pub(super) mod follower;
mod packed;
mod principals;
mod sync;
mod view;

pub(super) use answers::{AnswerCache, CachedAnswer};
pub(super) use bookmark::{Bookmark, MOST_TO_REREAD};
pub use packed::PackedAnswer;
pub(crate) use principals::Principal;
pub(super) use sync::Mirror;
pub(crate) use view::View;
