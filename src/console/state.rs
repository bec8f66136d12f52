//! What every page's handler is given.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::Extensions;
use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::service::{Error, Permit, Read, Result, Service};

pub(super) const HOME: &str = "/console";
pub(super) const SIGN_IN: &str = "/console/sign-in";
/// Up to this many nodes, a page counts matches without being asked.
const SMALL_FLEET: usize = 2000;

#[derive(Debug, Clone, Copy)]
pub enum BodySize {
    Small,
    /// A whole policy, or the names of a whole fleet.
    Large,
}

/// A body's share of the memory budget, which is given back when this is dropped.
pub type BodyMemory = Box<dyn Send + Sync>;

/// The server's defences, which the console shares with the API.
pub trait Guards: Send + Sync {
    fn is_over_tls(&self, request: &Extensions) -> bool;
    /// Counts a failed login, and returns the error to show for it.
    fn count_failure(&self, request: &Extensions, error: Error) -> Error;
    fn read_body(
        &self,
        request: Request,
        size: BodySize,
    ) -> BoxFuture<'_, Result<(Bytes, BodyMemory)>>;
}

#[derive(Clone)]
pub(super) struct Console {
    pub service: Arc<Service>,
    pub guards: Arc<dyn Guards>,
}

impl Console {
    /// Counting reads every node, so on a large fleet it waits to be asked for.
    pub async fn may_count(&self, permit: &Permit<Read>, is_asked: bool) -> Result<bool> {
        Ok(is_asked
            || !self
                .service
                .has_more_nodes_than(permit, SMALL_FLEET)
                .await?)
    }
}
