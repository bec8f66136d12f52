//! The session cookie, and whom it stands for. The API never reads it.

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};

use super::fields::{Form, Posted, cookie_named, link};
use super::state::{BodySize, Console, HOME, SIGN_IN};
use super::{frame, unsent};
use crate::http::CallerName;
use crate::http::body::from_stranger;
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

fn to_sign_in(request: &Parts) -> Response {
    let wanted = request.uri.path_and_query().map(|target| target.as_str());
    let ended = session_secret(&request.headers).map_or("", |_| "1");
    let fields = [
        ("next", wanted.filter(|it| *it != HOME).unwrap_or_default()),
        ("ended", ended),
    ];
    Redirect::to(&link(SIGN_IN, &fields)).into_response()
}

/// Sends a visitor without a session to the sign-in page, and back afterwards. A form that cannot be taken is handed back.
pub async fn recognise(
    State(console): State<Console>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let found = caller_of(&console, request.headers()).await;
    let (mut parts, body) = request.into_parts();
    let (address, is_form) = (parts.uri.to_string(), parts.method == Method::POST);
    let caller = match found {
        Ok(Some(caller)) => caller,
        found if is_form => {
            let ended = Error::new(ErrorKind::Unauthenticated, "your session has ended");
            let reading = async {
                Posted::read(
                    from_stranger(Request::from_parts(parts, body))?,
                    &console,
                    BodySize::Small,
                )
                .await
            };
            let posted = reading.await.ok();
            return unsent::hand_back(
                None,
                &address,
                posted.as_ref().map(|it| &it.0),
                found.err().unwrap_or(ended),
            );
        }
        found => return found.map(|_| to_sign_in(&parts)),
    };
    CallerName::tell(&parts.extensions, caller.name());
    parts.extensions.insert(caller.clone());
    if is_form {
        let posted = Posted::read(
            Request::from_parts(parts.clone(), body),
            &console,
            BodySize::Large,
        );
        parts.extensions.insert(Form(posted.await?.into()));
    }
    let form = parts.extensions.get::<Form>().cloned();
    let response = next.run(Request::from_parts(parts, Body::empty()));
    let response = console
        .service
        .unless_outage(response)
        .await
        .into_response();
    match (form, frame::unshown_error(&response)) {
        (Some(form), Some(error)) => {
            unsent::hand_back(Some(&caller), &address, Some(&form), error.clone())
        }
        _ => Ok(frame::explain_refusal(response, Some(&caller))),
    }
}
