//! Single sign-on.

use axum::Extension;
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, StatusCode};

use crate::http::auth::presented;
use crate::http::body::{Payload, from_stranger};
use crate::http::extract::{Path, Query};
use crate::http::routes::{Route, routes};
use crate::http::{App, Peer};
use crate::service::access::{grants, sso};
use crate::service::{Administer, Error, Permit, Presented, Redacted, Result};
use crate::wire::access::Grant;
use crate::wire::sso::{DeviceLogin, DevicePoll, Grantee, LoginState, Revocation, SsoGrant};
use crate::wire::{Page, Paging, Reason};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: begin_login, poll_login, end_login, list_grants, add_grant, revoke_grants, end_logins;
    }
}

/// Begin to sign in through the identity provider's device flow
#[utoipa::path(post, path = "/api/v1/login/device", tag = "access", security(()),
    responses((status = 200, description = "What to do in a browser", body = DeviceLogin)))]
async fn begin_login(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
) -> Result<Redacted<DeviceLogin>> {
    (app.failed_logins
        .guard(Some(&peer), sso::begin_on_device(&app)))
    .await
}

/// Ask whether the person has approved the login, and if so get their token
#[utoipa::path(post, path = "/api/v1/login/token", tag = "access", security(()), request_body = DevicePoll,
    responses((status = 200, description = "How far the login has come", body = LoginState)))]
async fn poll_login(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    request: Request,
) -> Result<Redacted<LoginState>> {
    let body = Payload::<1>::from_request(from_stranger(request)?, &app).await?;
    let (poll, _) = body.document::<DevicePoll>().await?;
    (app.failed_logins
        .guard(Some(&peer), sso::poll(&app, &poll.device_code)))
    .await
}

/// End the login whose token this request carries, even if its person has lost every grant
#[utoipa::path(delete, path = "/api/v1/login", tag = "access", security((), ("token" = [])), responses((status = 204, description = "Ended")))]
async fn end_login(State(app): State<App>, headers: HeaderMap) -> Result<StatusCode> {
    match presented(&headers, None) {
        Presented::Token(token) if sso::is_login(token) => sso::sign_out(&app, token).await?,
        _ => {
            return Err(Error::not_found(
                "the request has no token from `holdfast login`",
            ));
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

/// List the roles of the identity provider's groups and people
#[utoipa::path(get, path = "/api/v1/grants", tag = "access", params(Paging), responses((status = 200, description = "The grants", body = Page<SsoGrant>)))]
async fn list_grants(
    permit: Permit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Redacted<Page<SsoGrant>>> {
    grants::list(&permit, &paging).await
}

/// Grant a role to a group or a person
#[utoipa::path(post, path = "/api/v1/grants/{kind}", tag = "access", params(("kind" = inline(Grantee), Path)), request_body = Grant,
    responses((status = 201, description = "The grant", body = SsoGrant)))]
async fn add_grant(
    permit: Permit<Administer>,
    Path(kind): Path<Grantee>,
    body: Payload<1>,
) -> Result<(StatusCode, Redacted<SsoGrant>)> {
    let grant = grants::grant(&permit, kind, body.document().await?.0).await?;
    Ok((StatusCode::CREATED, grant))
}

/// Take roles from a group or a person, on every replica from the next request
#[utoipa::path(delete, path = "/api/v1/grants/{kind}/{name}", tag = "access", params(("kind" = inline(Grantee), Path), ("name" = String, Path), Revocation),
    responses((status = 204, description = "Revoked")))]
async fn revoke_grants(
    permit: Permit<Administer>,
    Path((kind, name)): Path<(Grantee, String)>,
    Query(wanted): Query<Revocation>,
) -> Result<StatusCode> {
    grants::revoke(&permit, (kind, &name), wanted).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Sign a person out of the console and the command line
#[utoipa::path(delete, path = "/api/v1/logins/{name}", tag = "access", params(("name" = String, Path), Reason), responses((status = 204, description = "Signed out")))]
async fn end_logins(
    permit: Permit<Administer>,
    Path(name): Path<String>,
    why: Reason,
) -> Result<StatusCode> {
    grants::sign_out_everywhere(&permit, &name, why.reason).await?;
    Ok(StatusCode::NO_CONTENT)
}
