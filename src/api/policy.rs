//! The policy.

use axum::Extension;
use axum::http::header::{CONTENT_TYPE, ETAG, IF_MATCH};
use axum::http::{HeaderMap, HeaderName};
use axum::response::{AppendHeaders, IntoResponse};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::engine::names::PartName;
use crate::engine::policy::{MAX_POLICY_BYTES, PolicyDocument};
use crate::http::body::Payload;
use crate::http::budget::Repeatable;
use crate::http::extract::{AcceptsJson, Format, Query};
use crate::http::reply::Formatted;
use crate::http::routes::{Route, routes};
use crate::service::policy::{apply, plan, versions};
use crate::service::{DeployPart, Error, ErrorKind, Permit, Proposal, Read, Redacted, Result};
use crate::wire::code::WriteOptions;
use crate::wire::policy::{Applied, Part, Plan, PolicyVersion, REDACTED_HEADER, Rollback};
use crate::wire::{Page, Paging};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: show, apply, plan, versions, rollback, parts;
    }
}

type PolicyPayload = Payload<{ MAX_POLICY_BYTES >> 20 }>;

/// A `PolicyDocument` in YAML, where a name such as `2026_01` or `12` needs no quotes to be text.
#[derive(ToSchema)]
#[schema(value_type = Object)]
struct PolicyYaml(());

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ShowOptions {
    /// A delegated part. Default: the main document.
    part: Option<PartName>,
    /// Default: the version in force.
    version: Option<i64>,
    /// Default: as it was written, unless `Accept` prefers JSON.
    #[param(inline)]
    format: Option<Format>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ApplyOptions {
    /// A delegated part. Default: the main document.
    part: Option<PartName>,
    /// Why, for the audit trail.
    reason: Option<String>,
    /// Accepts classes, parameters and states that an environment lacks.
    #[serde(default)]
    allow_unknown: bool,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PlanOptions {
    /// A delegated part. Default: the main document.
    part: Option<PartName>,
    /// Plans a rollback to this version, instead of a document in the body.
    version: Option<i64>,
    /// How many affected nodes to list in `items`. Default: none.
    #[param(maximum = 100000)]
    list: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryOptions {
    /// Only the versions that changed this part.
    part: Option<PartName>,
    /// Items a page. Default: 100.
    #[param(minimum = 1, maximum = 10000)]
    limit: Option<usize>,
    /// The `next` of the previous page.
    cursor: Option<String>,
}

async fn put_in_force(
    permit: &Permit<DeployPart>,
    proposal: Proposal,
    ApplyOptions {
        part,
        reason,
        allow_unknown,
    }: ApplyOptions,
    headers: &HeaderMap,
) -> Result<(Tag, Redacted<Applied>)> {
    let (expected, options) = (
        expected_version(headers)?,
        WriteOptions {
            reason,
            allow_unknown,
        },
    );
    let applied = apply::apply_with(permit, (part, proposal), expected, options).await?;
    Ok((tag(applied.version), applied))
}

type Tag = [(HeaderName, String); 1];

fn tag(version: i64) -> Tag {
    [(ETAG, format!("\"{version}\""))]
}

fn expected_version(headers: &HeaderMap) -> Result<Option<i64>> {
    let Some(header) = headers.get(IF_MATCH).filter(|header| *header != "*") else {
        return Ok(None);
    };
    let version = header.to_str().ok().and_then(|text| {
        text.trim()
            .trim_start_matches("W/")
            .trim_matches('"')
            .parse()
            .ok()
    });
    version.map(Some).ok_or_else(|| {
        Error::new(
            ErrorKind::Malformed,
            "`If-Match` names no version of the policy",
        )
        .remedy("send the policy's `ETag`")
    })
}

/// Read the policy as it was written, comments included
#[utoipa::path(get, path = "/api/v1/policy", tag = "policy", params(ShowOptions), responses(
    (status = 200, description = "The document", content((PolicyYaml = "application/yaml"), (PolicyDocument = "application/json")), headers(
        ("ETag" = String, description = "The version, in quotes"),
        ("Holdfast-Redacted" = String, description = "`true` if sensitive values, and the comments, were removed")))))]
async fn show(
    permit: Permit<Read>,
    Query(options): Query<ShowOptions>,
    accepts: AcceptsJson,
) -> Result<Redacted<Formatted>> {
    let as_json = Format::choose(options.format, &accepts) == Format::Json;
    let policy =
        versions::show_in(&permit, options.part.as_ref(), options.version, as_json).await?;
    Ok(policy.map(|policy| {
        let format = if policy.is_json {
            Format::Json
        } else {
            Format::Yaml
        };
        let kind = [(CONTENT_TYPE, format.content_type())];
        let redacted = AppendHeaders(policy.is_redacted.then_some((REDACTED_HEADER, "true")));
        Formatted((tag(policy.version), kind, redacted, policy.text).into_response())
    }))
}

/// Put a policy in force
#[utoipa::path(put, path = "/api/v1/policy", tag = "policy",
    params(ApplyOptions, ("If-Match" = Option<String>, Header, nullable = false, pattern = r#"^(\*|(W/)?"?[0-9]+"?)$"#, description = "Fail with 412 if a later version has changed the main document, or the part that is applied")),
    request_body(content((PolicyDocument = "application/json"), (PolicyYaml = "application/yaml"))),
    responses((status = 200, description = "The version now in force", body = Applied)))]
async fn apply(
    permit: Permit<DeployPart>,
    Query(options): Query<ApplyOptions>,
    headers: HeaderMap,
    body: PolicyPayload,
) -> Result<(Tag, Redacted<Applied>)> {
    let (document, _memory) = body.checked().await?;
    put_in_force(&permit, Proposal::Document(document), options, &headers).await
}

/// Show what a policy would do to the known nodes
#[utoipa::path(post, path = "/api/v1/policy/plan", tag = "policy", params(PlanOptions),
    request_body(content((PolicyDocument = "application/json"), (PolicyYaml = "application/yaml"))),
    responses((status = 200, description = "The plan", body = Plan)))]
async fn plan(
    permit: Permit<Read>,
    Query(options): Query<PlanOptions>,
    body: PolicyPayload,
) -> Result<((Tag, Extension<Repeatable>), Redacted<Plan>)> {
    let (proposal, _memory) = match (options.version, body.is_empty()) {
        (Some(version), true) => (Proposal::Version(version), None),
        (Some(_), false) => return Err(Error::invalid("give a document or `version`, not both")),
        (None, _) => body
            .checked()
            .await
            .map(|(document, memory)| (Proposal::Document(document), Some(memory)))?,
    };
    let plan = plan::plan_in(&permit, (options.part, proposal), options.list).await?;
    Ok(((tag(plan.base_version), Extension(Repeatable)), plan))
}

/// List the policy's versions, newest first
#[utoipa::path(get, path = "/api/v1/policy/history", tag = "policy", params(HistoryOptions),
    responses((status = 200, description = "The versions", body = Page<PolicyVersion>)))]
async fn versions(
    permit: Permit<Read>,
    Query(HistoryOptions {
        part,
        limit,
        cursor,
    }): Query<HistoryOptions>,
) -> Result<Redacted<Page<PolicyVersion>>> {
    versions::history_of(&permit, part.as_ref(), &Paging { limit, cursor }).await
}

/// List the parts that the policy in force delegates to
#[utoipa::path(get, path = "/api/v1/policy/parts", tag = "policy", params(Paging),
    responses((status = 200, description = "The parts", body = Page<Part>)))]
async fn parts(permit: Permit<Read>, Query(paging): Query<Paging>) -> Result<Redacted<Page<Part>>> {
    versions::parts(&permit, &paging).await
}

/// Put an earlier version's document in force, as a new version
#[utoipa::path(post, path = "/api/v1/policy/rollback", tag = "policy", request_body = Rollback,
    params(ApplyOptions, ("If-Match" = Option<String>, Header, nullable = false, pattern = r#"^(\*|(W/)?"?[0-9]+"?)$"#, description = "Fail with 412 if a later version has changed the main document, or the part that is applied")),
    responses((status = 200, description = "The version now in force", body = Applied)))]
async fn rollback(
    permit: Permit<DeployPart>,
    headers: HeaderMap,
    Query(mut options): Query<ApplyOptions>,
    body: Payload<1>,
) -> Result<(Tag, Redacted<Applied>)> {
    let (Rollback { version, reason }, _memory) = body.document().await?;
    options.reason = reason.or(options.reason);
    put_in_force(&permit, Proposal::Version(version), options, &headers).await
}
