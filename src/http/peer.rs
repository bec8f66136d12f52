//! What the listener knows of a caller.

use std::net::SocketAddr;
use std::sync::Arc;

/// A request extension, present on every request that came through the listener.
#[derive(Clone, Debug)]
pub struct Peer {
    pub address: SocketAddr,
    /// The common name of a verified client certificate. By itself it grants nothing.
    pub certname: Option<Arc<str>>,
    /// Whether the connection uses TLS.
    pub secure: bool,
}
