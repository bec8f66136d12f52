//! The HTTP routes. A handler reads the request, calls one use case, and shapes the reply.

mod access;
mod auth;
mod body;
mod changes;
mod classify;
mod environments;
mod events;
mod extract;
mod gate;
mod health;
mod migration;
mod nodes;
mod openapi;
mod peer;
mod policy;
mod problem;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use body::Payload;
pub use gate::{Gate, Workers};
pub use openapi::openapi_yaml;
pub use peer::Peer;

use crate::config::Limits;
use crate::service::{Result, Service};

/// What handlers share.
pub struct Shared {
    pub service: Arc<Service>,
    pub failed_logins: auth::FailedLogins,
    bodies: body::Budget,
}

pub type App = Arc<Shared>;

/// Routes that have an answer without the database.
fn outage_proof_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(classify::get_node, classify::post_node))
        .routes(routes!(classify::last_answer))
        .routes(routes!(classify::get_minion, classify::post_minion))
        .routes(routes!(migration::foreman_report))
        .routes(routes!(access::whoami))
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
        .routes(routes!(health::metrics))
        .routes(routes!(openapi::specification))
}

fn database_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(classify::checks))
        .routes(routes!(classify::salt_event))
        .routes(routes!(nodes::search))
        .routes(routes!(nodes::count))
        .routes(routes!(nodes::node, changes::forget))
        .routes(routes!(nodes::facts))
        .routes(routes!(nodes::explanation))
        .routes(routes!(nodes::history))
        .routes(routes!(changes::pin, changes::unpin))
        .routes(routes!(
            nodes::assignment,
            changes::assign,
            changes::patch_assignment,
            changes::unassign
        ))
        .routes(routes!(changes::release))
        .routes(routes!(changes::change_many))
        .routes(routes!(policy::show, policy::apply))
        .routes(routes!(policy::plan))
        .routes(routes!(policy::versions))
        .routes(routes!(policy::rollback))
        .routes(routes!(migration::foreman_facts))
        .routes(routes!(migration::import_facts))
        .routes(routes!(migration::import_policy))
        .routes(routes!(migration::import_assignments))
        .routes(routes!(migration::restore))
        .routes(routes!(migration::export))
        .routes(routes!(migration::answers))
        .routes(routes!(events::list_events, events::prune))
        .routes(routes!(environments::list_environments))
        .routes(routes!(environments::sync, environments::clear))
        .routes(routes!(access::list_tokens, access::create_token))
        .routes(routes!(access::revoke_token))
        .routes(routes!(
            access::list_certificates,
            access::grant_certificate
        ))
        .routes(routes!(access::revoke_certificate))
}

/// Ends a request with 503 when the database goes away under it, instead of letting it hang.
pub async fn end_in_outage(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response> {
    app.service.unless_outage(next.run(request)).await
}

/// `pages` makes further routes, which pass the same gate but are no part of the API.
pub fn gate(
    service: Arc<Service>,
    limits: &Limits,
    workers: Workers,
    pages: impl FnOnce(&App) -> Router,
) -> Gate {
    let app = Arc::new(Shared {
        service,
        failed_logins: auth::FailedLogins::default(),
        bodies: body::Budget::new(limits),
    });
    let routes = outage_proof_routes()
        .merge(database_routes().route_layer(from_fn_with_state(app.clone(), end_in_outage)));
    let routes = Router::from(routes)
        .fallback(problem::no_route)
        .method_not_allowed_fallback(problem::wrong_method)
        .merge(pages(&app).with_state(()))
        .with_state(app.clone());
    Gate::new(app, routes, limits.max_requests, workers)
}
