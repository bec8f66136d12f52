//! Turns a request's credentials into a permit. A handler that takes one cannot run without it.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;

use super::{App, CallerName, Peer};
use crate::service::access::authenticate::authenticate;
use crate::service::{Error, ErrorKind, Permission, Permit, Presented, Result};

/// A token, if there is one, decides, even on a connection with a certificate.
pub fn presented<'a>(headers: &'a HeaderMap, peer: Option<&'a Peer>) -> Presented<'a> {
    match (
        headers.get(AUTHORIZATION),
        peer.and_then(|peer| peer.certname.as_deref()),
    ) {
        (Some(header), _) => {
            let bearer = header
                .to_str()
                .ok()
                .and_then(|text| text.split_once(' '))
                .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            Presented::Token(bearer.map_or("", |(_, token)| token.trim()))
        }
        (None, Some(name)) => Presented::Certificate(name),
        (None, None) => Presented::Nothing,
    }
}

impl<P: Permission> FromRequestParts<App> for Permit<P> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let peer = parts.extensions.get::<Peer>();
        let presented = presented(&parts.headers, peer);
        match authenticate(app, presented).await {
            Ok(caller) => {
                CallerName::tell(&parts.extensions, caller.name());
                caller.permit()
            }
            Err(error)
                if error.kind == ErrorKind::Unauthenticated
                    && matches!(presented, Presented::Token(_)) =>
            {
                Err(app.failed_logins.count(peer, error))
            }
            Err(error) => Err(error),
        }
    }
}
