//! The lists of deployed environments.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::App;
use super::body::Payload;
use super::extract::{Path, Query};
use crate::engine::node::Tool;
use crate::service::{Deploy, Permit, Read, Result};
use crate::wire::environments::{Environment, EnvironmentList, EnvironmentSync};
use crate::wire::{Page, Paging, Reason};

/// List the deployed environments; empty if no list is kept
#[utoipa::path(get, path = "/api/v1/environments", tag = "environments", params(Paging),
    responses((status = 200, description = "The environments", body = Page<Environment>)))]
pub async fn list_environments(
    State(app): State<App>,
    permit: Permit<Read>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Environment>>> {
    app.service.environments(&permit, &paging).await.map(Json)
}

/// Replace Puppet's or Salt's list
#[utoipa::path(put, path = "/api/v1/environments/{tool}", tag = "environments", params(("tool" = Tool, Path), Reason), request_body = EnvironmentList,
    responses((status = 200, description = "What changed, and the nodes left in a deleted environment", body = EnvironmentSync)))]
pub async fn sync(
    State(app): State<App>,
    permit: Permit<Deploy>,
    Path(tool): Path<Tool>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<Json<EnvironmentSync>> {
    let (mut list, _room) = body.document::<EnvironmentList>().await?;
    list.reason = list.reason.or(why.reason);
    app.service
        .sync_environments(&permit, tool, list)
        .await
        .map(Json)
}

/// Stop keeping Puppet's or Salt's list
#[utoipa::path(delete, path = "/api/v1/environments/{tool}", tag = "environments", params(("tool" = Tool, Path), Reason),
    responses((status = 204, description = "The list is no longer kept")))]
pub async fn clear(
    State(app): State<App>,
    permit: Permit<Deploy>,
    Path(tool): Path<Tool>,
    why: Reason,
) -> Result<StatusCode> {
    app.service
        .clear_environments(&permit, tool, why.reason)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
