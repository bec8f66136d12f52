//! The audit trail.

use crate::http::extract::Query;
use crate::http::routes::{Route, routes};
use crate::service::{Administer, Permit, Read, Redacted, Result, events};
use crate::wire::Page;
use crate::wire::events::{Event, EventFilter, Prune, Pruned};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: list_events, prune;
    }
}

/// List audit events
#[utoipa::path(get, path = "/api/v1/events", tag = "events", params(EventFilter), responses((status = 200, description = "The events", body = Page<Event>)))]
async fn list_events(
    permit: Permit<Read>,
    Query(filter): Query<EventFilter>,
) -> Result<Redacted<Page<Event>>> {
    events::list(&permit, &filter).await
}

/// Delete old events and history; this is itself recorded
#[utoipa::path(delete, path = "/api/v1/events", tag = "events", params(Prune), responses((status = 200, description = "How many", body = Pruned)))]
async fn prune(permit: Permit<Administer>, Query(prune): Query<Prune>) -> Result<Redacted<Pruned>> {
    events::prune(&permit, prune).await
}
