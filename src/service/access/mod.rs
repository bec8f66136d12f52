//! Who is calling, what they may do, and what they may see.

pub mod credentials;
pub mod permit;
pub mod redact;
pub mod sessions;
