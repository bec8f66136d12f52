//! The policy in force, compiled once for each change.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::RwLock;

use super::{Error, Result, compute, memory};
use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::names::PartName;
use crate::engine::policy::{Edition, Parts, Policy, PolicyDocument};
use crate::engine::rule::Path;
use crate::formats;
use crate::formats::policy::Origin;
use crate::store::{Connection, Projection, StoredPolicy};

/// The policy in force, with the lists of deployed environments.
pub struct ActiveRules {
    pub stamp: i64,
    pub stored: StoredPolicy,
    /// Also those that the policy no longer delegates to, which a rollback would bring back.
    pub(crate) parts: Arc<Parts<String>>,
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
    /// For a transaction that judges no node, and must work even if the policy in force cannot be compiled.
    pub(super) fn none(now: DateTime<Utc>) -> Result<Self> {
        let policy = Policy::compile(PolicyDocument::default()).map_err(Error::internal)?;
        let (actor, reason) = (String::new(), None);
        let signature = Signature {
            actor,
            at: now,
            reason,
        };
        Ok(Self {
            stamp: 0,
            stored: StoredPolicy {
                version: 0,
                document: String::new(),
                signature,
                sensitive: Vec::new(),
            },
            parts: Arc::default(),
            rules: Rules {
                policy,
                deployed: Default::default(),
            },
            projection: Projection::default(),
        })
    }

    /// Other rules in the place of these, for judging nodes before they are stored.
    pub(crate) fn replaced_by(&self, rules: Rules) -> Arc<Self> {
        Arc::new(Self {
            stamp: self.stamp,
            stored: self.stored.clone(),
            parts: self.parts.clone(),
            projection: self.projection_with(rules.policy.paths()),
            rules,
        })
    }

    /// A part's document, or the main one.
    pub(crate) fn text_of(&self, part: Option<&PartName>) -> &str {
        part.map_or(&self.stored.document, |part| {
            formats::policy::text_of(&self.parts, part)
        })
    }

    /// The facts and grains that the policy reads, and those on further paths.
    pub fn projection_with(&self, more: &[Path]) -> Projection {
        Projection::of(self.policy.paths().iter().chain(more))
    }
}

fn compile_stored(
    stored: &StoredPolicy,
    parts: &Parts<String>,
    edition: Edition,
) -> Result<Policy> {
    let compiled =
        formats::policy::compile(stored.document.as_bytes(), parts, Origin::Stored(edition));
    compiled.map(|it| it.policy).map_err(|error| {
        let version = stored.version;
        Error::internal(format!(
            "policy version {version} does not compile: {error}"
        ))
    })
}

#[derive(Default)]
pub struct RulesCache {
    latest: RwLock<Option<Arc<ActiveRules>>>,
    compiling: Arc<tokio::sync::Mutex<()>>,
    time_spent: RwLock<Duration>,
}

impl RulesCache {
    pub fn get(&self, stamp: i64) -> Option<Arc<ActiveRules>> {
        self.latest.read().clone().filter(|it| it.stamp == stamp)
    }

    /// Sleeps for `time`, in which the time spent on compiling does not count.
    pub async fn sleep_beside_compiling(&self, time: Duration) {
        let before = *self.time_spent.read();
        tokio::time::sleep(time).await;
        drop(self.compiling.lock().await);
        let lost = *self.time_spent.read() - before;
        tokio::time::sleep(lost.min(time)).await;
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
        let (stamp, stored, deployed, progress) = loop {
            let (stamp, stored, deployed) = connection.rules().await?;
            let progress = connection.rollouts().await?;
            // Outside a transaction, the rules can change between the two reads.
            if connection.rules_stamp().await?.0 == stamp {
                break (stamp, stored, deployed, progress);
            }
        };
        let edition = connection.edition_of(stored.version).await?;
        let parts = Arc::new(connection.parts_at(stored.version).await?);
        // The mutex covers only the compiling. Held over a query, it would never be released if the database hung.
        let (cache, guard) = (self.clone(), self.compiling.clone().lock_owned().await);
        compute(move || {
            let (_guard, began) = (guard, Instant::now());
            if let Some(rules) = cache.get(stamp) {
                return Ok(rules);
            }
            let compiled = cache.latest.read().clone().filter(|it| {
                it.policy.edition == edition
                    && it.stored.document == stored.document
                    && it.parts == parts
            });
            let mut policy = match compiled {
                Some(rules) => rules.policy.clone(),
                None => compile_stored(&stored, &parts, edition)?,
            };
            policy.set_progress(progress);
            let projection = Projection::of(policy.paths());
            let rules = Rules { policy, deployed };
            let active = Arc::new(ActiveRules {
                stamp,
                stored,
                parts,
                rules,
                projection,
            });
            *cache.latest.write() = Some(active.clone());
            memory::give_back();
            *cache.time_spent.write() += began.elapsed();
            Ok(active)
        })
        .await?
    }
}
