//! The policy.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_TYPE, ETAG, IF_MATCH};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::body::Payload;
use super::extract::{AcceptsJson, Format, Query};
use crate::engine::policy::{MAX_POLICY_BYTES, PolicyDocument};
use crate::service::{Deploy, Error, ErrorKind, Permit, Proposal, Read, Result};
use crate::wire::policy::{Applied, Plan, PlanOptions, PolicyVersion, REDACTED_HEADER, Rollback};
use crate::wire::{Page, Paging, Reason};

type PolicyPayload = Payload<{ MAX_POLICY_BYTES >> 20 }>;

/// A `PolicyDocument` in YAML, where a name such as `2026_01` or `12` needs no quotes to be text.
#[derive(ToSchema)]
#[schema(value_type = Object)]
struct PolicyYaml(());

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ShowOptions {
    /// Default: the version in force.
    version: Option<i64>,
    /// Default: as it was written, unless `Accept` prefers JSON.
    #[param(inline)]
    format: Option<Format>,
}

fn tag(version: i64) -> [(axum::http::HeaderName, String); 1] {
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
pub async fn show(
    State(app): State<App>,
    permit: Permit<Read>,
    Query(options): Query<ShowOptions>,
    accepts: AcceptsJson,
) -> Result<Response> {
    let policy = app
        .service
        .policy(
            &permit,
            options.version,
            Format::choose(options.format, &accepts) == Format::Json,
        )
        .await?;
    let format = if policy.is_json {
        Format::Json
    } else {
        Format::Yaml
    };
    let redacted = AppendHeaders(policy.is_redacted.then_some((REDACTED_HEADER, "true")));
    Ok((
        tag(policy.version),
        [(CONTENT_TYPE, format.content_type())],
        redacted,
        policy.text,
    )
        .into_response())
}

/// Put a policy in force
#[utoipa::path(put, path = "/api/v1/policy", tag = "policy",
    params(Reason, ("If-Match" = Option<String>, Header, nullable = false, pattern = r#"^(\*|(W/)?"?[0-9]+"?)$"#, description = "Fail with 412 unless this version is in force")),
    request_body(content((PolicyDocument = "application/json"), (PolicyYaml = "application/yaml"))),
    responses((status = 200, description = "The version now in force", body = Applied)))]
pub async fn apply(
    State(app): State<App>,
    permit: Permit<Deploy>,
    Query(why): Query<Reason>,
    headers: HeaderMap,
    body: PolicyPayload,
) -> Result<Response> {
    let (document, _room) = body.checked().await?;
    let applied = app
        .service
        .apply_policy(
            &permit,
            Proposal::Document(document),
            expected_version(&headers)?,
            why.reason,
        )
        .await?;
    Ok((tag(applied.version), Json(applied)).into_response())
}

/// Show what a policy would do to the known nodes
#[utoipa::path(post, path = "/api/v1/policy/plan", tag = "policy", params(PlanOptions),
    request_body(content((PolicyDocument = "application/json"), (PolicyYaml = "application/yaml"))),
    responses((status = 200, description = "The plan", body = Plan)))]
pub async fn plan(
    State(app): State<App>,
    permit: Permit<Read>,
    Query(options): Query<PlanOptions>,
    body: PolicyPayload,
) -> Result<Response> {
    let (proposal, _room) = match (options.version, body.is_empty()) {
        (Some(version), true) => (Proposal::Version(version), None),
        (Some(_), false) => return Err(Error::invalid("give a document or `version`, not both")),
        (None, _) => body
            .checked()
            .await
            .map(|(document, room)| (Proposal::Document(document), Some(room)))?,
    };
    let plan = app.service.plan(&permit, proposal, options.list).await?;
    Ok((tag(plan.base_version), Json(plan)).into_response())
}

/// List the policy's versions, newest first
#[utoipa::path(get, path = "/api/v1/policy/history", tag = "policy", params(Paging),
    responses((status = 200, description = "The versions", body = Page<PolicyVersion>)))]
pub async fn versions(
    State(app): State<App>,
    permit: Permit<Read>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PolicyVersion>>> {
    app.service.policy_history(&permit, &paging).await.map(Json)
}

/// Put an earlier version's document in force, as a new version
#[utoipa::path(post, path = "/api/v1/policy/rollback", tag = "policy", request_body = Rollback,
    params(Reason, ("If-Match" = Option<String>, Header, nullable = false, pattern = r#"^(\*|(W/)?"?[0-9]+"?)$"#, description = "Fail with 412 unless this version is in force")),
    responses((status = 200, description = "The version now in force", body = Applied)))]
pub async fn rollback(
    State(app): State<App>,
    permit: Permit<Deploy>,
    headers: HeaderMap,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<Response> {
    let (Rollback { version, reason }, _room) = body.document().await?;
    let (proposal, expected) = (Proposal::Version(version), expected_version(&headers)?);
    let applied = app
        .service
        .apply_policy(&permit, proposal, expected, reason.or(why.reason))
        .await?;
    Ok((tag(applied.version), Json(applied)).into_response())
}
