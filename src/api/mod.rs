//! The HTTP routes.

mod peer;

pub use peer::Peer;
