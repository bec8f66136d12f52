//! Exchanges a token for a session.

use askama::Template;
use axum::extract::{Request, State};
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::{Extensions, HeaderMap, HeaderName};
use axum::response::{IntoResponse, Redirect, Response};

use super::fields::{Fields, Posted, link};
use super::frame::Frame;
use super::parts::Notice;
use super::state::{BEGIN_SSO, BodySize, Console, HOME, SIGN_IN};
use super::visitor;
use crate::http::body::from_stranger;
use crate::service::access::authenticate::authenticate;
use crate::service::access::{sessions, sso};
use crate::service::{Caller, Error, ErrorKind, Presented, Read, Result};

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/console/askama.toml")]
struct SignIn<'a> {
    next: &'a str,
    has_ended: bool,
    /// The visitor signed out while the database was down.
    is_untold: bool,
    notice: Option<Notice>,
    /// Where single sign-on begins.
    sso: Option<String>,
}

pub(super) fn page(console: &Console, fields: &Fields, error: Option<Error>) -> Result<Response> {
    // The provider sends the browser back to this host, so the flow's cookie must be set there.
    let sso = sso::console_url(&console.service).map(|url| url.origin().ascii_serialization());
    let form = SignIn {
        sso: sso.map(|origin| origin + &link(BEGIN_SSO, &[("next", destination(fields))])),
        next: destination(fields),
        has_ended: fields.has("ended"),
        is_untold: fields.has("untold"),
        notice: error.as_ref().map(Notice::of),
    };
    Frame::bare("Sign in").refusing(&form, error)
}

/// Where to go after signing in. Any address outside the console is ignored.
pub(super) fn destination(fields: &Fields) -> &str {
    let next = fields.text("next");
    let is_ours = next
        .strip_prefix(HOME)
        .is_some_and(|rest| rest.starts_with(['/', '?']));
    let climbs = next
        .split('?')
        .next()
        .is_some_and(|path| path.contains(['%', '\\']) || path.contains("/.."));
    if is_ours && !climbs && next.bytes().all(|byte| byte.is_ascii_graphic()) {
        next
    } else {
        HOME
    }
}

/// Behind a proxy that ends TLS, only the browser's `Origin` shows that TLS is in use.
fn is_secure(console: &Console, headers: &HeaderMap, extensions: &Extensions) -> bool {
    let origin = headers.get(ORIGIN);
    console.guards.is_over_tls(extensions)
        || origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https://"))
}

async fn open_session(caller: Caller) -> Result<String> {
    let role = caller.role().as_str();
    if !caller.may::<Read>() {
        return Err(
            Error::forbidden(format!("a token with the role `{role}` cannot sign in"))
                .remedy("use one with the role `viewer`, `operator`, `deployer` or `admin`"),
        );
    }
    let permit = caller.permit()?;
    permit.unless_outage(sessions::sign_in(&permit)).await
}

async fn admit(
    console: &Console,
    caller: Result<Caller>,
    fields: &Fields,
    sent: (&HeaderMap, &Extensions),
) -> Result<Response> {
    let secret = match caller {
        Ok(caller) => open_session(caller).await,
        Err(error) if error.kind == ErrorKind::Unauthenticated => {
            let error = error.remedy("enter a valid token below");
            Err(console.guards.count_failure(sent.1, error))
        }
        Err(error) => Err(error),
    };
    match secret {
        Ok(secret) => {
            let cookie = visitor::cookie(Some(&secret), is_secure(console, sent.0, sent.1));
            Ok(([(SET_COOKIE, cookie)], Redirect::to(destination(fields))).into_response())
        }
        Err(error) => page(console, fields, Some(error)),
    }
}

pub async fn show(
    State(console): State<Console>,
    fields: Fields,
    headers: HeaderMap,
    extensions: Extensions,
) -> Result<Response> {
    if visitor::caller_of(&console, &headers).await?.is_some() {
        return Ok(Redirect::to(destination(&fields)).into_response());
    }
    let Some(ticket) = fields.given("ticket") else {
        return page(&console, &fields, None);
    };
    let redeeming = sessions::redeem_ticket(&console.service, &ticket);
    let caller = console.service.unless_outage(redeeming).await?;
    admit(&console, caller, &fields, (&headers, &extensions)).await
}

pub async fn submit(State(console): State<Console>, request: Request) -> Result<Response> {
    let request = from_stranger(request)?;
    let (headers, extensions) = (request.headers().clone(), request.extensions().clone());
    let fields = Posted::read(request, &console, BodySize::Small).await?.0;
    let token = fields.text("token").trim_start_matches('\u{feff}');
    let caller = authenticate(&console.service, Presented::Token(token)).await;
    admit(&console, caller, &fields, (&headers, &extensions)).await
}

pub async fn sign_out(
    State(console): State<Console>,
    headers: HeaderMap,
    extensions: Extensions,
) -> Result<Response> {
    let mut target = SIGN_IN.to_owned();
    if let Some(secret) = visitor::session_secret(&headers) {
        let ending = sessions::sign_out(&console.service, &secret);
        if console
            .service
            .unless_outage(ending)
            .await
            .flatten()
            .is_err()
        {
            target = link(SIGN_IN, &[("untold", "1")]);
        }
    }
    let cookie = visitor::cookie(None, is_secure(&console, &headers, &extensions));
    // The browser has kept plans and reviews for its Back button.
    let headers = [
        (SET_COOKIE, cookie.as_str()),
        (HeaderName::from_static("clear-site-data"), "\"cache\""),
    ];
    Ok((headers, Redirect::to(&target)).into_response())
}
