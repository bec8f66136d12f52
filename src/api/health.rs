//! Routes for load balancers and monitoring.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::App;
use crate::service::{Error, ErrorKind, Monitor, Permit, Result};

/// Whether the process serves; it does so in a database outage too, with stale answers
#[utoipa::path(get, path = "/healthz", tag = "health", security(()), responses((status = 200, description = "Alive", body = String)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether this replica reaches the database
#[utoipa::path(get, path = "/readyz", tag = "health", security(()), responses((status = 200, description = "Ready", body = String)))]
pub async fn readyz(State(app): State<App>) -> Result<&'static str> {
    if app.service.is_ready().await {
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
pub async fn metrics(State(app): State<App>, permit: Permit<Monitor>) -> Result<impl IntoResponse> {
    Ok((
        [(CONTENT_TYPE, crate::metrics::CONTENT_TYPE)],
        app.service.metrics_text(&permit).await?,
    ))
}
