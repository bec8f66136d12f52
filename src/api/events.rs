//! The audit trail.

use crate::http::body::Payload;
use crate::http::extract::Query;
use crate::http::routes::{Route, routes};
use crate::service::{Administer, Permit, Read, Redacted, Result, events};
use crate::wire::events::{Event, EventFilter, Prune, Pruned, Retention};
use crate::wire::{Page, Reason};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: list_events, prune, retention, set_retention;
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

/// Read how long events and history are kept
#[utoipa::path(get, path = "/api/v1/events/retention", tag = "events", responses((status = 200, description = "The retention", body = Retention)))]
async fn retention(permit: Permit<Read>) -> Result<Redacted<Retention>> {
    events::retention(&permit).await
}

/// Set how long events and history are kept; older ones are then pruned, now and from time to time
#[utoipa::path(put, path = "/api/v1/events/retention", tag = "events", params(Reason), request_body = Retention,
    responses((status = 200, description = "The retention", body = Retention)))]
async fn set_retention(
    permit: Permit<Administer>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<Redacted<Retention>> {
    events::set_retention(&permit, body.document().await?.0, why.reason).await
}
