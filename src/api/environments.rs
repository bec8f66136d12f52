//! The lists of deployed environments, and of their classes and states.

use axum::http::StatusCode;

use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::http::body::Payload;
use crate::http::extract::{Path, Query};
use crate::http::routes::{Route, routes};
use crate::service::environments::{code, lists};
use crate::service::{Deploy, Permit, Read, Redacted, Result};
use crate::wire::code::{ClassList, CodeChange, StateList};
use crate::wire::environments::{Environment, EnvironmentList, EnvironmentSync};
use crate::wire::{Page, Paging, Reason};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: list_environments, sync, clear, replace_classes, replace_states;
    }
}

/// List the deployed environments; empty if no list is kept
#[utoipa::path(get, path = "/api/v1/environments", tag = "environments", params(Paging),
    responses((status = 200, description = "The environments", body = Page<Environment>)))]
async fn list_environments(
    permit: Permit<Read>,
    Query(paging): Query<Paging>,
) -> Result<Redacted<Page<Environment>>> {
    lists::list(&permit, &paging).await
}

/// Replace Puppet's or Salt's list
#[utoipa::path(put, path = "/api/v1/environments/{tool}", tag = "environments", params(("tool" = Tool, Path), Reason), request_body = EnvironmentList,
    responses((status = 200, description = "What changed, and the nodes left in a deleted environment", body = EnvironmentSync)))]
async fn sync(
    permit: Permit<Deploy>,
    Path(tool): Path<Tool>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<Redacted<EnvironmentSync>> {
    let (mut list, _memory) = body.document::<EnvironmentList>().await?;
    list.reason = list.reason.or(why.reason);
    lists::sync(&permit, tool, list).await
}

/// Stop keeping Puppet's or Salt's list, and its classes or states
#[utoipa::path(delete, path = "/api/v1/environments/{tool}", tag = "environments", params(("tool" = Tool, Path), Reason),
    responses((status = 204, description = "The list is no longer kept")))]
async fn clear(permit: Permit<Deploy>, Path(tool): Path<Tool>, why: Reason) -> Result<StatusCode> {
    lists::clear(&permit, tool, why.reason)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Replace the list of a Puppet environment's classes
#[utoipa::path(put, path = "/api/v1/environments/puppet/{name}/classes", tag = "environments", params(("name" = EnvName, Path), Reason), request_body = ClassList,
    responses((status = 200, description = "What changed", body = CodeChange)))]
async fn replace_classes(
    permit: Permit<Deploy>,
    Path(name): Path<String>,
    Query(why): Query<Reason>,
    body: Payload<8>,
) -> Result<Redacted<CodeChange>> {
    let (list, _memory) = body.document().await?;
    code::replace_classes(
        &permit,
        name.parse::<EnvName>()?.for_puppet()?,
        list,
        why.reason,
    )
    .await
}

/// Replace the list of a Salt environment's states
#[utoipa::path(put, path = "/api/v1/environments/salt/{name}/states", tag = "environments", params(("name" = EnvName, Path), Reason), request_body = StateList,
    responses((status = 200, description = "What changed", body = CodeChange)))]
async fn replace_states(
    permit: Permit<Deploy>,
    Path(name): Path<String>,
    Query(why): Query<Reason>,
    body: Payload<8>,
) -> Result<Redacted<CodeChange>> {
    let (list, _memory) = body.document().await?;
    code::replace_states(&permit, name.parse()?, list, why.reason).await
}
