//! Signs a browser in through the identity provider, by the code flow with PKCE.

use axum::extract::State;
use axum::http::header::SET_COOKIE;
use axum::http::{Extensions, HeaderMap};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use cookie::time::Duration;
use cookie::{Cookie, CookieBuilder, SameSite};

use super::fields::{Fields, cookie_named};
use super::state::{Console, SIGN_IN};
use super::{sign_in, visitor};
use crate::engine::names::quoted;
use crate::service::access::sso::{self, Challenge};
use crate::service::{Error, ErrorKind, Result};

const COOKIE_NAME: &str = "holdfast_sign_in";
/// Browsers drop a cookie of more than 4 kB.
const LONGEST_DESTINATION: usize = 1500;

fn is_secure(console: &Console) -> bool {
    sso::console_url(&console.service).is_some_and(|url| url.scheme() == "https")
}

/// The browser keeps the flow's state, so any replica can finish it, and no stranger makes holdfast store anything.
fn flow_cookie(console: &Console, value: String) -> CookieBuilder<'static> {
    Cookie::build((COOKIE_NAME, value))
        .path(SIGN_IN)
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(is_secure(console))
        .max_age(Duration::minutes(15))
}

pub async fn begin(State(console): State<Console>, fields: Fields) -> Result<Response> {
    let (url, challenge) = match sso::begin_in_browser(&console.service).await {
        Ok(begun) => begun,
        Err(error) => return sign_in::page(&console, &fields, Some(error)),
    };
    let next = Some(sign_in::destination(&fields)).filter(|it| it.len() <= LONGEST_DESTINATION);
    let state = serde_json::to_vec(&(challenge, next)).map_err(Error::internal)?;
    let cookie = flow_cookie(&console, hex::encode(state)).to_string();
    Ok(([(SET_COOKIE, cookie)], Redirect::to(url.as_str())).into_response())
}

/// Returns the session's secret, and where the visitor wanted to go.
async fn finish(
    console: &Console,
    reply: &Fields,
    headers: &HeaderMap,
) -> Result<(String, Fields)> {
    let refuse = |detail| Error::new(ErrorKind::Unauthenticated, detail).remedy("sign in again");
    let state = cookie_named(headers, COOKIE_NAME).and_then(|it| hex::decode(it).ok());
    let state =
        state.and_then(|it| serde_json::from_slice::<(Challenge, Option<String>)>(&it).ok());
    let Some((asked, next)) = state.filter(|it| it.0.state == reply.text("state")) else {
        return Err(refuse(
            "this browser did not begin that sign-in, or it took too long".to_owned(),
        ));
    };
    if let Some(error) = reply.given("error") {
        let why = reply.given("error_description").unwrap_or(error);
        return Err(refuse(format!(
            "the identity provider refused: {}",
            quoted(&why)
        )));
    }
    let ending = sso::end_in_browser(&console.service, reply.text("code"), asked);
    let secret = console.service.unless_outage(ending).await??;
    Ok((
        secret,
        Fields::default().with("next", next.unwrap_or_default()),
    ))
}

pub async fn callback(
    State(console): State<Console>,
    reply: Fields,
    headers: HeaderMap,
    extensions: Extensions,
) -> Result<Response> {
    let error = match finish(&console, &reply, &headers).await {
        Ok((secret, wanted)) => {
            let session = visitor::cookie(Some(&secret), is_secure(&console));
            let flow = flow_cookie(&console, String::new()).removal().to_string();
            let cookies = AppendHeaders([(SET_COOKIE, session), (SET_COOKIE, flow)]);
            return Ok((cookies, Redirect::to(sign_in::destination(&wanted))).into_response());
        }
        Err(error) if error.kind == ErrorKind::Unauthenticated => {
            console.guards.count_failure(&extensions, error)
        }
        Err(error) => error,
    };
    sign_in::page(&console, &reply, Some(error))
}
