//! What every request passes: its id, the limit on requests in flight, the choice of threads, the log and the metrics.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::Router;
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue, Method, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;

use super::auth::presented;
use super::routes::{Lane, Lanes};
use super::{App, CallerName, Peer, Standing, body, problem};
use crate::metrics::Metrics;
use crate::service::access::authenticate::is_known;
use crate::service::{Error, ErrorKind};
use crate::wire::events::kinds::{Attempt, EventData};
use crate::wire::nodes::classify::SOURCE_HEADER;
use crate::wording::text::one_line;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const SOURCE: HeaderName = HeaderName::from_static(SOURCE_HEADER);
/// What a caller sent is cut to this many bytes in the log.
const LOGGED_BYTES: usize = 300;

/// Stands in front of the routes. As a layer inside them, it would be boxed and cloned for every request.
pub struct Gate {
    app: App,
    routes: Router,
    lanes: Lanes,
    workers: Workers,
    /// By [`Lane::share`].
    in_flight: [Semaphore; 3],
    /// Counts up from a random start, which is unique enough across replicas and costs no system call.
    next_id: AtomicU64,
}

/// Where requests run that would hold up answers from memory.
pub struct Workers {
    pub reports: Handle,
    pub administration: Handle,
}

/// What the log says of a request.
struct Arrival<'a> {
    at: Instant,
    id: HeaderValue,
    peer: &'a Peer,
    caller: CallerName,
    shows_token: bool,
    method: Method,
    uri: Uri,
    lane: Lane,
    metrics: &'a Metrics,
    is_answered: bool,
}

/// The listener drops a request whose caller has closed the connection.
impl Drop for Arrival<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.metrics.abandoned(self.lane.kind());
            let request_id = self.id.to_str().ok().map(clipped);
            let peer = tracing::field::display(self.peer.address.ip());
            let (method, path) = (self.method.as_str(), clipped(self.uri.path()));
            let micros = u64::try_from(self.at.elapsed().as_micros()).unwrap_or(u64::MAX);
            tracing::warn!(
                request_id,
                peer,
                caller = self.caller.get(),
                method,
                path,
                micros,
                "request abandoned by its caller"
            );
        }
    }
}

impl Gate {
    pub(crate) fn new(
        app: App,
        routes: Router,
        lanes: Lanes,
        max_requests: usize,
        workers: Workers,
    ) -> Self {
        Self {
            app,
            routes,
            lanes,
            workers,
            in_flight: [(); 3].map(|()| Semaphore::new(max_requests)),
            next_id: AtomicU64::new(rand::random::<u64>() >> 1),
        }
    }

    pub async fn answer(&self, mut request: Request, peer: &Peer) -> Response {
        let given_id = request.headers().get(REQUEST_ID).cloned();
        let mut arrival = Arrival {
            at: Instant::now(),
            id: given_id.unwrap_or_else(|| self.next_id.fetch_add(1, Ordering::Relaxed).into()),
            peer,
            caller: CallerName::default(),
            shows_token: request.headers().contains_key(AUTHORIZATION),
            method: request.method().clone(),
            uri: request.uri().clone(),
            lane: self.lanes.of(request.method(), request.uri().path()),
            metrics: &self.app.service.metrics,
            is_answered: false,
        };
        request.extensions_mut().insert(peer.clone());
        request.extensions_mut().insert(arrival.caller.clone());
        let request = body::drained_if_unread(request);
        let share = arrival.lane.share(self.has_credential(&request, peer));
        let slot = share
            .map(|share| self.in_flight[share].try_acquire())
            .transpose();
        let mut response = if slot.is_ok() {
            self.route(arrival.lane, request).await
        } else {
            let detail = "there are more requests in flight than the limit `max_requests`";
            Error::new(ErrorKind::Overloaded, detail)
                .remedy("try again shortly")
                .into_response()
        };
        drop(slot);
        arrival.is_answered = true;
        self.record(&arrival, &response);
        let headers = response.headers_mut();
        headers.insert(REQUEST_ID, arrival.id.clone());
        headers
            .entry(CACHE_CONTROL)
            .or_insert(HeaderValue::from_static("no-store"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        response
    }

    fn has_credential(&self, request: &Request, peer: &Peer) -> bool {
        let standing = request.extensions().get();
        standing.is_some_and(Standing::is_confirmed)
            || is_known(&self.app, presented(request.headers(), Some(peer)))
    }

    /// Whether the request is a health check or a scrape.
    pub(crate) fn is_monitoring(&self, method: &Method, path: &str) -> bool {
        self.lanes.of(method, path) == Lane::Monitoring
    }

    async fn route(&self, lane: Lane, mut request: Request) -> Response {
        let is_safe = request.method().is_safe();
        if lane != Lane::Answers {
            request.extensions_mut().insert(lane);
        }
        let routed = self.routes.clone().oneshot(request);
        let outcome = match lane {
            Lane::Answers | Lane::Static | Lane::Monitoring => {
                AssertUnwindSafe(routed).catch_unwind().await.ok()
            }
            Lane::Reports | Lane::Uploads => {
                AbortOnDropHandle::new(self.workers.reports.spawn(routed))
                    .await
                    .ok()
            }
            Lane::Pages => AbortOnDropHandle::new(self.workers.administration.spawn(routed))
                .await
                .ok(),
            Lane::Administration => {
                let task = AbortOnDropHandle::new(self.workers.administration.spawn(routed));
                match self.app.unless_outage(task).await {
                    Ok(outcome) => outcome.ok(),
                    Err(outage) => return outage.into_response(),
                }
            }
        };
        match outcome {
            Some(Ok(response)) if matches!(lane, Lane::Administration | Lane::Pages) => {
                Box::pin(self.app.budgets.hold_reply(response, is_safe)).await
            }
            Some(Ok(response)) => response,
            None => Error::internal("a handler panicked").into_response(),
        }
    }

    /// Refusals of access name roles, scopes and paths, but never a value.
    fn audit(&self, arrival: &Arrival<'_>, error: &Error) {
        let (caller, path) = (arrival.caller.get(), arrival.uri.path());
        let is_sign_in = ["/console/sign-in", "/api/v1/login/"]
            .iter()
            .any(|it| path.starts_with(it));
        let kind = match error.kind {
            ErrorKind::Forbidden if !is_sign_in && !arrival.method.is_safe() => {
                EventData::WriteRefused
            }
            ErrorKind::Forbidden if caller.is_none() => EventData::SignInFailed,
            ErrorKind::Unauthenticated | ErrorKind::TooManyFailures
                if is_sign_in || arrival.shows_token =>
            {
                EventData::SignInFailed
            }
            _ => return,
        };
        let attempt = Attempt {
            method: clipped(arrival.method.as_str()).to_owned(),
            path: clipped(path).to_owned(),
            address: arrival.peer.address.ip().to_string(),
            refusal: one_line(clipped(&error.detail)),
        };
        self.app.refusals.note(kind, caller, attempt);
    }

    /// Queries, bodies and the wording of refusals can hold secrets, and so are never logged.
    fn record(&self, arrival: &Arrival<'_>, response: &Response) {
        let (took, error) = (arrival.at.elapsed(), response.extensions().get::<Error>());
        let refusal = error.map(|error| problem::classify(error.kind).1);
        let metrics = &self.app.service.metrics;
        metrics.took(arrival.lane.kind(), took);
        refusal.inspect(|word| metrics.refused(word));
        error.inspect(|error| self.audit(arrival, error));

        let caller = arrival.caller.get();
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
                tracing::error!(request_id, peer, caller, method, path, status, micros, %error, "request")
            }
            None if arrival.lane == Lane::Monitoring => {
                tracing::debug!(
                    request_id, peer, caller, method, path, status, micros, "request"
                )
            }
            _ => tracing::info!(
                request_id, peer, caller, method, path, status, micros, source, refusal, "request"
            ),
        }
    }
}

fn clipped(text: &str) -> &str {
    text.get(..text.floor_char_boundary(LOGGED_BYTES))
        .unwrap_or_default()
}
