//! What every request passes: its id, the limit on requests in flight, the choice of threads, the log and the metrics.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::Router;
use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue, Method, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;

use super::{App, Peer, body, problem};
use crate::service::{Error, ErrorKind};
use crate::wire::reports::SOURCE_HEADER;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const SOURCE: HeaderName = HeaderName::from_static(SOURCE_HEADER);
const MONITORING: &str = "monitoring";
/// What a caller sent is cut to this many bytes in the log.
const LOGGED_BYTES: usize = 300;

/// Stands in front of the routes. As a layer inside them, it would be boxed and cloned for every request.
pub struct Gate {
    app: App,
    routes: Router,
    workers: Workers,
    places: Semaphore,
    /// Counts up from a random start, which is unique enough across replicas and costs no system call.
    next_id: AtomicU64,
}

/// Where requests run that would hold up answers from memory.
pub struct Workers {
    pub reports: Handle,
    pub administration: Handle,
}

impl Workers {
    fn for_request(&self, method: &Method, path: &str) -> Option<&Handle> {
        if path.starts_with("/api/v1/") || path.starts_with("/console") {
            return Some(&self.administration);
        }
        (method == Method::POST).then_some(&self.reports)
    }
}

/// What the log says of a request.
struct Arrival<'a> {
    at: Instant,
    id: HeaderValue,
    peer: &'a Peer,
    method: Method,
    uri: Uri,
    kind: &'static str,
}

impl Gate {
    pub(super) fn new(app: App, routes: Router, max_requests: usize, workers: Workers) -> Self {
        Self {
            app,
            routes,
            workers,
            places: Semaphore::new(max_requests),
            next_id: AtomicU64::new(rand::random::<u64>() >> 1),
        }
    }

    pub async fn answer(&self, mut request: Request, peer: &Peer) -> Response {
        let given_id = request.headers().get(REQUEST_ID).cloned();
        let arrival = Arrival {
            at: Instant::now(),
            id: given_id.unwrap_or_else(|| self.next_id.fetch_add(1, Ordering::Relaxed).into()),
            peer,
            method: request.method().clone(),
            uri: request.uri().clone(),
            kind: kind_of(request.method(), request.uri().path()),
        };
        request.extensions_mut().insert(peer.clone());
        let request = body::drained_if_unread(request);
        let place = self.places.try_acquire();
        // An overloaded replica is alive, and must say so or it gets restarted.
        let mut response = if place.is_ok() || arrival.kind == MONITORING {
            self.route(request).await
        } else {
            let detail = "there are more requests in flight than the limit `max_requests`";
            Error::new(ErrorKind::Overloaded, detail)
                .remedy("try again shortly")
                .into_response()
        };
        drop(place);
        self.record(&arrival, &response);
        let headers = response.headers_mut();
        headers.insert(REQUEST_ID, arrival.id);
        headers
            .entry(CACHE_CONTROL)
            .or_insert(HeaderValue::from_static("no-store"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        response
    }

    async fn route(&self, request: Request) -> Response {
        let workers = self
            .workers
            .for_request(request.method(), request.uri().path());
        let routed = self.routes.clone().oneshot(request);
        let outcome = match workers {
            Some(workers) => AbortOnDropHandle::new(workers.spawn(routed)).await.ok(),
            None => AssertUnwindSafe(routed).catch_unwind().await.ok(),
        };
        match outcome {
            Some(Ok(response)) => response,
            None => Error::internal("a handler panicked").into_response(),
        }
    }

    /// Queries, bodies and the wording of refusals can hold secrets, and so are never logged.
    fn record(&self, arrival: &Arrival<'_>, response: &Response) {
        let (took, error) = (arrival.at.elapsed(), response.extensions().get::<Error>());
        let refusal = error.map(|error| problem::classify(error.kind).1);
        let metrics = &self.app.service.metrics;
        metrics.took(arrival.kind, took);
        refusal.inspect(|word| metrics.refused(word));

        let request_id = arrival.id.to_str().ok().map(clipped);
        let peer = tracing::field::display(arrival.peer.address.ip());
        let (method, path) = (arrival.method.as_str(), clipped(arrival.uri.path()));
        let status = response.status().as_u16();
        let micros = u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
        let source = response
            .headers()
            .get(SOURCE)
            .and_then(|source| source.to_str().ok());
        match error {
            Some(error) if response.status().is_server_error() => {
                tracing::error!(request_id, peer, method, path, status, micros, %error, "request")
            }
            None if arrival.kind == MONITORING => {
                tracing::debug!(request_id, peer, method, path, status, micros, "request")
            }
            _ => tracing::info!(
                request_id, peer, method, path, status, micros, source, refusal, "request"
            ),
        }
    }
}

fn clipped(text: &str) -> &str {
    text.get(..text.floor_char_boundary(LOGGED_BYTES))
        .unwrap_or_default()
}

fn kind_of(method: &Method, path: &str) -> &'static str {
    match path.split('/').nth(1) {
        Some("node" | "minion") if method == Method::POST => "report",
        Some("node" | "minion") => "classify",
        Some("healthz" | "readyz" | "metrics") => MONITORING,
        _ => "other",
    }
}
