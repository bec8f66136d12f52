//! The routes that Puppet and Salt call.

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::formats::{foreman, yaml};
use crate::http::body::{Payload, ReportPayload};
use crate::http::extract::{AcceptsJson, Format, Path, Query};
use crate::http::reply::Formatted;
use crate::http::routes::{Route, routes};
use crate::service::nodes::{classify, salt, show, uploads};
use crate::service::{Ask, Error, IncomingFacts, Permit, Question, Redacted, Reply, Result};
use crate::wire::nodes::classify::{
    Checks, FactReport, GrainReport, MinionAnswer, NodeAnswer, REPORT_HEADER, REVISION_HEADER,
    SOURCE_HEADER, STALE_HEADER, SaltEvent, SaltEventReceipt, TYPED_KEYS_HEADER,
};
use crate::wire::transfer::{ForemanUpload, Receipt};

const SOURCE: HeaderName = HeaderName::from_static(SOURCE_HEADER);

pub fn routes() -> Vec<Route> {
    routes! {
        Answers: get_node, last_answer, checks, get_minion;
        Reports: post_node, post_minion;
        Uploads: salt_event, foreman_facts;
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NodeOptions {
    /// Default: YAML, unless `Accept` prefers JSON.
    #[param(inline)]
    format: Option<Format>,
    /// Answers without storing or counting anything.
    dry_run: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum MinionFormat {
    Json,
    ExtNodes,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MinionOptions {
    /// `ext_nodes` is YAML for Salt's stock adapter, which takes states from one environment only.
    #[param(inline)]
    format: Option<MinionFormat>,
    /// Answers without storing or counting anything.
    dry_run: Option<bool>,
}

async fn ask(
    permit: &Permit<Ask>,
    (tool, id): (Tool, &str),
    report: Option<IncomingFacts>,
    dry_run: Option<bool>,
) -> Result<Reply> {
    let dry_run = dry_run == Some(true);
    classify::classify(
        permit,
        Question {
            tool,
            id,
            report,
            dry_run,
        },
    )
    .await
}

fn respond(reply: &Reply, format: Format, text: String) -> Formatted {
    let mut response = Response::new(Body::from(text));
    let headers = response.headers_mut();
    headers.reserve(8);
    let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
    set(CONTENT_TYPE, format.content_type());
    set(SOURCE, reply.known.source.as_str());
    if reply.is_stale {
        set(HeaderName::from_static(STALE_HEADER), "true");
    }
    if let Some(outcome) = reply.report {
        set(HeaderName::from_static(REPORT_HEADER), outcome.as_str());
    }
    if reply.is_stale {
        headers.insert(REVISION_HEADER, reply.known.revision.into());
    }
    Formatted(response)
}

fn respond_as(reply: &Reply, format: Format) -> Formatted {
    let text = match format {
        Format::Json => reply.known.answer.json(),
        Format::Yaml => reply.known.answer.yaml(),
    };
    respond(reply, format, text)
}

fn respond_to_minion(
    reply: &Reply,
    format: Option<MinionFormat>,
    headers: &HeaderMap,
) -> Result<Formatted> {
    if format != Some(MinionFormat::ExtNodes) {
        return Ok(match headers.contains_key(TYPED_KEYS_HEADER) {
            true => respond(reply, Format::Json, reply.known.answer.typed_json()),
            false => respond_as(reply, Format::Json),
        });
    }
    let answer: Value =
        serde_json::from_str(&reply.known.answer.json()).map_err(Error::internal)?;
    let environment = answer["environment"].as_str().unwrap_or("base");
    let classes = answer["states"]
        .get(environment)
        .cloned()
        .unwrap_or_else(|| json!([]));
    let text = yaml::to_ruby(&json!({"classes": classes, "environment": environment}));
    Ok(respond(reply, Format::Yaml, text))
}

/// Classify a Puppet node from its cached facts
#[utoipa::path(get, path = "/node/{name}", tag = "classifier", params(("name" = NodeName, Path), NodeOptions), responses(
    (status = 200, description = "The answer", content((NodeAnswer = "application/yaml"), (NodeAnswer = "application/json")), headers(
        ("Holdfast-Source" = String, description = "What named the environment"),
        ("Holdfast-Stale" = String, description = "`true` if this is the last answer served, as in a database outage"),
        ("Holdfast-Revision" = i64, description = "With a stale answer. Of several replicas' stale answers, the one with the highest is the latest")))))]
async fn get_node(
    permit: Permit<Ask>,
    Path(name): Path<String>,
    Query(options): Query<NodeOptions>,
    accepts: AcceptsJson,
) -> Result<Redacted<Formatted>> {
    let reply = ask(&permit, (Tool::Puppet, &name), None, options.dry_run).await?;
    Ok(permit.reveal(respond_as(&reply, Format::choose(options.format, &accepts))))
}

/// Store a Puppet node's facts, then classify it
#[utoipa::path(post, path = "/node/{name}", tag = "classifier", params(("name" = NodeName, Path), NodeOptions), request_body = FactReport, responses(
    (status = 200, description = "The answer, as for GET", content((NodeAnswer = "application/yaml"), (NodeAnswer = "application/json")), headers(
        ("Holdfast-Source" = String, description = "What named the environment"),
        ("Holdfast-Stale" = String, description = "`true` if this is the last answer served; the report may then not have been stored"),
        ("Holdfast-Report" = String, description = "`stored`, or why it was ignored: `older`, `duplicate`, `empty` or `forgotten`")))))]
async fn post_node(
    permit: Permit<Ask>,
    Path(name): Path<String>,
    Query(options): Query<NodeOptions>,
    accepts: AcceptsJson,
    body: ReportPayload,
) -> Result<Redacted<Formatted>> {
    let (report, _memory) = body.report::<FactReport>().await?;
    let report = Some(report.try_into()?);
    let reply = ask(&permit, (Tool::Puppet, &name), report, options.dry_run).await?;
    Ok(permit.reveal(respond_as(&reply, Format::choose(options.format, &accepts))))
}

/// The last answer that any replica served a Puppet node; this is no check-in
#[utoipa::path(get, path = "/node/{name}/last", tag = "classifier", params(("name" = NodeName, Path), NodeOptions), responses(
    (status = 200, description = "The answer", content((NodeAnswer = "application/yaml"), (NodeAnswer = "application/json")))))]
async fn last_answer(
    permit: Permit<Ask>,
    Path(name): Path<String>,
    Query(options): Query<NodeOptions>,
    accepts: AcceptsJson,
) -> Result<Redacted<Formatted>> {
    let reply = classify::last_answer(&permit, &name).await?;
    Ok(permit.reveal(respond_as(&reply, Format::choose(options.format, &accepts))))
}

/// What a compiler needs to check its set-up for a node
#[utoipa::path(get, path = "/node/{name}/checks", tag = "classifier", params(("name" = NodeName, Path)),
    responses((status = 200, description = "Warnings and environments", body = Checks)))]
async fn checks(permit: Permit<Ask>, Path(name): Path<String>) -> Result<Redacted<Checks>> {
    let checks = permit.unless_outage(show::checks(&permit, &name));
    Ok(permit.reveal(checks.await?))
}

/// Classify a Salt minion from its cached grains
#[utoipa::path(get, path = "/minion/{id}", tag = "classifier", params(("id" = NodeName, Path), MinionOptions), responses(
    (status = 200, description = "The answer, with the headers of `/node/{name}`", content((MinionAnswer = "application/json"), (Object = "application/yaml")))))]
async fn get_minion(
    permit: Permit<Ask>,
    Path(id): Path<String>,
    Query(options): Query<MinionOptions>,
    headers: HeaderMap,
) -> Result<Redacted<Formatted>> {
    let reply = ask(&permit, (Tool::Salt, &id), None, options.dry_run).await?;
    Ok(permit.reveal(respond_to_minion(&reply, options.format, &headers)?))
}

/// Store a Salt minion's grains, then classify it
#[utoipa::path(post, path = "/minion/{id}", tag = "classifier", params(("id" = NodeName, Path), MinionOptions), request_body = GrainReport, responses(
    (status = 200, description = "The answer, as for GET", content((MinionAnswer = "application/json"), (Object = "application/yaml")))))]
async fn post_minion(
    permit: Permit<Ask>,
    Path(id): Path<String>,
    Query(options): Query<MinionOptions>,
    headers: HeaderMap,
    body: ReportPayload,
) -> Result<Redacted<Formatted>> {
    let (report, _memory) = body.report::<GrainReport>().await?;
    let report = Some(report.try_into()?);
    let reply = ask(&permit, (Tool::Salt, &id), report, options.dry_run).await?;
    Ok(permit.reveal(respond_to_minion(&reply, options.format, &headers)?))
}

/// Report an event from Salt's bus
#[utoipa::path(post, path = "/salt/events", tag = "classifier", request_body = SaltEvent,
    responses((status = 200, description = "Whether the event was of use", body = SaltEventReceipt)))]
async fn salt_event(permit: Permit<Ask>, body: Payload<1>) -> Result<Redacted<SaltEventReceipt>> {
    let taking = salt::take_event(&permit, body.report().await?.0);
    let recorded = permit.unless_outage(taking).await?;
    Ok(permit.reveal(SaltEventReceipt { recorded }))
}

/// Store the facts that Foreman's `node.rb` uploads
#[utoipa::path(post, path = "/api/hosts/facts", tag = "classifier", request_body = ForemanUpload,
    responses((status = 200, description = "What became of the report", body = Receipt)))]
async fn foreman_facts(permit: Permit<Ask>, body: ReportPayload) -> Result<Redacted<Receipt>> {
    let (ForemanUpload { certname, facts }, _memory) = body.report().await?;
    let report = FactReport {
        facts: Some(facts).filter(|facts| !foreman::has_only_additions(facts)),
        ..FactReport::default()
    };
    let taking = uploads::take_upload(&permit, &certname, report.try_into()?);
    Ok(permit.reveal(Receipt {
        outcome: Some(permit.unless_outage(taking).await?),
        ..Receipt::default()
    }))
}
