//! The credentials in memory, so that callers are authenticated in an outage too.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use chrono::{DateTime, Utc};

use super::Replica;
use crate::store::StoredCredential;
use crate::wire::access::{Role, Scope};

pub struct Principal {
    pub id: i64,
    pub name: Arc<str>,
    pub role: Role,
    pub scope: Option<Scope>,
    pub expires_at: Option<DateTime<Utc>>,
    /// The last use that is not stored yet, in microseconds since 1970, or 0.
    unsaved_use: AtomicI64,
}

impl Principal {
    pub fn note_use(&self, now: DateTime<Utc>) {
        self.unsaved_use
            .store(now.timestamp_micros(), Ordering::Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Principals {
    by_id: HashMap<i64, Arc<Principal>>,
    tokens: HashMap<[u8; 32], i64>,
    certificates: HashMap<String, i64>,
}

impl Principals {
    pub fn new(credentials: Vec<StoredCredential>, previous: &Self) -> Self {
        let mut principals = Self::default();
        for StoredCredential {
            id,
            token_hash,
            credential,
        } in credentials
        {
            let unsaved_use = previous
                .by_id
                .get(&id)
                .map_or(0, |known| known.unsaved_use.load(Ordering::Relaxed))
                .into();
            let (name, role, expires_at) = (
                credential.name.as_str().into(),
                credential.role,
                credential.expires_at,
            );
            principals.by_id.insert(
                id,
                Arc::new(Principal {
                    id,
                    name,
                    role,
                    scope: credential.scope,
                    expires_at,
                    unsaved_use,
                }),
            );
            match token_hash {
                Some(hash) => principals.tokens.insert(hash, id),
                None => principals.certificates.insert(credential.name, id),
            };
        }
        principals
    }
}

impl Replica {
    pub fn token(&self, hash: &[u8; 32]) -> Option<Arc<Principal>> {
        let principals = self.principals.read();
        principals.by_id.get(principals.tokens.get(hash)?).cloned()
    }

    pub fn principal(&self, id: i64) -> Option<Arc<Principal>> {
        self.principals.read().by_id.get(&id).cloned()
    }

    /// The name must match exactly: `Puppet` and `puppet` could be two machines' certificates.
    pub fn certificate(&self, name: &str) -> Option<Arc<Principal>> {
        let principals = self.principals.read();
        principals
            .by_id
            .get(principals.certificates.get(name)?)
            .cloned()
    }

    /// The credentials used since the last call, and when.
    pub fn take_uses(&self) -> Vec<(i64, DateTime<Utc>)> {
        let taken =
            |principal: &Arc<Principal>| match principal.unsaved_use.swap(0, Ordering::Relaxed) {
                0 => None,
                micros => Some((principal.id, DateTime::from_timestamp_micros(micros)?)),
            };
        self.principals
            .read()
            .by_id
            .values()
            .filter_map(taken)
            .collect()
    }
}
