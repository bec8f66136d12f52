//! The session cookie, and whom it stands for. The API never reads it.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::COOKIE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::fields::link;
use super::{Console, HOME, frame, sign_in};
use crate::service::{Caller, Error, ErrorKind, Permit, Read, Result};

const COOKIE_NAME: &str = "holdfast_session";

/// Someone who is signed in. Every role that can sign in may read.
pub struct Visitor(pub Permit<Read>);

impl<S: Send + Sync> FromRequestParts<S> for Visitor {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let caller = parts.extensions.remove::<Caller>();
        Ok(Self(
            caller
                .ok_or_else(|| Error::internal("a page lacks the session layer"))?
                .permit()?,
        ))
    }
}

pub fn session_secret(headers: &HeaderMap) -> Option<&str> {
    // Other programs on the same host can set cookies that are not text.
    let cookies = headers
        .get_all(COOKIE)
        .iter()
        .flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
    cookies
        .filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='))
        .find_map(|(name, value)| (name == COOKIE_NAME).then_some(value))
}

/// Without a secret, the cookie that removes it. `Lax` lets a link in an alert open a page, and pages change nothing.
pub fn cookie(secret: Option<&str>, is_secure: bool) -> String {
    let secure = if is_secure { "; Secure" } else { "" };
    let end = if secret.is_none() { "; Max-Age=0" } else { "" };
    let secret = secret.unwrap_or_default();
    format!("{COOKIE_NAME}={secret}; Path={HOME}; HttpOnly; SameSite=Lax{secure}{end}")
}

pub async fn caller_of(console: &Console, headers: &HeaderMap) -> Result<Option<Caller>> {
    let Some(secret) = session_secret(headers) else {
        return Ok(None);
    };
    let resuming = console.service.resume_session(secret);
    match console.service.unless_outage(resuming).await? {
        Err(error) if error.kind == ErrorKind::Unauthenticated => Ok(None),
        found => found.map(Some),
    }
}

/// Sends a stranger to sign in, and back afterwards.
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
            sign_in::PATH,
            &[("next", wanted.unwrap_or_default()), ("ended", ended)],
        );
        return Ok(Redirect::to(&target).into_response());
    };
    request.extensions_mut().insert(caller.clone());
    let response = console.service.unless_outage(next.run(request)).await;
    Ok(frame::explain_refusal(
        response.into_response(),
        Some(&caller),
    ))
}
