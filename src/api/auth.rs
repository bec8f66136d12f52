//! Turns a request's credentials into a permit. A handler that takes one cannot run without it.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use parking_lot::Mutex;

use super::{App, Peer};
use crate::service::{Error, ErrorKind, Permission, Permit, Presented, Result};

const FAILURES_A_WINDOW: u32 = 60;
const WINDOW: Duration = Duration::from_secs(60);
/// Further addresses share one count, so that the table cannot grow without bound.
const MAX_ADDRESSES: usize = 10_000;

/// Counts wrong tokens by address. Only failures consult it, so it never locks out a valid caller on the same address.
pub struct FailedLogins(Mutex<(Instant, HashMap<Option<IpAddr>, u32>)>);

impl Default for FailedLogins {
    fn default() -> Self {
        Self(Mutex::new((Instant::now(), HashMap::new())))
    }
}

impl FailedLogins {
    /// Counts a failure, and returns the error to send for it.
    pub fn count(&self, peer: Option<&Peer>, error: Error) -> Error {
        let (began, counts) = &mut *self.0.lock();
        if began.elapsed() > WINDOW {
            (*began, *counts) = (Instant::now(), HashMap::new());
        }
        let address = peer
            .map(|peer| peer.address.ip())
            .filter(|address| counts.len() < MAX_ADDRESSES || counts.contains_key(&Some(*address)));
        let failures = counts.entry(address).or_default();
        *failures = failures.saturating_add(1);
        if *failures <= FAILURES_A_WINDOW {
            return error;
        }
        Error::new(
            ErrorKind::TooManyFailures,
            format!(
                "{error}, and this address is past the limit of {FAILURES_A_WINDOW} failed logins a minute"
            ),
        )
    }
}

/// A token, if there is one, decides, even on a connection with a certificate.
fn presented<'a>(parts: &'a Parts, peer: Option<&'a Peer>) -> Presented<'a> {
    match (
        parts.headers.get(AUTHORIZATION),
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
        let presented = presented(parts, peer);
        match app.service.authenticate(presented).await {
            Ok(caller) => caller.permit(),
            Err(error) if matches!(presented, Presented::Token(_)) => {
                Err(app.failed_logins.count(peer, error))
            }
            Err(error) => Err(error),
        }
    }
}
