//! Changing nodes.

use axum::Json;
use axum::extract::State;
use serde_json::{Map, Value};

use super::App;
use super::body::Payload;
use super::extract::{Path, Query};
use crate::engine::names::NodeName;
use crate::service::{Administer, Error, Operate, Permit, Result};
use crate::wire::Reason;
use crate::wire::changes::{
    Action, ChangeReport, ChangeRequest, NewAssignment, NewPin, NodeChange,
};

/// Pin a node to an environment; this works before its first contact
#[utoipa::path(put, path = "/api/v1/nodes/{name}/pin", tag = "changes", params(("name" = NodeName, Path), Reason), request_body = NewPin,
    responses((status = 200, description = "The effect", body = NodeChange)))]
pub async fn pin(
    State(app): State<App>,
    permit: Permit<Operate>,
    Path(name): Path<String>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<Json<NodeChange>> {
    app.service
        .change_node(
            &permit,
            &name,
            Action::Pin(body.document().await?.0),
            why.reason,
        )
        .await
        .map(Json)
}

/// Remove a node's pin
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/pin", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
pub async fn unpin(
    State(app): State<App>,
    permit: Permit<Operate>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Json<NodeChange>> {
    app.service
        .change_node(&permit, &name, Action::Unpin, why.reason)
        .await
        .map(Json)
}

/// Replace a node's assignment
#[utoipa::path(put, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), Reason), request_body = NewAssignment,
    responses((status = 200, description = "The effect", body = NodeChange)))]
pub async fn assign(
    State(app): State<App>,
    permit: Permit<Operate>,
    Path(name): Path<String>,
    Query(why): Query<Reason>,
    body: Payload<8>,
) -> Result<Json<NodeChange>> {
    let (wanted, _room) = body.document::<NewAssignment>().await?;
    let (assignment, reason) = wanted.into_parts();
    app.service
        .change_node(
            &permit,
            &name,
            Action::Assign(assignment),
            reason.or(why.reason),
        )
        .await
        .map(Json)
}

/// Alter a node's assignment by a JSON merge patch, in which null removes a key
#[utoipa::path(patch, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), Reason), request_body = NewAssignment,
    responses((status = 200, description = "The effect", body = NodeChange)))]
pub async fn patch_assignment(
    State(app): State<App>,
    permit: Permit<Operate>,
    Path(name): Path<String>,
    Query(why): Query<Reason>,
    body: Payload<8>,
) -> Result<Json<NodeChange>> {
    let (mut patch, _room) = body.document::<Map<String, Value>>().await?;
    let reason: Option<String> = serde_json::from_value(patch.remove("reason").unwrap_or_default())
        .map_err(|_| Error::invalid("`reason` must be text"))?;
    app.service
        .change_node(&permit, &name, Action::Patch(patch), reason.or(why.reason))
        .await
        .map(Json)
}

/// Remove a node's assignment
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
pub async fn unassign(
    State(app): State<App>,
    permit: Permit<Operate>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Json<NodeChange>> {
    app.service
        .change_node(&permit, &name, Action::Unassign, why.reason)
        .await
        .map(Json)
}

/// Release a held node
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/hold", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
pub async fn release(
    State(app): State<App>,
    permit: Permit<Operate>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Json<NodeChange>> {
    app.service
        .change_node(&permit, &name, Action::Release, why.reason)
        .await
        .map(Json)
}

/// Forget a node: drop its record and facts, and keep its events
#[utoipa::path(delete, path = "/api/v1/nodes/{name}", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
pub async fn forget(
    State(app): State<App>,
    permit: Permit<Administer>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Json<NodeChange>> {
    app.service
        .change_node(
            &(*permit).clone().permit()?,
            &name,
            Action::Forget,
            why.reason,
        )
        .await
        .map(Json)
}

/// Change many nodes, all or nothing
#[utoipa::path(post, path = "/api/v1/changes", tag = "changes", params(Reason), request_body = ChangeRequest,
    responses((status = 200, description = "The effect on each node", body = ChangeReport)))]
pub async fn change_many(
    State(app): State<App>,
    permit: Permit<Operate>,
    Query(why): Query<Reason>,
    body: Payload<32>,
) -> Result<Json<ChangeReport>> {
    let (mut request, _room) = body.document::<ChangeRequest>().await?;
    request.reason = request.reason.or(why.reason);
    app.service.change_nodes(&permit, request).await.map(Json)
}
