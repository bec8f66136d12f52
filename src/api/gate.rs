//! What every request passes: its id, the limit on requests in flight, the log and the metrics.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{App, Peer, body, problem};
use crate::service::{Error, ErrorKind};
use crate::wire::reports::SOURCE_HEADER;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// What a caller sent is cut to this many bytes in the log.
const LOGGED_BYTES: usize = 300;

/// Counts up from a random start, which is unique enough across replicas and costs no system call.
pub struct RequestIds(AtomicU64);

impl Default for RequestIds {
    fn default() -> Self {
        Self(AtomicU64::new(rand::random::<u64>() >> 1))
    }
}

impl RequestIds {
    /// The caller's own id, or else the next.
    fn of(&self, request: &Request) -> HeaderValue {
        let given = request.headers().get(REQUEST_ID).cloned();
        given.unwrap_or_else(|| self.0.fetch_add(1, Ordering::Relaxed).into())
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
        Some("healthz" | "readyz" | "metrics") => "monitoring",
        _ => "other",
    }
}

pub async fn admit(State(app): State<App>, request: Request, next: Next) -> Response {
    let (started, method, uri) = (
        Instant::now(),
        request.method().clone(),
        request.uri().clone(),
    );
    let id = app.request_ids.of(&request);
    let peer = request
        .extensions()
        .get::<Peer>()
        .map(|peer| peer.address.ip());
    let (kind, request) = (
        kind_of(&method, uri.path()),
        body::drained_if_unread(request),
    );
    let place = app.requests.try_acquire();
    // An overloaded replica is alive, and must say so or it gets restarted.
    let mut response = if place.is_ok() || kind == "monitoring" {
        next.run(request).await
    } else {
        Error::new(
            ErrorKind::Overloaded,
            "there are more requests in flight than the limit `max_requests`",
        )
        .remedy("try again shortly")
        .into_response()
    };
    drop(place);
    let headers = response.headers_mut();
    headers.insert(REQUEST_ID, id.clone());
    headers
        .entry(CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));

    let (took, error) = (started.elapsed(), response.extensions().get::<Error>());
    app.service.metrics.took(kind, took);
    let refusal = error.map(|error| problem::classify(error.kind).1);
    refusal.inspect(|word| app.service.metrics.refused(word));
    // Queries, bodies and the wording of refusals can hold secrets, and so are never logged.
    let request_id = id.to_str().ok().map(clipped);
    let (method, path, status) = (
        method.as_str(),
        clipped(uri.path()),
        response.status().as_u16(),
    );
    let (peer, micros) = (
        peer.map(tracing::field::display),
        u64::try_from(took.as_micros()).unwrap_or(u64::MAX),
    );
    let source = response
        .headers()
        .get(SOURCE_HEADER)
        .and_then(|source| source.to_str().ok());
    match error {
        Some(error) if response.status().is_server_error() => {
            tracing::error!(request_id, peer, method, path, status, micros, %error, "request")
        }
        None if kind == "monitoring" => {
            tracing::debug!(request_id, peer, method, path, status, micros, "request")
        }
        _ => tracing::info!(
            request_id, peer, method, path, status, micros, source, refusal, "request"
        ),
    }
    response
}
