//! What the listener knows of a caller.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use axum::http::Extensions;

/// A request extension, present on every request that came through the listener.
#[derive(Clone, Debug)]
pub struct Peer {
    pub address: SocketAddr,
    /// The common name of a verified client certificate. By itself it grants nothing.
    pub certname: Option<Arc<str>>,
    /// Whether the connection uses TLS.
    pub secure: bool,
}

/// A request extension: whether any request on this connection has shown a valid credential.
#[derive(Clone, Default)]
pub struct Standing(Arc<AtomicBool>);

impl Standing {
    pub fn confirm(request: &Extensions) {
        if let Some(standing) = request.get::<Self>() {
            standing.0.store(true, Ordering::Relaxed);
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A request extension, through which the gate learns who the caller turned out to be.
#[derive(Clone, Default)]
pub(crate) struct CallerName(Arc<OnceLock<Arc<str>>>);

impl CallerName {
    pub fn tell(request: &Extensions, name: &Arc<str>) {
        Standing::confirm(request);
        if let Some(slot) = request.get::<Self>() {
            slot.0.get_or_init(|| name.clone());
        }
    }

    pub fn get(&self) -> Option<&str> {
        self.0.get().map(AsRef::as_ref)
    }
}
