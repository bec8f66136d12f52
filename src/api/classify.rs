//! The routes that Puppet and Salt call.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderName, HeaderValue};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::body::Payload;
use super::extract::{AcceptsJson, Format, Path, Query};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::formats::yaml;
use crate::service::{Ask, Error, Permit, Question, Reply, Result};
use crate::wire::reports::{
    Checks, FactReport, GrainReport, MAX_REPORT_BYTES, MinionAnswer, NodeAnswer, REPORT_HEADER,
    SOURCE_HEADER, STALE_HEADER, SaltEvent, SaltEventReceipt,
};

pub type ReportPayload = Payload<{ MAX_REPORT_BYTES >> 20 }>;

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

fn respond(reply: &Reply, format: Format, text: String) -> Response {
    let mut response = Response::new(Body::from(text));
    let headers = response.headers_mut();
    headers.reserve(8);
    headers.insert(
        CONTENT_TYPE,
        HeaderValue::from_static(format.content_type()),
    );
    headers.insert(
        const { HeaderName::from_static(SOURCE_HEADER) },
        HeaderValue::from_static(reply.known.source.as_str()),
    );
    if reply.is_stale {
        headers.insert(STALE_HEADER, HeaderValue::from_static("true"));
    }
    if let Some(outcome) = reply.report {
        headers.insert(REPORT_HEADER, HeaderValue::from_static(outcome.as_str()));
    }
    response
}

fn respond_as(reply: &Reply, format: Format) -> Response {
    let answer = &reply.known.answer;
    respond(
        reply,
        format,
        if format == Format::Json {
            answer.json()
        } else {
            answer.yaml()
        },
    )
}

fn respond_to_minion(reply: &Reply, format: Option<MinionFormat>) -> Result<Response> {
    if format != Some(MinionFormat::ExtNodes) {
        return Ok(respond_as(reply, Format::Json));
    }
    let answer: Value =
        serde_json::from_str(&reply.known.answer.json()).map_err(Error::internal)?;
    let environment = answer["environment"].as_str().unwrap_or("base");
    let classes = answer["states"]
        .get(environment)
        .cloned()
        .unwrap_or_else(|| json!([]));
    Ok(respond(
        reply,
        Format::Yaml,
        yaml::to_ruby(&json!({"environment": environment, "classes": classes})),
    ))
}

/// Classify a Puppet node from its cached facts
#[utoipa::path(get, path = "/node/{name}", tag = "classifier", params(("name" = NodeName, Path), NodeOptions), responses(
    (status = 200, description = "The answer", content((NodeAnswer = "application/yaml"), (NodeAnswer = "application/json")), headers(
        ("Holdfast-Source" = String, description = "What named the environment"),
        ("Holdfast-Stale" = String, description = "`true` if the database is down and this is the last answer served")))))]
pub async fn get_node(
    State(app): State<App>,
    permit: Permit<Ask>,
    Path(name): Path<String>,
    Query(options): Query<NodeOptions>,
    accepts: AcceptsJson,
) -> Result<Response> {
    let question = Question {
        tool: Tool::Puppet,
        id: &name,
        report: None,
        dry_run: options.dry_run == Some(true),
    };
    Ok(respond_as(
        &app.service.classify(&permit, question).await?,
        Format::choose(options.format, &accepts),
    ))
}

/// Store a Puppet node's facts, then classify it
#[utoipa::path(post, path = "/node/{name}", tag = "classifier", params(("name" = NodeName, Path), NodeOptions), request_body = FactReport, responses(
    (status = 200, description = "The answer, as for GET", content((NodeAnswer = "application/yaml"), (NodeAnswer = "application/json")), headers(
        ("Holdfast-Source" = String, description = "What named the environment"),
        ("Holdfast-Stale" = String, description = "`true` if the database is down; the report was then not stored"),
        ("Holdfast-Report" = String, description = "`stored`, or why it was ignored: `older`, `duplicate`, `empty` or `forgotten`")))))]
pub async fn post_node(
    State(app): State<App>,
    permit: Permit<Ask>,
    Path(name): Path<String>,
    Query(options): Query<NodeOptions>,
    accepts: AcceptsJson,
    body: ReportPayload,
) -> Result<Response> {
    let (report, _room) = body.report::<FactReport>().await?;
    let question = Question {
        tool: Tool::Puppet,
        id: &name,
        report: Some(report.try_into()?),
        dry_run: options.dry_run == Some(true),
    };
    Ok(respond_as(
        &app.service.classify(&permit, question).await?,
        Format::choose(options.format, &accepts),
    ))
}

/// The last answer that any replica served a Puppet node; this is no check-in
#[utoipa::path(get, path = "/node/{name}/last", tag = "classifier", params(("name" = NodeName, Path), NodeOptions), responses(
    (status = 200, description = "The answer", content((NodeAnswer = "application/yaml"), (NodeAnswer = "application/json")))))]
pub async fn last_answer(
    State(app): State<App>,
    permit: Permit<Ask>,
    Path(name): Path<String>,
    Query(options): Query<NodeOptions>,
    accepts: AcceptsJson,
) -> Result<Response> {
    Ok(respond_as(
        &app.service.last_answer(&permit, &name).await?,
        Format::choose(options.format, &accepts),
    ))
}

/// What a compiler needs to check its set-up for a node
#[utoipa::path(get, path = "/node/{name}/checks", tag = "classifier", params(("name" = NodeName, Path)),
    responses((status = 200, description = "Warnings and environments", body = Checks)))]
pub async fn checks(
    State(app): State<App>,
    permit: Permit<Ask>,
    Path(name): Path<String>,
) -> Result<Json<Checks>> {
    app.service.checks(&permit, &name).await.map(Json)
}

/// Classify a Salt minion from its cached grains
#[utoipa::path(get, path = "/minion/{id}", tag = "classifier", params(("id" = NodeName, Path), MinionOptions), responses(
    (status = 200, description = "The answer, with the headers of `/node/{name}`", content((MinionAnswer = "application/json"), (Object = "application/yaml")))))]
pub async fn get_minion(
    State(app): State<App>,
    permit: Permit<Ask>,
    Path(id): Path<String>,
    Query(options): Query<MinionOptions>,
) -> Result<Response> {
    let question = Question {
        tool: Tool::Salt,
        id: &id,
        report: None,
        dry_run: options.dry_run == Some(true),
    };
    respond_to_minion(
        &app.service.classify(&permit, question).await?,
        options.format,
    )
}

/// Store a Salt minion's grains, then classify it
#[utoipa::path(post, path = "/minion/{id}", tag = "classifier", params(("id" = NodeName, Path), MinionOptions), request_body = GrainReport, responses(
    (status = 200, description = "The answer, as for GET", content((MinionAnswer = "application/json"), (Object = "application/yaml")))))]
pub async fn post_minion(
    State(app): State<App>,
    permit: Permit<Ask>,
    Path(id): Path<String>,
    Query(options): Query<MinionOptions>,
    body: ReportPayload,
) -> Result<Response> {
    let (report, _room) = body.report::<GrainReport>().await?;
    let question = Question {
        tool: Tool::Salt,
        id: &id,
        report: Some(report.try_into()?),
        dry_run: options.dry_run == Some(true),
    };
    respond_to_minion(
        &app.service.classify(&permit, question).await?,
        options.format,
    )
}

/// Report an event from Salt's bus
#[utoipa::path(post, path = "/salt/events", tag = "classifier", request_body = SaltEvent,
    responses((status = 200, description = "Whether the event was of use", body = SaltEventReceipt)))]
pub async fn salt_event(
    State(app): State<App>,
    permit: Permit<Ask>,
    body: Payload<1>,
) -> Result<Json<SaltEventReceipt>> {
    Ok(Json(SaltEventReceipt {
        recorded: app
            .service
            .take_salt_event(&permit, body.report().await?.0)
            .await?,
    }))
}
