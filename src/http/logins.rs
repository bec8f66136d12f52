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
