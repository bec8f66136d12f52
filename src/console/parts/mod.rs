//! Small pieces that many pages show. Each escapes its own text.

mod badges;
mod changes;
mod figure;
mod notice;
mod pager;
mod tabs;
mod text;

pub use badges::{Env, When};
pub use changes::{Change, Changes, Diff};
pub use figure::Figure;
pub use notice::{Notice, Sentence};
pub use pager::Pager;
pub use tabs::Tabs;
pub use text::{Number, printable, printable_value};
