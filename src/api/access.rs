//! Tokens and certificate grants.

use axum::http::StatusCode;

use crate::http::body::Payload;
use crate::http::extract::{Path, Query};
use crate::http::routes::{Route, routes};
use crate::service::CredentialKind::{Certificate, Token};
use crate::service::access::credentials;
use crate::service::{Administer, CredentialKind, Identify, Permit, Redacted, Result};
use crate::wire::access::{Credential, Grant, Rotated, Rotation, Whoami};
use crate::wire::{Page, Paging, Reason};

pub fn routes() -> Vec<Route> {
    routes! {
        Static: whoami;
        Administration: list_tokens, create_token, rotate_token, revoke_token, list_certificates, grant_certificate, revoke_certificate;
    }
}

async fn grant(
    permit: &Permit<Administer>,
    kind: CredentialKind,
    why: Reason,
    body: Payload<1>,
) -> Result<(StatusCode, Redacted<Credential>)> {
    let (mut grant, _memory) = body.document::<Grant>().await?;
    grant.reason = grant.reason.or(why.reason);
    let credential = credentials::grant(permit, kind, grant).await?;
    Ok((StatusCode::CREATED, credential))
}

/// The caller's name and role
#[utoipa::path(get, path = "/whoami", tag = "access", responses((status = 200, description = "The caller", body = Whoami)))]
async fn whoami(permit: Permit<Identify>) -> Redacted<Whoami> {
    permit.whoami().into()
}

/// List tokens, without their secrets
#[utoipa::path(get, path = "/api/v1/tokens", tag = "access", params(Paging), responses((status = 200, description = "The tokens", body = Page<Credential>)))]
async fn list_tokens(
    permit: Permit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Redacted<Page<Credential>>> {
    credentials::list(&permit, Token, &paging).await
}

/// Make a token; its secret is returned only this once
#[utoipa::path(post, path = "/api/v1/tokens", tag = "access", params(Reason), request_body = Grant, responses((status = 201, description = "The token", body = Credential)))]
async fn create_token(
    permit: Permit<Administer>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<(StatusCode, Redacted<Credential>)> {
    grant(&permit, Token, why, body).await
}

/// Give a token a new secret, which is returned only this once; the old one works for the overlap
#[utoipa::path(post, path = "/api/v1/tokens/{name}/rotate", tag = "access", params(("name" = String, Path)), request_body = Rotation, responses((status = 200, description = "The token", body = Rotated)))]
async fn rotate_token(
    permit: Permit<Administer>,
    Path(name): Path<String>,
    body: Payload<1>,
) -> Result<Redacted<Rotated>> {
    credentials::rotate(&permit, &name, body.document().await?.0).await
}

/// Revoke a token, on every replica from the next request
#[utoipa::path(delete, path = "/api/v1/tokens/{name}", tag = "access", params(("name" = String, Path), Reason), responses((status = 204, description = "Revoked")))]
async fn revoke_token(
    permit: Permit<Administer>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<StatusCode> {
    credentials::revoke(&permit, Token, &name, why.reason)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// List the certificate names that have a role
#[utoipa::path(get, path = "/api/v1/certificates", tag = "access", params(Paging), responses((status = 200, description = "The grants", body = Page<Credential>)))]
async fn list_certificates(
    permit: Permit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Redacted<Page<Credential>>> {
    credentials::list(&permit, Certificate, &paging).await
}

/// Grant a role to a certificate's name
#[utoipa::path(post, path = "/api/v1/certificates", tag = "access", params(Reason), request_body = Grant, responses((status = 201, description = "The grant", body = Credential)))]
async fn grant_certificate(
    permit: Permit<Administer>,
    Query(why): Query<Reason>,
    body: Payload<1>,
) -> Result<(StatusCode, Redacted<Credential>)> {
    grant(&permit, Certificate, why, body).await
}

/// Take a certificate's role away
#[utoipa::path(delete, path = "/api/v1/certificates/{name}", tag = "access", params(("name" = crate::engine::names::NodeName, Path), Reason), responses((status = 204, description = "Revoked")))]
async fn revoke_certificate(
    permit: Permit<Administer>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<StatusCode> {
    credentials::revoke(&permit, Certificate, &name, why.reason)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
