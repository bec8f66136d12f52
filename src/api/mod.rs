//! The HTTP routes. A handler reads the request, calls one use case, and shapes the reply.

mod access;
mod environments;
mod events;
mod health;
mod nodes;
mod openapi;
mod policy;
mod rollouts;
mod runs;
mod sso;
mod transfer;
mod webhooks;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderName;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::Response;
use utoipa_axum::router::OpenApiRouter;

use crate::config::Limits;
use crate::http::extract::Format;
use crate::http::problem;
use crate::http::routes::{Lanes, assemble, routes};
use crate::service::{Result, Service};

fn all_routes() -> (OpenApiRouter<App>, Lanes) {
    let routes = [
        access::routes(),
        environments::routes(),
        events::routes(),
        health::routes(),
        nodes::routes(),
        policy::routes(),
        rollouts::routes(),
        runs::routes(),
        sso::routes(),
        transfer::routes(),
        webhooks::routes(),
        routes! { Static: specification; },
    ];
    assemble(openapi::empty(), routes.into_iter().flatten().collect())
}

pub fn openapi_yaml() -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| openapi::document(all_routes().0));
    &TEXT
}

/// This document
#[utoipa::path(get, path = "/openapi.yaml", tag = "health", security(()),
    responses((status = 200, description = "OpenAPI 3.1", body = Object, content_type = "application/yaml")))]
async fn specification() -> ([(HeaderName, &'static str); 1], &'static str) {
    (
        [(CONTENT_TYPE, Format::Yaml.content_type())],
        openapi_yaml(),
    )
}

/// `pages` makes further routes, which pass the same gate but are no part of the API.
pub fn gate(
    service: Arc<Service>,
    limits: &Limits,
    workers: Workers,
    pages: impl FnOnce(&App) -> Router,
) -> Gate {
    let (app, (routes, lanes)) = (Shared::new(service, limits), all_routes());
    let routes = Router::from(routes)
        .fallback(problem::no_route)
        .method_not_allowed_fallback(problem::wrong_method)
        .merge(pages(&app).with_state(()))
        .with_state(app.clone());
    Gate::new(app, routes, lanes, limits.max_requests, workers)
}

// Paths of the first release.
#[doc(hidden)]
pub use crate::http::{App, Gate, Peer, Shared, Workers, body::Payload};

#[doc(hidden)]
pub async fn end_in_outage(app: State<App>, request: Request, next: Next) -> Result<Response> {
    app.unless_outage(next.run(request)).await
}
