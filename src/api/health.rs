//! Routes for load balancers and monitoring.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::http::App;
use crate::http::reply::Formatted;
use crate::http::routes::{Route, routes};
use crate::service::{Error, ErrorKind, Monitor, Permit, Redacted, Result, monitoring};

pub fn routes() -> Vec<Route> {
    routes! {
        Monitoring: healthz, readyz, metrics;
    }
}

/// Whether the process serves; it does so in a database outage too, with stale answers
#[utoipa::path(get, path = "/healthz", tag = "health", security(()), responses((status = 200, description = "Alive", body = String)))]
async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether this replica reaches the database
#[utoipa::path(get, path = "/readyz", tag = "health", security(()), responses((status = 200, description = "Ready", body = String)))]
async fn readyz(app: State<App>) -> Result<&'static str> {
    if app.is_ready().await {
        return Ok("ok\n");
    }
    Err(Error::new(
        ErrorKind::Unavailable,
        "the database is unavailable; known nodes still get their last answers",
    ))
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "health",
    responses((status = 200, description = "The metrics", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(permit: Permit<Monitor>) -> Result<Redacted<Formatted>> {
    let text = monitoring::metrics(&permit).await?;
    Ok(text.map(|text| {
        Formatted(([(CONTENT_TYPE, crate::metrics::CONTENT_TYPE)], text.0).into_response())
    }))
}
