//! Says once, on the next page, what a form has done. It travels in a cookie, so that no address can claim it.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use chrono::{DateTime, TimeDelta, Utc};
use cookie::time::Duration;
use cookie::{Cookie, CookieBuilder, SameSite};

use super::fields::cookie_named;
use super::state::HOME;
use crate::service::Caller;

const COOKIE_NAME: &str = "holdfast_done";
/// The longest time between the two requests of a double click.
pub const DOUBLE_CLICK: TimeDelta = TimeDelta::seconds(5);

pub struct Flash(pub Option<String>);

fn cookie(value: String) -> CookieBuilder<'static> {
    let cookie = Cookie::build((COOKIE_NAME, value))
        .path(HOME)
        .http_only(true);
    cookie
        .same_site(SameSite::Strict)
        .max_age(Duration::seconds(30))
}

/// Goes on to a page that shows the message.
pub fn done(address: &str, message: impl AsRef<[u8]>) -> Response {
    let cookie = cookie(hex::encode(message)).to_string();
    ([(SET_COOKIE, cookie)], Redirect::to(address)).into_response()
}

/// Whether the change that got in a form's way is that same form's, sent a moment before.
pub fn is_double_click(caller: &Caller, actor: &str, at: DateTime<Utc>) -> bool {
    **caller.name() == *actor && caller.now() - at < DOUBLE_CLICK
}

pub fn removal() -> String {
    cookie(String::new()).removal().to_string()
}

impl<S: Send + Sync> FromRequestParts<S> for Flash {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let bytes = cookie_named(&parts.headers, COOKIE_NAME).and_then(|it| hex::decode(it).ok());
        Ok(Self(bytes.and_then(|it| String::from_utf8(it).ok())))
    }
}
