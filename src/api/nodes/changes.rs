//! Changing nodes.

use axum::http::HeaderMap;
use serde_json::Value;

use crate::engine::content::TypedKeys;
use crate::engine::names::NodeName;
use crate::http::body::Payload;
use crate::http::extract::{Path, Query};
use crate::http::preconditions::{Conditions, ETag, etag, read};
use crate::http::routes::{Route, routes};
use crate::service::nodes::changes::{change_fleet, change_node, change_node_with};
use crate::service::nodes::rename::rename;
use crate::service::{Administer, Error, Operate, Permit, Redacted, Result};
use crate::wire::Reason;
use crate::wire::code::WriteOptions;
use crate::wire::nodes::changes::{
    Action, ChangeReport, ChangeRequest, NewAssignment, NewFreeze, NewPin, NodeChange,
    Precondition, Rename, Renamed, Tagged,
};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: pin, unpin, freeze, thaw, assign, patch_assignment, unassign, release, forget, rename_node, change_many;
    }
}

async fn change_if(
    permit: &Permit<Operate>,
    name: &str,
    action: Action,
    options: WriteOptions,
    precondition: Precondition,
) -> Result<(ETag, Redacted<NodeChange>)> {
    let change = change_node_with(permit, name, action, (options, Some(precondition))).await?;
    Ok((etag(change.tag.clone()), change))
}

/// Pin a node to an environment; this works before its first contact
#[utoipa::path(put, path = "/api/v1/nodes/{name}/pin", tag = "changes", params(("name" = NodeName, Path), WriteOptions, Conditions), request_body = NewPin,
    responses((status = 200, description = "The effect", body = NodeChange, headers(("ETag" = String, description = "For the next change's `If-Match`; absent if nothing is left")))))]
async fn pin(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    headers: HeaderMap,
    Query(options): Query<WriteOptions>,
    body: Payload<1>,
) -> Result<(ETag, Redacted<NodeChange>)> {
    let pin = Action::Pin(body.document().await?.0);
    change_if(&permit, &name, pin, options, read(&headers, Tagged::Pin)).await
}

/// Remove a node's pin, and any that is scheduled
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/pin", tag = "changes", params(("name" = NodeName, Path), Reason, Conditions),
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn unpin(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    headers: HeaderMap,
    why: Reason,
) -> Result<(ETag, Redacted<NodeChange>)> {
    change_if(
        &permit,
        &name,
        Action::Unpin,
        why.into(),
        read(&headers, Tagged::Pin),
    )
    .await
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
#[utoipa::path(put, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), WriteOptions, Conditions), request_body = NewAssignment,
    responses((status = 200, description = "The effect", body = NodeChange, headers(("ETag" = String, description = "For the next change's `If-Match`; absent if nothing is left")))))]
async fn assign(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    headers: HeaderMap,
    Query(mut options): Query<WriteOptions>,
    body: Payload<8>,
) -> Result<(ETag, Redacted<NodeChange>)> {
    let (wanted, _memory) = body.document::<NewAssignment>().await?;
    let (assignment, reason) = wanted.into_parts();
    options.reason = reason.or(options.reason);
    change_if(
        &permit,
        &name,
        Action::Assign(assignment),
        options,
        read(&headers, Tagged::Assignment),
    )
    .await
}

/// Alter a node's assignment by a JSON merge patch, in which null removes a key
#[utoipa::path(patch, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), WriteOptions, Conditions), request_body = NewAssignment,
    responses((status = 200, description = "The effect", body = NodeChange, headers(("ETag" = String, description = "For the next change's `If-Match`; absent if nothing is left")))))]
async fn patch_assignment(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    headers: HeaderMap,
    Query(mut options): Query<WriteOptions>,
    body: Payload<8>,
) -> Result<(ETag, Redacted<NodeChange>)> {
    let (TypedKeys(Value::Object(mut patch)), _memory) = body.document().await? else {
        return Err(Error::invalid("expected a map"));
    };
    let reason: Option<String> =
        serde_json::from_value(patch.shift_remove("reason").unwrap_or_default())
            .map_err(|_| Error::invalid("`reason` must be text"))?;
    options.reason = reason.or(options.reason);
    change_if(
        &permit,
        &name,
        Action::Patch(patch),
        options,
        read(&headers, Tagged::Assignment),
    )
    .await
}

/// Remove a node's assignment
#[utoipa::path(delete, path = "/api/v1/nodes/{name}/assignment", tag = "changes", params(("name" = NodeName, Path), Reason, Conditions),
    responses((status = 200, description = "The effect", body = NodeChange)))]
async fn unassign(
    permit: Permit<Operate>,
    Path(name): Path<String>,
    headers: HeaderMap,
    why: Reason,
) -> Result<(ETag, Redacted<NodeChange>)> {
    change_if(
        &permit,
        &name,
        Action::Unassign,
        why.into(),
        read(&headers, Tagged::Assignment),
    )
    .await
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

/// Move a node's assignment and pins to a new name, link the histories, and forget the old name
#[utoipa::path(post, path = "/api/v1/nodes/{name}/rename", tag = "changes", params(("name" = NodeName, Path)), request_body = Rename,
    responses((status = 200, description = "The effect", body = Renamed)))]
async fn rename_node(
    permit: Permit<Administer>,
    Path(name): Path<String>,
    body: Payload<1>,
) -> Result<Redacted<Renamed>> {
    rename(&permit, &name, body.document().await?.0).await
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
