//! The policy in force, compiled once for each change.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{Caller, Error, Result, Service, compute};
use crate::engine::classify::Rules;
use crate::engine::rule::Path;
use crate::formats;
use crate::store::{Lane, Projection, Session, StoredPolicy};

pub struct Current {
    pub stamp: i64,
    pub stored: StoredPolicy,
    pub rules: Rules,
    /// The facts and grains that the policy reads.
    pub projection: Projection,
}

impl Current {
    /// The facts and grains that the policy reads, and those on further paths.
    pub fn projection_with(&self, more: &[Path]) -> Projection {
        Projection::of(self.rules.policy.paths().iter().chain(more))
    }
}

#[derive(Default)]
pub struct RulesCache {
    current: RwLock<Option<Arc<Current>>>,
    loading: Arc<tokio::sync::Mutex<()>>,
}

impl RulesCache {
    fn get(&self, stamp: i64) -> Option<Arc<Current>> {
        self.current
            .read()
            .clone()
            .filter(|current| current.stamp == stamp)
    }

    /// The rules with this stamp, or newer ones.
    pub async fn load(self: &Arc<Self>, session: &mut Session, stamp: i64) -> Result<Arc<Current>> {
        if let Some(current) = self.get(stamp) {
            return Ok(current);
        }
        let (stamp, stored, deployed) = session.rules().await?;
        // Only the compiling takes turns. A turn held over a query would be held for ever if the database hung.
        let (cache, turn) = (self.clone(), self.loading.clone().lock_owned().await);
        compute(move || {
            let _turn = turn;
            if let Some(current) = cache.get(stamp) {
                return Ok(current);
            }
            let file = formats::policy::read(stored.document.as_bytes()).map_err(|error| {
                Error::internal(format!(
                    "policy version {} does not compile: {error}",
                    stored.version
                ))
            })?;
            let projection = Projection::of(file.policy.paths());
            let current = Arc::new(Current {
                stamp,
                stored,
                rules: Rules {
                    policy: file.policy,
                    deployed,
                },
                projection,
            });
            *cache.current.write() = Some(current.clone());
            Ok(current)
        })
        .await?
    }
}

impl Service {
    pub(super) async fn rules_at(&self, lane: Lane, stamp: i64) -> Result<Arc<Current>> {
        match self.rules.get(stamp) {
            Some(current) => Ok(current),
            None => {
                self.rules
                    .load(&mut self.store.read(lane).await?, stamp)
                    .await
            }
        }
    }

    /// The rules as of the caller's request.
    pub(super) async fn current(&self, caller: &Caller) -> Result<Arc<Current>> {
        self.rules_at(Lane::Administration, caller.view.rules_stamp)
            .await
    }

    /// The rules that a transaction's lock keeps in force, and the database's time.
    pub(super) async fn locked_rules(
        &self,
        session: &mut Session,
    ) -> Result<(Arc<Current>, chrono::DateTime<chrono::Utc>)> {
        let (stamp, now) = session.rules_stamp().await?;
        Ok((self.rules.load(session, stamp).await?, now))
    }
}
