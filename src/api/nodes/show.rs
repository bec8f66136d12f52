//! Reading nodes.

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::engine::names::NodeName;
use crate::engine::node::Assignment;
use crate::http::extract::{Format, Path, Query};
use crate::http::preconditions::{ETag, etag};
use crate::http::reply::Formatted;
use crate::http::routes::{Route, routes};
use crate::service::nodes::facts::{self, FactsText};
use crate::service::nodes::{history, search, show, tags};
use crate::service::{Error, Permit, Read, Redacted, Result};
use crate::wire::Page;
use crate::wire::inventory::{Discovery, TargetGroup};
use crate::wire::nodes::changes::Pins;
use crate::wire::nodes::{
    Counting, Counts, Explanation, Facts, HistoryEntry, HistoryFilter, NodeDetail, NodeSummary,
    Search, ToolChoice,
};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: search, count, inventory, node, facts, explanation, history, assignment, pins;
    }
}

/// Search nodes, in order of name
#[utoipa::path(get, path = "/api/v1/nodes", tag = "nodes", params(Search), responses((status = 200, description = "The matching nodes", body = Page<NodeSummary>)))]
async fn search(
    permit: Permit<Read>,
    Query(search): Query<Search>,
) -> Result<Redacted<Page<NodeSummary>>> {
    search::search(&permit, &search).await
}

/// Count nodes by the values of any paths
#[utoipa::path(get, path = "/api/v1/counts", tag = "nodes", params(Counting), responses((status = 200, description = "The counts", body = Counts)))]
async fn count(permit: Permit<Read>, Query(counting): Query<Counting>) -> Result<Redacted<Counts>> {
    search::count(&permit, &counting).await
}

/// List nodes as targets for Prometheus's HTTP service discovery
#[utoipa::path(get, path = "/api/v1/inventory", tag = "nodes", params(Discovery), responses((status = 200, description = "Every matching node", body = Vec<TargetGroup>)))]
async fn inventory(
    permit: Permit<Read>,
    Query(wanted): Query<Discovery>,
) -> Result<Redacted<Formatted>> {
    let json = search::discover(&permit, &wanted).await?;
    let head = [(CONTENT_TYPE, Format::Json.content_type())];
    Ok(json.map(|json| Formatted((head, json).into_response())))
}

/// Read a node's record
#[utoipa::path(get, path = "/api/v1/nodes/{name}", tag = "nodes", params(("name" = NodeName, Path)),
    responses((status = 200, description = "The node", body = NodeDetail)))]
async fn node(permit: Permit<Read>, Path(name): Path<String>) -> Result<Redacted<NodeDetail>> {
    show::node(&permit, &name).await
}

/// Read a node's cached facts, grains and trusted data
#[utoipa::path(get, path = "/api/v1/nodes/{name}/facts", tag = "nodes", params(("name" = NodeName, Path)),
    responses((status = 200, description = "What the node last reported", body = Facts)))]
async fn facts(permit: Permit<Read>, Path(name): Path<String>) -> Result<Redacted<FactsText>> {
    facts::as_text(&permit, &name).await
}

/// Explain what a node would get now
#[utoipa::path(get, path = "/api/v1/nodes/{name}/explanation", tag = "nodes", params(("name" = NodeName, Path), ToolChoice),
    responses((status = 200, description = "The answer and each step to it", body = Explanation)))]
async fn explanation(
    permit: Permit<Read>,
    Path(name): Path<String>,
    Query(choice): Query<ToolChoice>,
) -> Result<Redacted<Explanation>> {
    show::explain(&permit, &name, choice.tool).await
}

/// List what a node was served, newest first
#[utoipa::path(get, path = "/api/v1/nodes/{name}/history", tag = "nodes", params(("name" = NodeName, Path), HistoryFilter),
    responses((status = 200, description = "The entries", body = Page<HistoryEntry>)))]
async fn history(
    permit: Permit<Read>,
    Path(name): Path<String>,
    Query(filter): Query<HistoryFilter>,
) -> Result<Redacted<Page<HistoryEntry>>> {
    history::history(&permit, &name, &filter).await
}

/// Read a node's assignment
#[utoipa::path(get, path = "/api/v1/nodes/{name}/assignment", tag = "nodes", params(("name" = NodeName, Path)),
    responses((status = 200, description = "The assignment", body = Assignment, headers(("ETag" = String, description = "For a change's `If-Match`")))))]
async fn assignment(
    permit: Permit<Read>,
    Path(name): Path<String>,
) -> Result<(ETag, Redacted<Assignment>)> {
    let node = show::node(&permit, &name).await?;
    let missing = Error::not_found(format!("`{}` has no assignment", node.summary.name));
    let tag = tags::of_assignment(node.assigned_by.as_ref());
    Ok((
        etag(Some(tag)),
        node.try_map(|node| node.assignment.ok_or(missing))?,
    ))
}

/// Read a node's pin, and any that is scheduled
#[utoipa::path(get, path = "/api/v1/nodes/{name}/pin", tag = "nodes", params(("name" = NodeName, Path)),
    responses((status = 200, description = "The pins", body = Pins, headers(("ETag" = String, description = "For a change's `If-Match`")))))]
async fn pins(permit: Permit<Read>, Path(name): Path<String>) -> Result<(ETag, Redacted<Pins>)> {
    let node = show::node(&permit, &name).await?.map(|node| node.summary);
    let missing = || Error::not_found(format!("`{}` has no pin", node.name));
    let tag = tags::of_pin(node.pin.as_ref(), &node.overrides).ok_or_else(missing)?;
    let pins = node.map(|node| Pins {
        pin: node.pin,
        until_deleted: node.overrides.until_deleted,
        scheduled_pin: node.overrides.scheduled_pin,
    });
    Ok((etag(Some(tag)), pins))
}
