//! The audit trail.

use axum::Json;
use axum::extract::State;

use super::App;
use super::extract::Query;
use crate::service::{Administer, Permit, Read, Result};
use crate::wire::Page;
use crate::wire::events::{Event, EventFilter, Prune, Pruned};

/// List audit events
#[utoipa::path(get, path = "/api/v1/events", tag = "events", params(EventFilter), responses((status = 200, description = "The events", body = Page<Event>)))]
pub async fn list_events(
    State(app): State<App>,
    permit: Permit<Read>,
    Query(filter): Query<EventFilter>,
) -> Result<Json<Page<Event>>> {
    app.service.events(&permit, &filter).await.map(Json)
}

/// Delete old events and history; this is itself recorded
#[utoipa::path(delete, path = "/api/v1/events", tag = "events", params(Prune), responses((status = 200, description = "How many", body = Pruned)))]
pub async fn prune(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(prune): Query<Prune>,
) -> Result<Json<Pruned>> {
    app.service.prune_events(&permit, prune).await.map(Json)
}
