//! Imports and exports.

use axum::Json;
use axum::body::Body;
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_TYPE, USER_AGENT};
use axum::response::IntoResponse;
use futures_util::stream;

use crate::engine::node::Tool;
use crate::http::body::{Payload, read_report};
use crate::http::extract::Query;
use crate::http::reply::Formatted;
use crate::http::routes::{Route, routes};
use crate::service::nodes::changes::change_fleet;
use crate::service::transfer::facts::NamedFacts;
use crate::service::transfer::{answers, export, facts, restore};
use crate::service::{Administer, Error, Permit, Redacted, Result};
use crate::wire::code::WriteOptions;
use crate::wire::nodes::changes::{ChangeReport, ChangeRequest};
use crate::wire::nodes::classify::MAX_REPORT_BYTES;
use crate::wire::transfer::{
    AnswerOptions, AnswerRequest, Answers, Export, FactImport, FactImportOptions, ImportedReport,
    MAX_EXPORT_MEBIBYTES, MAX_REPORTS_A_BATCH, PolicyImport, RestoreOptions, Restored,
};
use crate::wire::{FIRST_USER_AGENT, Reason};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: import_facts, import_grains, import_policy, import_assignments, export, restore, answers;
    }
}

/// Fits a batch of ordinary reports followed by one of the largest size.
type BatchPayload = Payload<{ (MAX_REPORT_BYTES >> 20) + 8 }>;

fn read_lines(body: &[u8]) -> Result<Vec<Result<NamedFacts>>> {
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(body);
    let lines = text.lines().filter(|line| !line.trim_start().is_empty());
    let lines: Vec<&str> = lines.take(MAX_REPORTS_A_BATCH + 1).collect();
    if lines.len() > MAX_REPORTS_A_BATCH {
        let detail = format!("there are more reports than the limit of {MAX_REPORTS_A_BATCH}");
        return Err(Error::too_large(detail));
    }
    let read = |line: &str| match line.len() {
        ..=MAX_REPORT_BYTES => read_report::<ImportedReport>(line.as_bytes())?.try_into(),
        _ => Err(Error::invalid(
            "the report is larger than the limit of 32 MiB",
        )),
    };
    Ok(lines.into_iter().map(read).collect())
}

/// Import Puppet facts: up to 1,000 reports, one on each line
///
/// A bad report is skipped, and older facts never replace newer ones. This is no check-in.
#[utoipa::path(post, path = "/api/v1/import/facts", tag = "migration", params(FactImportOptions),
    request_body(content = ImportedReport, content_type = "application/x-ndjson"),
    responses((status = 200, description = "What became of each report", body = FactImport)))]
async fn import_facts(
    permit: Permit<Administer>,
    Query(options): Query<FactImportOptions>,
    body: BatchPayload,
) -> Result<Redacted<FactImport>> {
    let (reports, _memory) = body.parse(|bytes| read_lines(&bytes)).await?;
    facts::import(&permit, reports, options).await
}

/// Import Salt's grains, as facts are imported; `facts` holds the grains
#[utoipa::path(post, path = "/api/v1/import/grains", tag = "migration", params(FactImportOptions),
    request_body(content = ImportedReport, content_type = "application/x-ndjson"),
    responses((status = 200, description = "What became of each report", body = FactImport)))]
async fn import_grains(
    permit: Permit<Administer>,
    Query(options): Query<FactImportOptions>,
    body: BatchPayload,
) -> Result<Redacted<FactImport>> {
    let (reports, _memory) = body.parse(|bytes| read_lines(&bytes)).await?;
    facts::import_for(&permit, Tool::Salt, reports, options).await
}

/// Apply a policy together with a label that its rules read, all or nothing
#[utoipa::path(post, path = "/api/v1/import/policy", tag = "migration", params(WriteOptions), request_body = PolicyImport,
    responses((status = 200, description = "The effect", body = Restored)))]
async fn import_policy(
    permit: Permit<Administer>,
    Query(why): Query<WriteOptions>,
    body: Payload<32>,
) -> Result<Redacted<Restored>> {
    let (mut import, _memory) = body.document::<PolicyImport>().await?;
    import.reason = import.reason.or(why.reason);
    restore::import_policy_with(&permit, import, why.allow_unknown).await
}

/// As `/api/v1/changes`, with room for a whole fleet's classes and parameters
#[utoipa::path(post, path = "/api/v1/import/assignments", tag = "migration", params(Reason), request_body = ChangeRequest,
    responses((status = 200, description = "The effect on each node", body = ChangeReport)))]
async fn import_assignments(
    permit: Permit<Administer>,
    Query(why): Query<Reason>,
    body: Payload<MAX_EXPORT_MEBIBYTES>,
) -> Result<Redacted<ChangeReport>> {
    let (mut request, more, _memory) = body.fleet_document::<ChangeRequest>().await?;
    request.reason = request.reason.or(why.reason);
    let permit = (*permit).clone().permit()?;
    change_fleet(&permit, request, &more).await
}

/// The policy, environment lists, pins and assignments, secrets included
#[utoipa::path(get, path = "/api/v1/export", tag = "migration",
    responses((status = 200, description = "The export", body = Export)))]
async fn export(permit: Permit<Administer>, headers: HeaderMap) -> Result<Redacted<Formatted>> {
    let is_first_release = headers
        .get(USER_AGENT)
        .is_some_and(|it| it == FIRST_USER_AGENT);
    Ok(export::export(&permit, is_first_release)
        .await?
        .map(|parts| {
            let body = Body::from_stream(stream::iter(parts.into_iter().map(Ok::<_, Error>)));
            Formatted(([(CONTENT_TYPE, "application/json")], body).into_response())
        }))
}

/// Restore an export, all or nothing
#[utoipa::path(post, path = "/api/v1/import", tag = "migration", params(RestoreOptions), request_body = Export,
    responses((status = 200, description = "The effect", body = Restored)))]
async fn restore(
    permit: Permit<Administer>,
    Query(options): Query<RestoreOptions>,
    body: Payload<MAX_EXPORT_MEBIBYTES>,
) -> Result<Redacted<Restored>> {
    let (export, more, _memory) = body.fleet_document().await?;
    restore::restore_fleet(&permit, export, &more, options).await
}

/// What these nodes would be told now, secrets included; this is no check-in
///
/// As in an export, a key that is not text is marked.
#[utoipa::path(post, path = "/api/v1/answers", tag = "migration", params(AnswerOptions), request_body = AnswerRequest,
    responses((status = 200, description = "The answers", body = Answers)))]
async fn answers(
    permit: Permit<Administer>,
    Query(options): Query<AnswerOptions>,
    body: Payload<1>,
) -> Result<Redacted<Formatted>> {
    let (AnswerRequest { names }, _memory) = body.document().await?;
    let all = answers::answers_for(&permit, names, options.tool.unwrap_or(Tool::Puppet)).await?;
    Ok(all.map(|it| Formatted(Json(it).into_response())))
}
