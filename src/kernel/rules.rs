//! The policy in force, compiled once for each change.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{Error, Result, compute};
use crate::engine::classify::Rules;
use crate::engine::rule::Path;
use crate::formats;
use crate::store::{Connection, Projection, StoredPolicy};

/// The policy in force, with the lists of deployed environments.
pub struct ActiveRules {
    pub stamp: i64,
    pub stored: StoredPolicy,
    pub rules: Rules,
    /// The facts and grains that the policy reads.
    pub projection: Projection,
}

impl std::ops::Deref for ActiveRules {
    type Target = Rules;

    fn deref(&self) -> &Rules {
        &self.rules
    }
}

impl ActiveRules {
    /// The facts and grains that the policy reads, and those on further paths.
    pub fn projection_with(&self, more: &[Path]) -> Projection {
        Projection::of(self.policy.paths().iter().chain(more))
    }
}

#[derive(Default)]
pub struct RulesCache {
    latest: RwLock<Option<Arc<ActiveRules>>>,
    compiling: Arc<tokio::sync::Mutex<()>>,
}

impl RulesCache {
    pub fn get(&self, stamp: i64) -> Option<Arc<ActiveRules>> {
        self.latest.read().clone().filter(|it| it.stamp == stamp)
    }

    /// The rules with this stamp, or newer ones.
    pub async fn load(
        self: &Arc<Self>,
        connection: &mut Connection,
        stamp: i64,
    ) -> Result<Arc<ActiveRules>> {
        if let Some(rules) = self.get(stamp) {
            return Ok(rules);
        }
        let (stamp, stored, deployed) = connection.rules().await?;
        let (version, edition) = (stored.version, connection.edition_of(stored.version).await?);
        // The mutex covers only the compiling. Held over a query, it would never be released if the database hung.
        let (cache, guard) = (self.clone(), self.compiling.clone().lock_owned().await);
        compute(move || {
            let _guard = guard;
            if let Some(rules) = cache.get(stamp) {
                return Ok(rules);
            }
            let policy = formats::policy::read_as(stored.document.as_bytes(), edition)
                .map_err(|error| {
                    Error::internal(format!(
                        "policy version {version} does not compile: {error}"
                    ))
                })?
                .policy;
            let projection = Projection::of(policy.paths());
            let rules = Rules { policy, deployed };
            let active = Arc::new(ActiveRules {
                stamp,
                stored,
                rules,
                projection,
            });
            *cache.latest.write() = Some(active.clone());
            Ok(active)
        })
        .await?
    }
}
