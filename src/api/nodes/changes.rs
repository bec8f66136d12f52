//! Changing nodes.

use serde_json::Value;

use crate::engine::content::TypedKeys;
use crate::engine::names::NodeName;
use crate::http::body::Payload;
use crate::http::extract::{Path, Query};
use crate::http::routes::{Route, routes};
use crate::service::nodes::changes::{change_fleet, change_node, change_node_with};
use crate::service::{Administer, Error, Operate, Permit, Redacted, Result};
use crate::wire::Reason;
use crate::wire::code::WriteOptions;
use crate::wire::nodes::changes::{
    Action, ChangeReport, ChangeRequest, NewAssignment, NewFreeze, NewPin, NodeChange,
};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: pin, unpin, freeze, thaw, assign, patch_assignment, unassign, release, forget, change_many;
    }
}

/// Pin a node to an environment; this works before its first contact
#[utoipa::path(put, path = "/api/v1/nodes/{name}/pin", tag = "changes", params(("name" = NodeName, Path), WriteOptions), request_body = NewPin,
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn pin(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    Query(options): Query<WriteOptions>,
    body: Payload<1>,
) -> Result<Redacted<NodeChange>> {
    let pin = Action::Pin(body.document().await?.0);
    change_node_with(&permit, &name, pin, options).await
}

/// Remove a node's pin, and any that is scheduled
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/pin", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn unpin(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Redacted<NodeChange>> {
    change_node(&permit, &name, Action::Unpin, why.reason).await
}

/// Keep a node's last answers whole, whatever the policy, pins and facts do
#[utoipa::path(put, path = "/api/v1/nodes/{name}/freeze", tag = "changes", params(("name" = NodeName, Path), Reason), request_body = NewFreeze,
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn freeze(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<Redacted<NodeChange>> {
    let freeze = Action::Freeze(body.document().await?.0);
    change_node(&permit, &name, freeze, why.reason).await
}

/// End a node's freeze
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/freeze", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn thaw(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Redacted<NodeChange>> {
    change_node(&permit, &name, Action::Thaw, why.reason).await
}

/// Replace a node's assignment
#[utoipa::path(put, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), WriteOptions), request_body = NewAssignment,
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn assign(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    Query(mut options): Query<WriteOptions>,
    body: Payload<8>,
) -> Result<Redacted<NodeChange>> {
    let (wanted, _memory) = body.document::<NewAssignment>().await?;
    let (assignment, reason) = wanted.into_parts();
    options.reason = reason.or(options.reason);
    change_node_with(&permit, &name, Action::Assign(assignment), options).await
}

/// Alter a node's assignment by a JSON merge patch, in which null removes a key
#[utoipa::path(patch, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), WriteOptions), request_body = NewAssignment,
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn patch_assignment(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    Query(mut options): Query<WriteOptions>,
    body: Payload<8>,
) -> Result<Redacted<NodeChange>> {
    let (TypedKeys(Value::Object(mut patch)), _memory) = body.document().await? else {
        return Err(Error::invalid("expected a map"));
    };
    let reason: Option<String> =
        serde_json::from_value(patch.shift_remove("reason").unwrap_or_default())
            .map_err(|_| Error::invalid("`reason` must be text"))?;
    options.reason = reason.or(options.reason);
    change_node_with(&permit, &name, Action::Patch(patch), options).await
}

/// Remove a node's assignment
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn unassign(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Redacted<NodeChange>> {
    change_node(&permit, &name, Action::Unassign, why.reason).await
}

/// Release a held node
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/hold", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn release(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Redacted<NodeChange>> {
    change_node(&permit, &name, Action::Release, why.reason).await
}

/// Forget a node: drop its record and facts, and keep its events
#[utoipa::path(delete, path = "/api/v1/nodes/{name}", tag = "changes", params(("name" = NodeName, Path), Reason),
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn forget(
    permit: Permit<Administer>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<Redacted<NodeChange>> {
    let operator = (*permit).clone().permit()?;
    change_node(&operator, &name, Action::Forget, why.reason).await
}

/// Change many nodes, all or nothing
#[utoipa::path(post, path = "/api/v1/changes", tag = "changes", params(Reason), request_body = ChangeRequest,
    responses((status = 200, description = "The effect on each node", body = ChangeReport)))]
async fn change_many(
    permit: Permit<Operate>,
    Query(why): Query<Reason>,
    body: Payload<32>,
) -> Result<Redacted<ChangeReport>> {
    let (mut request, more, _memory) = body.fleet_document::<ChangeRequest>().await?;
    request.reason = request.reason.or(why.reason);
    change_fleet(&permit, request, &more).await
}
