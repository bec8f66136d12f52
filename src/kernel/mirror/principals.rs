//! The credentials in memory, so that callers are authenticated in an outage too.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use chrono::{DateTime, Utc};

use crate::store::{RotatedToken, StoredCredential};
use crate::wire::access::Right;

pub struct Principal {
    /// The credential's. A person who signed in through the provider has none.
    pub id: Option<i64>,
    pub name: Arc<str>,
    /// Only a person can have several. The widest comes first.
    pub(crate) rights: Vec<Right>,
    pub expires_at: Option<DateTime<Utc>>,
    /// The last use that is not stored yet, in microseconds since 1970, or 0.
    unsaved_use: AtomicI64,
}

impl Principal {
    pub(crate) fn person(name: &str, rights: Vec<Right>) -> Self {
        Self {
            id: None,
            name: name.into(),
            rights,
            expires_at: None,
            unsaved_use: 0.into(),
        }
    }

    pub fn note_use(&self, now: DateTime<Utc>) {
        self.unsaved_use
            .store(now.timestamp_micros(), Ordering::Relaxed);
    }
}

#[derive(Default)]
pub(crate) struct Principals {
    by_id: HashMap<i64, Arc<Principal>>,
    /// With the end of a secret that has been rotated.
    tokens: HashMap<[u8; 32], (i64, Option<DateTime<Utc>>)>,
    certificates: HashMap<String, i64>,
}

impl Principals {
    pub fn new(
        credentials: Vec<StoredCredential>,
        rotated: &[RotatedToken],
        previous: &Self,
    ) -> Self {
        let mut principals = Self::default();
        let rotated = rotated
            .iter()
            .map(|it| (it.hash, (it.credential, Some(it.ends_at))));
        principals.tokens.extend(rotated);
        for stored in credentials {
            let (id, credential) = (stored.id, stored.credential);
            let last_use = previous
                .by_id(id)
                .map(|old| old.unsaved_use.load(Ordering::Relaxed));
            let principal = Principal {
                id: Some(id),
                name: credential.name.as_str().into(),
                rights: vec![Right {
                    role: credential.role,
                    scope: credential.scope,
                }],
                expires_at: credential.expires_at,
                unsaved_use: last_use.unwrap_or(0).into(),
            };
            principals.by_id.insert(id, Arc::new(principal));
            match stored.token_hash {
                Some(hash) => drop(principals.tokens.insert(hash, (id, None))),
                None => drop(principals.certificates.insert(credential.name, id)),
            }
        }
        principals
    }

    /// Also gives the secret's own end, if it has been rotated.
    pub fn by_token(&self, hash: &[u8; 32]) -> Option<(Arc<Principal>, Option<DateTime<Utc>>)> {
        let (id, end) = *self.tokens.get(hash)?;
        Some((self.by_id(id)?, end))
    }

    pub fn by_id(&self, id: i64) -> Option<Arc<Principal>> {
        self.by_id.get(&id).cloned()
    }

    /// The name must match exactly: `Puppet` and `puppet` could be two machines' certificates.
    pub fn by_certificate(&self, name: &str) -> Option<Arc<Principal>> {
        self.by_id(*self.certificates.get(name)?)
    }

    /// The credentials used since the last call, and when.
    pub fn take_uses(&self) -> Vec<(i64, DateTime<Utc>)> {
        let taken =
            |principal: &Arc<Principal>| match principal.unsaved_use.swap(0, Ordering::Relaxed) {
                0 => None,
                micros => Some((principal.id?, DateTime::from_timestamp_micros(micros)?)),
            };
        self.by_id.values().filter_map(taken).collect()
    }
}
