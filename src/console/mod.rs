//! The web console: pages rendered on the server from the same use cases as the API, without any script.

mod admin;
mod audit;
mod census;
mod change;
mod charts;
mod csv;
mod environments;
mod fields;
mod flash;
mod frame;
mod merge;
mod node;
mod nodes;
mod overview;
mod parts;
mod policy;
mod rollouts;
mod search;
mod sign_in;
mod sso;
mod state;
mod unsent;
mod visitor;

use std::sync::Arc;

use admin::{Grants, Tokens, Webhooks};
use axum::extract::Request;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{any, get, post};
use axum::{Extension, Router};
use census::KeptCensus;
use change::Deed;
use state::{BEGIN_SSO, Console, HOME, SIGN_IN};
pub use state::{BodySize, Guards};
use tower_http::csrf::{CsrfLayer, ProtectionError};

use crate::engine::names::quoted;
use crate::http::App;
use crate::service::access::sso::CALLBACK;
use crate::service::{Error, ErrorKind, Service};

pub(crate) fn pages(app: &App) -> Router {
    router(app.service.clone(), Arc::new(app.clone()))
}

pub fn router(service: Arc<Service>, guards: Arc<dyn Guards>) -> Router {
    let console = Console { service, guards };
    let private = Router::new()
        .route(HOME, get(overview::show))
        .route("/console/nodes", get(nodes::list).post(nodes::turn_page))
        .route("/console/nodes.csv", get(csv::nodes))
        .route("/console/nodes/{name}", get(node::show))
        .route("/console/nodes/{name}/facts", get(node::facts))
        .route(
            "/console/nodes/{name}/assignment",
            get(node::assignment::edit).post(node::assignment::save),
        )
        .route(
            "/console/nodes/{name}/unpin",
            post(|parts| change::submit_for_node(Deed::Unpin, parts)),
        )
        .route(
            "/console/nodes/{name}/release",
            post(|parts| change::submit_for_node(Deed::Release, parts)),
        )
        .route("/console/pin", post(change::submit))
        .route("/console/change", post(change::submit))
        .route("/console/environments", get(environments::list))
        .route("/console/rollouts", get(rollouts::list))
        .route(
            "/console/rollout",
            get(rollouts::show).post(rollouts::steer),
        )
        .route(
            "/console/admin/tokens",
            get(admin::list::<Tokens>).post(admin::submit::<Tokens>),
        )
        .route(
            "/console/admin/grants",
            get(admin::list::<Grants>).post(admin::submit::<Grants>),
        )
        .route(
            "/console/admin/webhooks",
            get(admin::list::<Webhooks>).post(admin::submit::<Webhooks>),
        )
        .route("/console/policy", get(policy::groups))
        .route("/console/policy/edit", get(policy::edit))
        .route("/console/policy/plan", post(policy::plan))
        .route("/console/policy/apply", post(policy::apply))
        .route("/console/policy/history", get(policy::history))
        .route("/console/audit", get(audit::list))
        .route("/console/audit.csv", get(csv::events))
        .route("/console/{*rest}", any(no_page))
        .method_not_allowed_fallback(wrong_method)
        .layer(Extension(Arc::<KeptCensus>::default()))
        .layer(from_fn_with_state(console.clone(), visitor::recognise));
    Router::new()
        .route("/", get(Redirect::to(HOME)))
        .route("/console/", get(Redirect::to(HOME)))
        .route(SIGN_IN, get(sign_in::show).post(sign_in::submit))
        .route(BEGIN_SSO, get(sso::begin))
        .route(CALLBACK, get(sso::callback))
        .route("/console/sign-out", post(sign_in::sign_out))
        .route("/console/console.css", get(frame::style_sheet))
        .route("/console/icon.svg", get(frame::icon))
        .method_not_allowed_fallback(wrong_method)
        .merge(private)
        .layer(CsrfLayer::new().with_rejection_response(|_: ProtectionError| {
            Error::forbidden("the form was sent from another site, so nothing was changed")
                .remedy("open the console and try again there; a proxy in front must pass on `Host` and `Origin`")
                .into_response()
        }))
        .layer(from_fn(frame::finish))
        .with_state(console)
}

async fn no_page(request: Request) -> Error {
    Error::not_found(format!("there is no page {}", quoted(request.uri().path())))
        .remedy("check the address, or start from the overview")
}

async fn wrong_method() -> Error {
    Error::new(
        ErrorKind::MethodNotAllowed,
        "this address cannot be opened in that way",
    )
    .remedy("go back, and use the page's own links and buttons")
}

// Paths of the first release.
#[doc(hidden)]
pub use state::BodyMemory as Room;
