//! Slows down guessing at tokens.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Peer;
use crate::service::{Error, ErrorKind};

const FAILURES_A_WINDOW: u32 = 60;
const WINDOW: Duration = Duration::from_secs(60);
/// Further addresses share one count, so that the table cannot grow without bound.
const MAX_ADDRESSES: usize = 10_000;

/// Counts wrong tokens by address. Only failures and single sign-on consult it, so it never locks out a valid token on the same address.
pub struct FailedLogins(Mutex<(Instant, HashMap<Option<IpAddr>, u32>)>);

impl Default for FailedLogins {
    fn default() -> Self {
        Self(Mutex::new((Instant::now(), HashMap::new())))
    }
}

impl FailedLogins {
    /// Runs a step of signing in, which anyone can have cause a request to the identity provider.
    pub(crate) async fn guard<T>(
        &self,
        peer: Option<&Peer>,
        step: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let is_blocked = {
            let (began, counts) = &*self.0.lock();
            let failures = counts.get(&peer.map(|peer| peer.address.ip()));
            began.elapsed() <= WINDOW && failures > Some(&FAILURES_A_WINDOW)
        };
        let outcome = match is_blocked {
            true => Err(Error::new(
                ErrorKind::Unauthenticated,
                "the identity provider was not asked",
            )),
            false => step.await,
        };
        outcome.map_err(|error| match error.kind {
            ErrorKind::Unauthenticated => self.count(peer, error),
            _ => error,
        })
    }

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
