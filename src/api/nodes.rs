//! Reading nodes.

use axum::Json;
use axum::extract::State;

use super::App;
use super::extract::{Path, Query};
use crate::engine::names::NodeName;
use crate::engine::node::Assignment;
use crate::service::{Error, ErrorKind, Permit, Read, Result};
use crate::wire::Page;
use crate::wire::nodes::{
    Counting, Counts, Explanation, Facts, HistoryEntry, HistoryFilter, NodeDetail, NodeSummary,
    Search, ToolChoice,
};

/// Search nodes, in order of name
#[utoipa::path(get, path = "/api/v1/nodes", tag = "nodes", params(Search), responses((status = 200, description = "The matching nodes", body = Page<NodeSummary>)))]
pub async fn search(
    State(app): State<App>,
    permit: Permit<Read>,
    Query(search): Query<Search>,
) -> Result<Json<Page<NodeSummary>>> {
    app.service.search(&permit, &search).await.map(Json)
}

/// Count nodes by the values of any paths
#[utoipa::path(get, path = "/api/v1/counts", tag = "nodes", params(Counting), responses((status = 200, description = "The counts", body = Counts)))]
pub async fn count(
    State(app): State<App>,
    permit: Permit<Read>,
    Query(counting): Query<Counting>,
) -> Result<Json<Counts>> {
    app.service.count(&permit, &counting).await.map(Json)
}

/// Read a node's record
#[utoipa::path(get, path = "/api/v1/nodes/{name}", tag = "nodes", params(("name" = NodeName, Path)),
    responses((status = 200, description = "The node", body = NodeDetail)))]
pub async fn node(
    State(app): State<App>,
    permit: Permit<Read>,
    Path(name): Path<String>,
) -> Result<Json<NodeDetail>> {
    app.service.node(&permit, &name).await.map(Json)
}

/// Read a node's cached facts, grains and trusted data
#[utoipa::path(get, path = "/api/v1/nodes/{name}/facts", tag = "nodes", params(("name" = NodeName, Path)),
    responses((status = 200, description = "What the node last reported", body = Facts)))]
pub async fn facts(
    State(app): State<App>,
    permit: Permit<Read>,
    Path(name): Path<String>,
) -> Result<Json<Facts>> {
    app.service.facts(&permit, &name).await.map(Json)
}

/// Explain what a node would get now
#[utoipa::path(get, path = "/api/v1/nodes/{name}/explanation", tag = "nodes", params(("name" = NodeName, Path), ToolChoice),
    responses((status = 200, description = "The answer and each step to it", body = Explanation)))]
pub async fn explanation(
    State(app): State<App>,
    permit: Permit<Read>,
    Path(name): Path<String>,
    Query(choice): Query<ToolChoice>,
) -> Result<Json<Explanation>> {
    app.service
        .explain(&permit, &name, choice.tool)
        .await
        .map(Json)
}

/// List what a node was served, newest first
#[utoipa::path(get, path = "/api/v1/nodes/{name}/history", tag = "nodes", params(("name" = NodeName, Path), HistoryFilter),
    responses((status = 200, description = "The entries", body = Page<HistoryEntry>)))]
pub async fn history(
    State(app): State<App>,
    permit: Permit<Read>,
    Path(name): Path<String>,
    Query(filter): Query<HistoryFilter>,
) -> Result<Json<Page<HistoryEntry>>> {
    app.service.history(&permit, &name, &filter).await.map(Json)
}

/// Read a node's assignment
#[utoipa::path(get, path = "/api/v1/nodes/{name}/assignment", tag = "nodes", params(("name" = NodeName, Path)),
    responses((status = 200, description = "The assignment", body = Assignment)))]
pub async fn assignment(
    State(app): State<App>,
    permit: Permit<Read>,
    Path(name): Path<String>,
) -> Result<Json<Assignment>> {
    let node = app.service.node(&permit, &name).await?;
    node.assignment.map(Json).ok_or_else(|| {
        Error::new(
            ErrorKind::NotFound,
            format!("`{}` has no assignment", node.summary.name),
        )
    })
}
