//! Who is calling, what they may do, and what they may see.

pub mod authenticate;
pub mod credentials;
pub mod grants;
pub mod permit;
pub mod redact;
pub mod sessions;
pub mod sso;
