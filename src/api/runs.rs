//! The results of agents' runs.

use axum::http::StatusCode;
use serde::Deserialize;

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::runs::Run;
use crate::formats::foreman::ReportUpload;
use crate::http::body::{Payload, ReportPayload};
use crate::http::extract::{Path, Query};
use crate::http::routes::{Route, routes};
use crate::service::{Ask, Permit, Read, Redacted, Result, runs};
use crate::wire::runs::{RunReceipt, RunResult};
use crate::wire::{Page, Paging};

pub fn routes() -> Vec<Route> {
    routes! {
        Uploads: node_run, minion_run, foreman_report;
        Administration: list_runs;
    }
}

/// Refuses every parameter, so that `dry_run=true` is not taken for a real result.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoQuery {}

async fn take(
    permit: Permit<Ask>,
    node: (Tool, &str),
    body: Payload<1>,
) -> Result<Redacted<RunReceipt>> {
    let (result, _memory) = body.report().await?;
    Ok(permit.reveal(runs::take(&permit, node, result).await?))
}

/// Report what a Puppet agent did in a run
#[utoipa::path(post, path = "/node/{name}/runs", tag = "classifier", params(("name" = NodeName, Path)), request_body = RunResult,
    responses((status = 200, description = "Whether it was recorded", body = RunReceipt)))]
async fn node_run(
    permit: Permit<Ask>,
    Path(name): Path<String>,
    _: Query<NoQuery>,
    body: Payload<1>,
) -> Result<Redacted<RunReceipt>> {
    take(permit, (Tool::Puppet, &name), body).await
}

/// Report what a Salt minion did in a highstate
#[utoipa::path(post, path = "/minion/{id}/runs", tag = "classifier", params(("id" = NodeName, Path)), request_body = RunResult,
    responses((status = 200, description = "Whether it was recorded", body = RunReceipt)))]
async fn minion_run(
    permit: Permit<Ask>,
    Path(id): Path<String>,
    _: Query<NoQuery>,
    body: Payload<1>,
) -> Result<Redacted<RunReceipt>> {
    take(permit, (Tool::Salt, &id), body).await
}

/// Take a run's result from Foreman's report processor
#[utoipa::path(post, path = "/api/config_reports", tag = "classifier", request_body = ReportUpload,
    responses((status = 204, description = "The report was taken")))]
async fn foreman_report(permit: Permit<Ask>, body: ReportPayload) -> Result<StatusCode> {
    let (upload, _memory) = body.report::<ReportUpload>().await?;
    if let Some((name, result)) = upload.into_result() {
        runs::take(&permit, (Tool::Puppet, name.as_str()), result).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// List a node's last runs, newest first
#[utoipa::path(get, path = "/api/v1/nodes/{name}/runs", tag = "nodes", params(("name" = NodeName, Path), Paging),
    responses((status = 200, description = "Up to 20 for each tool", body = Page<Run>)))]
async fn list_runs(
    permit: Permit<Read>,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Redacted<Page<Run>>> {
    runs::list(&permit, &name, &paging).await
}
