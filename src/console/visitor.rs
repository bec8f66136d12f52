//! The session cookie, and whom it stands for. The API never reads it.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::COOKIE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};

use super::fields::link;
use super::frame;
use super::state::{Console, HOME, SIGN_IN};
use crate::http::CallerName;
use crate::service::access::sessions;
use crate::service::{Caller, Error, ErrorKind, Permission, Permit, Result};

const COOKIE_NAME: &str = "holdfast_session";

impl<P: Permission> FromRequestParts<Console> for Permit<P> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Console) -> Result<Self> {
        let missing = || Error::internal("a page lacks the session layer");
        let caller = parts.extensions.get::<Caller>().ok_or_else(missing)?;
        caller.clone().permit()
    }
}

pub fn session_secret(headers: &HeaderMap) -> Option<String> {
    cookie_named(headers, COOKIE_NAME)
}

pub fn cookie_named(headers: &HeaderMap, name: &str) -> Option<String> {
    // Other programs on the same host can set cookies that are not text.
    let lines = headers.get_all(COOKIE).into_iter();
    lines
        .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())).flatten())
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}

/// Without a secret, the cookie that removes it. `Lax` lets a link in an alert open a page, and pages change nothing.
pub fn cookie(secret: Option<&str>, is_secure: bool) -> String {
    let cookie = Cookie::build((COOKIE_NAME, secret.unwrap_or_default()))
        .path(HOME)
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(is_secure);
    if secret.is_some() {
        cookie
    } else {
        cookie.removal()
    }
    .to_string()
}

pub async fn caller_of(console: &Console, headers: &HeaderMap) -> Result<Option<Caller>> {
    let Some(secret) = session_secret(headers) else {
        return Ok(None);
    };
    let resuming = sessions::resume_session(&console.service, &secret);
    match console.service.unless_outage(resuming).await? {
        Err(error) if error.kind == ErrorKind::Unauthenticated => Ok(None),
        found => found.map(Some),
    }
}

/// Redirects a visitor without a session to the sign-in page, and back afterwards.
pub async fn recognise(
    State(console): State<Console>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let Some(caller) = caller_of(&console, request.headers()).await? else {
        let wanted = request.uri().path_and_query().map(|target| target.as_str());
        let wanted = wanted.filter(|target| request.method() == Method::GET && *target != HOME);
        let ended = session_secret(request.headers()).map_or("", |_| "1");
        let target = link(
            SIGN_IN,
            &[("next", wanted.unwrap_or_default()), ("ended", ended)],
        );
        return Ok(Redirect::to(&target).into_response());
    };
    CallerName::tell(request.extensions(), caller.name());
    request.extensions_mut().insert(caller.clone());
    let response = console.service.unless_outage(next.run(request)).await;
    Ok(frame::explain_refusal(
        response.into_response(),
        Some(&caller),
    ))
}
