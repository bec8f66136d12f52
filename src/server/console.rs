//! Puts the console behind the same limits as the API.

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequest, Request};
use axum::http::Extensions;
use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::api::{App, Payload, Peer};
use crate::console;
use crate::console::state::BodySize;
use crate::console::{Guards, Room};
use crate::service::{Error, Result};

pub fn pages(app: &App) -> Router {
    console::router(app.service.clone(), Arc::new(Shared(app.clone())))
}

struct Shared(App);

impl Shared {
    async fn read<const MEBIBYTES: usize>(&self, request: Request) -> Result<(Bytes, Room)> {
        let payload = Payload::<MEBIBYTES>::from_request(request, &self.0).await?;
        let (bytes, room) = payload.checked().await?;
        Ok((bytes, Box::new(room)))
    }
}

impl Guards for Shared {
    fn is_over_tls(&self, request: &Extensions) -> bool {
        request.get::<Peer>().is_some_and(|peer| peer.secure)
    }

    fn count_failure(&self, request: &Extensions, error: Error) -> Error {
        self.0.failed_logins.count(request.get(), error)
    }

    fn read_body(&self, request: Request, size: BodySize) -> BoxFuture<'_, Result<(Bytes, Room)>> {
        match size {
            BodySize::Small => Box::pin(self.read::<1>(request)),
            // A form can spell each byte of an 8 MiB policy with three.
            BodySize::Large => Box::pin(self.read::<25>(request)),
        }
    }
}
