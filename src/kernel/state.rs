//! What one replica holds.

use std::sync::{Arc, OnceLock, Weak};

use chrono::{DateTime, Utc};
use tokio_util::task::AbortOnDropHandle;

use super::check_ins::CheckIns;
use super::fact_source::{FactSource, Fallback};
use super::mirror::{Mirror, follower};
use super::rules::{ActiveRules, RulesCache};
use super::{Error, Result};
use crate::engine::names::NodeName;
use crate::metrics::Metrics;
use crate::store::{Connection, Pool, Projection, Store, StoredNode};

pub struct Kernel {
    pub(crate) store: Arc<Store>,
    pub(crate) mirror: Arc<Mirror>,
    pub(super) rules: Arc<RulesCache>,
    pub(crate) check_ins: CheckIns,
    pub(crate) fallback: OnceLock<Fallback>,
    pub metrics: Metrics,
    pub(crate) this: Weak<Self>,
    _follower: AbortOnDropHandle<()>,
}

impl Kernel {
    /// Loads every node's last answer, so that the replica is ready for an outage from its first request.
    pub async fn start(store: Store) -> Result<Arc<Self>> {
        let store = Arc::new(store);
        let (mirror, follower) = follower::start(store.clone()).await?;
        Ok(Arc::new_cyclic(|this| Self {
            store,
            mirror,
            rules: Arc::default(),
            check_ins: CheckIns::default(),
            fallback: OnceLock::new(),
            metrics: Metrics::default(),
            this: this.clone(),
            _follower: follower,
        }))
    }

    pub fn look_up_facts_in(&self, source: impl FactSource) {
        self.fallback.get_or_init(|| Fallback::new(source));
    }

    /// Whether the database answers now.
    pub async fn is_ready(&self) -> bool {
        self.mirror.sync().await.is_up
    }

    /// Runs `work`, but gives up as soon as the database is found to be down, since a hung connection never would.
    pub async fn unless_outage<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = self.mirror.outage() => Err(Error::outage()),
        }
    }

    /// A connection for administration, outside any transaction.
    pub(crate) async fn read(&self) -> Result<Connection> {
        self.connect(Pool::Administration).await
    }

    pub(crate) async fn connect(&self, pool: Pool) -> Result<Connection> {
        Ok(self.store.read(pool).await?)
    }

    /// The node, or a blank one.
    pub(crate) async fn read_node(
        &self,
        pool: Pool,
        name: &NodeName,
        projection: &Projection,
    ) -> Result<StoredNode> {
        Ok(self.connect(pool).await?.node(name, projection).await?)
    }

    /// The rules with this stamp, or newer ones.
    pub(crate) async fn rules_at(&self, pool: Pool, stamp: i64) -> Result<Arc<ActiveRules>> {
        match self.rules.get(stamp) {
            Some(rules) => Ok(rules),
            None => self.rules.load(&mut self.connect(pool).await?, stamp).await,
        }
    }

    /// Brings a node that was only read to the state that a check-in would find.
    pub(crate) fn freshen(&self, rules: &ActiveRules, stored: &mut StoredNode, now: DateTime<Utc>) {
        self.check_ins.overlay(stored);
        rules.expire_pin(&mut stored.state, now);
    }
}
