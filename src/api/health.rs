//! Routes for load balancers and monitoring.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::http::App;
use crate::http::reply::Formatted;
use crate::http::routes::{Route, routes};
use crate::service::{Monitor, Permit, Redacted, Result, monitoring};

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

/// Whether this replica can read and write the database
#[utoipa::path(get, path = "/readyz", tag = "health", security(()), responses((status = 200, description = "Ready", body = String)))]
async fn readyz(app: State<App>) -> Result<&'static str> {
    monitoring::require_ready(&app).await.map(|()| "ok\n")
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
