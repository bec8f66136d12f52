//! What every page's handler is given.

use std::sync::Arc;

use axum::extract::{FromRequest, Request};
use axum::http::Extensions;
use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::http::body::{Payload, Reservation};
use crate::http::{App, Peer};
use crate::service::{Error, Result, Service};

pub(super) const HOME: &str = "/console";
pub(super) const SIGN_IN: &str = "/console/sign-in";
pub(super) const BEGIN_SSO: &str = "/console/sign-in/sso";

#[derive(Debug, Clone, Copy)]
pub enum BodySize {
    Small,
    /// A whole policy, or the names of a whole fleet.
    Large,
}

/// A body's share of the memory budget, which is given back when this is dropped.
pub type BodyMemory = Box<dyn Send + Sync>;

/// The limits on logins and bodies, which the console shares with the API.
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

impl Guards for App {
    fn is_over_tls(&self, request: &Extensions) -> bool {
        request.get::<Peer>().is_some_and(|peer| peer.secure)
    }

    fn count_failure(&self, request: &Extensions, error: Error) -> Error {
        self.failed_logins.count(request.get(), error)
    }

    fn read_body(
        &self,
        request: Request,
        size: BodySize,
    ) -> BoxFuture<'_, Result<(Bytes, BodyMemory)>> {
        Box::pin(async move {
            let (bytes, memory) = match size {
                BodySize::Small => read::<1>(request, self).await?,
                // A form can spell each byte of an 8 MiB policy with three.
                BodySize::Large => read::<25>(request, self).await?,
            };
            Ok((bytes, Box::new(memory) as BodyMemory))
        })
    }
}

async fn read<const MEBIBYTES: usize>(request: Request, app: &App) -> Result<(Bytes, Reservation)> {
    let body = Payload::<MEBIBYTES>::from_request(request, app).await?;
    body.checked().await
}

#[derive(Clone)]
pub(super) struct Console {
    pub service: Arc<Service>,
    pub guards: Arc<dyn Guards>,
}
