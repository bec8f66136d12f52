//! Webhooks.

use axum::http::StatusCode;

use crate::engine::names::WebhookName;
use crate::http::body::Payload;
use crate::http::extract::{Path, Query};
use crate::http::routes::{Route, routes};
use crate::service::webhooks::manage;
use crate::service::{Administer, Permit, Redacted, Result};
use crate::wire::webhooks::{NewWebhook, Webhook, WebhookTest};
use crate::wire::{Page, Paging, Reason};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: list_webhooks, add_webhook, test_webhook, remove_webhook;
    }
}

/// List webhooks, and how their delivery is going
#[utoipa::path(get, path = "/api/v1/webhooks", tag = "webhooks", params(Paging), responses((status = 200, description = "The webhooks", body = Page<Webhook>)))]
async fn list_webhooks(
    permit: Permit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Redacted<Page<Webhook>>> {
    manage::list(&permit, &paging).await
}

/// Add a webhook; its secret is returned only this once
#[utoipa::path(post, path = "/api/v1/webhooks", tag = "webhooks", request_body = NewWebhook, responses((status = 201, description = "The webhook", body = Webhook)))]
async fn add_webhook(
    permit: Permit<Administer>,
    body: Payload<1>,
) -> Result<(StatusCode, Redacted<Webhook>)> {
    let added = manage::add(&permit, body.document().await?.0).await?;
    Ok((StatusCode::CREATED, added))
}

/// Send a test message now
#[utoipa::path(post, path = "/api/v1/webhooks/{name}/test", tag = "webhooks", params(("name" = WebhookName, Path)),
    responses((status = 200, description = "How it went", body = WebhookTest)))]
async fn test_webhook(
    permit: Permit<Administer>,
    Path(name): Path<String>,
) -> Result<Redacted<WebhookTest>> {
    manage::test(&permit, &name).await
}

/// Remove a webhook, and drop what it has not delivered
#[utoipa::path(delete, path = "/api/v1/webhooks/{name}", tag = "webhooks", params(("name" = WebhookName, Path), Reason), responses((status = 204, description = "Removed")))]
async fn remove_webhook(
    permit: Permit<Administer>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<StatusCode> {
    manage::remove(&permit, &name, why.reason).await?;
    Ok(StatusCode::NO_CONTENT)
}
