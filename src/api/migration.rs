//! Imports and exports, and the routes that Foreman's scripts call.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::App;
use super::body::{Payload, read_report};
use super::classify::ReportPayload;
use super::extract::Query;
use crate::formats::foreman;
use crate::service::{Administer, Ask, Error, ErrorKind, NamedReport, Permit, Result};
use crate::wire::Reason;
use crate::wire::changes::{ChangeReport, ChangeRequest};
use crate::wire::migration::{
    AnswerRequest, Answers, Export, FactImport, FactImportOptions, ForemanUpload, ImportedReport,
    MAX_EXPORT_MEBIBYTES, MAX_REPORTS_A_BATCH, PolicyImport, Receipt, RestoreOptions, Restored,
};
use crate::wire::reports::{FactReport, MAX_REPORT_BYTES};

/// Room for the largest report behind a batch of ordinary ones.
type BatchPayload = Payload<{ (MAX_REPORT_BYTES >> 20) + 8 }>;

fn read_lines(body: &[u8]) -> Result<Vec<Result<NamedReport>>> {
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(body);
    let lines = text.lines().filter(|line| !line.trim_start().is_empty());
    let lines: Vec<&str> = lines.take(MAX_REPORTS_A_BATCH + 1).collect();
    if lines.len() > MAX_REPORTS_A_BATCH {
        let detail = format!("there are more reports than the limit of {MAX_REPORTS_A_BATCH}");
        return Err(Error::new(ErrorKind::TooLarge, detail));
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
pub async fn import_facts(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(options): Query<FactImportOptions>,
    body: BatchPayload,
) -> Result<Json<FactImport>> {
    let (reports, _room) = body.parse(|bytes| read_lines(&bytes)).await?;
    let imported = app.service.import_facts(&permit, reports, options);
    imported.await.map(Json)
}

/// Apply a policy together with a label that its rules read, all or nothing
#[utoipa::path(post, path = "/api/v1/import/policy", tag = "migration", params(Reason), request_body = PolicyImport,
    responses((status = 200, description = "The effect", body = Restored)))]
pub async fn import_policy(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(why): Query<Reason>,
    body: Payload<32>,
) -> Result<Json<Restored>> {
    let (mut import, _room) = body.document::<PolicyImport>().await?;
    import.reason = import.reason.or(why.reason);
    app.service.import_policy(&permit, import).await.map(Json)
}

/// As `/api/v1/changes`, with room for a whole fleet's classes and parameters
#[utoipa::path(post, path = "/api/v1/import/assignments", tag = "migration", params(Reason), request_body = ChangeRequest,
    responses((status = 200, description = "The effect on each node", body = ChangeReport)))]
pub async fn import_assignments(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(why): Query<Reason>,
    body: Payload<MAX_EXPORT_MEBIBYTES>,
) -> Result<Json<ChangeReport>> {
    let (mut request, _room) = body.document::<ChangeRequest>().await?;
    request.reason = request.reason.or(why.reason);
    let permit = (*permit).clone().permit()?;
    app.service.change_nodes(&permit, request).await.map(Json)
}

/// The policy, environment lists, pins and assignments, secrets included
#[utoipa::path(get, path = "/api/v1/export", tag = "migration",
    responses((status = 200, description = "The export", body = Export)))]
pub async fn export(State(app): State<App>, permit: Permit<Administer>) -> Result<Json<Export>> {
    app.service.export(&permit).await.map(Json)
}

/// Restore an export, all or nothing
#[utoipa::path(post, path = "/api/v1/import", tag = "migration", params(RestoreOptions), request_body = Export,
    responses((status = 200, description = "The effect", body = Restored)))]
pub async fn restore(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(options): Query<RestoreOptions>,
    body: Payload<MAX_EXPORT_MEBIBYTES>,
) -> Result<Json<Restored>> {
    let (export, _room) = body.document().await?;
    let restored = app.service.restore(&permit, export, options);
    restored.await.map(Json)
}

/// What Puppet would be told about these nodes now, secrets included; this is no check-in
#[utoipa::path(post, path = "/api/v1/answers", tag = "migration", request_body = AnswerRequest,
    responses((status = 200, description = "The answers", body = Answers)))]
pub async fn answers(
    State(app): State<App>,
    permit: Permit<Administer>,
    body: Payload<1>,
) -> Result<Json<Answers>> {
    let (AnswerRequest { names }, _room) = body.document().await?;
    app.service.answers(&permit, names).await.map(Json)
}

/// Store the facts that Foreman's `node.rb` uploads
#[utoipa::path(post, path = "/api/hosts/facts", tag = "classifier", request_body = ForemanUpload,
    responses((status = 200, description = "What became of the report", body = Receipt)))]
pub async fn foreman_facts(
    State(app): State<App>,
    permit: Permit<Ask>,
    body: ReportPayload,
) -> Result<Json<Receipt>> {
    let (ForemanUpload { certname, facts }, _room) = body.report().await?;
    let report = FactReport {
        facts: Some(facts).filter(|facts| !foreman::has_only_additions(facts)),
        ..FactReport::default()
    };
    let taking = app
        .service
        .take_upload(&permit, &certname, report.try_into()?);
    Ok(Json(Receipt {
        outcome: Some(taking.await?),
        ..Receipt::default()
    }))
}

/// Accept and drop a run's report, so that Foreman's report processor does not fail
#[utoipa::path(post, path = "/api/config_reports", tag = "classifier", request_body = serde_json::Value,
    responses((status = 204, description = "The report was dropped unread")))]
pub async fn foreman_report(_permit: Permit<Ask>, _body: ReportPayload) -> StatusCode {
    StatusCode::NO_CONTENT
}
