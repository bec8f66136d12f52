//! The admins' pages: tokens, sign-in grants and webhooks.

mod grants;
mod page;
mod terms;
mod tokens;
mod webhooks;

pub use grants::Grants;
pub use page::{list, submit};
pub use tokens::Tokens;
pub use webhooks::Webhooks;
