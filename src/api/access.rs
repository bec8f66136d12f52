//! Tokens and certificate grants.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::App;
use super::body::Payload;
use super::extract::{Path, Query};
use crate::service::CredentialKind::{Certificate, Token};
use crate::service::{Administer, CredentialKind, Identify, Permit, Result};
use crate::wire::access::{Credential, Grant, Identity};
use crate::wire::{Page, Paging, Reason};

async fn grant(
    app: &App,
    permit: &Permit<Administer>,
    kind: CredentialKind,
    why: Reason,
    body: Payload<1>,
) -> Result<(StatusCode, Json<Credential>)> {
    let (mut grant, _room) = body.document::<Grant>().await?;
    grant.reason = grant.reason.or(why.reason);
    let credential = app.service.grant(permit, kind, grant).await?;
    Ok((StatusCode::CREATED, Json(credential)))
}

/// The caller's name and role
#[utoipa::path(get, path = "/whoami", tag = "access", responses((status = 200, description = "The caller", body = Identity)))]
pub async fn whoami(permit: Permit<Identify>) -> Json<Identity> {
    Json(permit.identity())
}

/// List tokens, without their secrets
#[utoipa::path(get, path = "/api/v1/tokens", tag = "access", params(Paging), responses((status = 200, description = "The tokens", body = Page<Credential>)))]
pub async fn list_tokens(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Credential>>> {
    app.service
        .credentials(&permit, Token, &paging)
        .await
        .map(Json)
}

/// Make a token; its secret is returned only this once
#[utoipa::path(post, path = "/api/v1/tokens", tag = "access", params(Reason), request_body = Grant, responses((status = 201, description = "The token", body = Credential)))]
pub async fn create_token(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<(StatusCode, Json<Credential>)> {
    grant(&app, &permit, Token, why, body).await
}

/// Revoke a token, on every replica from the next request
#[utoipa::path(delete, path = "/api/v1/tokens/{name}", tag = "access", params(("name" = String, Path), Reason), responses((status = 204, description = "Revoked")))]
pub async fn revoke_token(
    State(app): State<App>,
    permit: Permit<Administer>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<StatusCode> {
    app.service
        .revoke(&permit, Token, &name, why.reason)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// List the certificate names that have a role
#[utoipa::path(get, path = "/api/v1/certificates", tag = "access", params(Paging), responses((status = 200, description = "The grants", body = Page<Credential>)))]
pub async fn list_certificates(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Credential>>> {
    app.service
        .credentials(&permit, Certificate, &paging)
        .await
        .map(Json)
}

/// Grant a role to a certificate's name
#[utoipa::path(post, path = "/api/v1/certificates", tag = "access", params(Reason), request_body = Grant, responses((status = 201, description = "The grant", body = Credential)))]
pub async fn grant_certificate(
    State(app): State<App>,
    permit: Permit<Administer>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<(StatusCode, Json<Credential>)> {
    grant(&app, &permit, Certificate, why, body).await
}

/// Take a certificate's role away
#[utoipa::path(delete, path = "/api/v1/certificates/{name}", tag = "access", params(("name" = crate::engine::names::NodeName, Path), Reason), responses((status = 204, description = "Revoked")))]
pub async fn revoke_certificate(
    State(app): State<App>,
    permit: Permit<Administer>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<StatusCode> {
    app.service
        .revoke(&permit, Certificate, &name, why.reason)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
