//! Small pieces that many pages show. Each escapes its own text.

mod badges;
mod changes;
mod notice;
mod pager;
mod text;

pub use badges::{Env, When};
pub use changes::{Change, Changes, Diff};
pub use notice::{Notice, Sentence};
pub use pager::Pager;
pub use text::{Number, printable, printable_value};
