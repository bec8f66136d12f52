//! What one replica holds.

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use tokio_util::task::AbortOnDropHandle;

use super::check_ins::CheckIns;
use super::code::cache::CodeCache;
use super::fact_source::{FactSource, Fallback};
use super::guesses::Guesses;
use super::health::{Health, Monitor};
use super::memory::Memory;
use super::mirror::{Mirror, follower};
use super::past_policies::PastPolicies;
use super::provider::Provider;
use super::receivers::Receivers;
use super::refusals::Refusals;
use super::roster::{Roster, Sources};
use super::rules::{ActiveRules, RulesCache};
use super::{Error, Result};
use crate::engine::code::Code;
use crate::engine::names::NodeName;
use crate::metrics::Metrics;
use crate::store;
use crate::store::{Connection, Pool, Projection, Store, StoredNode};

pub struct Kernel {
    pub(crate) store: Arc<Store>,
    pub(crate) mirror: Arc<Mirror>,
    pub(crate) roster: Roster,
    pub(super) rules: Arc<RulesCache>,
    pub(super) past_policies: PastPolicies,
    pub(crate) code: tokio::sync::Mutex<CodeCache>,
    pub(crate) health: Arc<Health>,
    pub(crate) memory: Memory,
    /// Changes of many nodes take turns here, and not on database connections.
    pub(super) bulk: tokio::sync::Mutex<()>,
    /// Runs' results take turns here, so that they leave half of the connections to answers.
    pub(super) results: tokio::sync::Semaphore,
    pub(crate) check_ins: CheckIns,
    pub(super) guesses: Guesses,
    pub(crate) fallback: OnceLock<Fallback>,
    pub(crate) provider: OnceLock<Provider>,
    pub(crate) receivers: OnceLock<Receivers>,
    pub(crate) refusals: Refusals,
    pub metrics: Metrics,
    pub(crate) this: Weak<Self>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl Kernel {
    /// Loads every node's last answer, so that the replica is ready for an outage from its first request.
    pub async fn start(store: Store) -> Result<Arc<Self>> {
        let store = Arc::new(store);
        let (mirror, follower) = follower::start(store.clone()).await?;
        let health = Arc::<Health>::default();
        let mut monitor = Monitor {
            store: store.clone(),
            mirror: mirror.clone(),
            health: health.clone(),
            connection: None,
            pools_replaced: Instant::now(),
        };
        monitor.check(false).await;
        Ok(Arc::new_cyclic(|this| Self {
            results: tokio::sync::Semaphore::new(store.pool_size.div_ceil(2) as usize),
            store,
            mirror,
            roster: Roster::default(),
            rules: Arc::default(),
            past_policies: PastPolicies::default(),
            code: Default::default(),
            check_ins: CheckIns::default(),
            guesses: Guesses::default(),
            fallback: OnceLock::new(),
            provider: OnceLock::new(),
            receivers: OnceLock::new(),
            refusals: Refusals::default(),
            metrics: Metrics::default(),
            this: this.clone(),
            health,
            memory: Memory::default(),
            bulk: tokio::sync::Mutex::default(),
            _tasks: [
                follower,
                AbortOnDropHandle::new(tokio::spawn(monitor.run())),
            ],
        }))
    }

    pub fn look_up_facts_in(&self, source: impl FactSource) {
        self.fallback.get_or_init(|| Fallback::new(source));
    }

    /// Whether the database can be read and written now.
    pub async fn is_ready(&self) -> bool {
        self.mirror.sync().await.is_up && self.health.fault().is_none()
    }

    /// Runs work on the database, and gives up after `time`. Compiling a new policy does not count against it.
    pub(crate) async fn within<T>(
        &self,
        time: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            done = self.unless_outage(work) => done?,
            () = self.rules.sleep_beside_compiling(time) => {
                self.health.doubt();
                Err(Error { detail: "the database is unavailable: it is too slow".to_owned(), ..Error::outage() })
            }
        }
    }

    /// For a write outside a [`super::Transaction`], which might otherwise wait for ever for a standby.
    pub(crate) async fn write<T>(
        &self,
        work: impl AsyncFnOnce(&mut Connection) -> store::Result<T>,
    ) -> Result<T> {
        let writing = async { Ok(work(&mut self.read().await?).await?) };
        self.health.unless_blocked(Box::pin(writing)).await
    }

    /// Runs `work`, but gives up as soon as the database is found to be down, since a hung connection never would.
    pub async fn unless_outage<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = self.mirror.outage() => Err(Error::outage()),
        }
    }

    /// For work that will be tried again. It is given up in an outage, and a failure is only logged.
    pub(super) fn in_background<'a>(
        &'a self,
        work: impl Future<Output = Result<()>> + 'a,
    ) -> impl Future<Output = ()> + 'a {
        // Boxed at once, since each future that holds another is at least as large, and may be moved through the stack.
        let work = Box::pin(work);
        async move {
            let outcome = self.unless_outage(self.health.unless_blocked(work)).await;
            if let Err(error) = outcome.flatten() {
                tracing::warn!(%error, "background work failed");
            }
        }
    }

    pub(super) fn roster_sources(&self) -> Sources<'_> {
        Sources {
            store: &self.store,
            rules: &self.rules,
            bookmark: &self.mirror.answers.bookmark,
        }
    }

    /// A connection for administration, outside any transaction.
    pub(crate) async fn read(&self) -> Result<Connection> {
        self.connect(Pool::Administration).await
    }

    pub(crate) async fn connect(&self, pool: Pool) -> Result<Connection> {
        Ok(self.store.read(pool).await?)
    }

    /// A connection that sees the database as of one moment, with the rules of that moment. It locks nothing.
    pub(crate) async fn snapshot(&self) -> Result<(Connection, Arc<ActiveRules>)> {
        let mut connection = self.store.snapshot().await?;
        let (stamp, _) = connection.rules_stamp().await?;
        let rules = self.rules.load(&mut connection, stamp).await?;
        Ok((connection, rules))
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

    /// The rules in force, and the database's time.
    pub(crate) async fn present_rules(&self) -> Result<(Arc<ActiveRules>, DateTime<Utc>)> {
        let mut connection = self.read().await?;
        let (stamp, now) = connection.rules_stamp().await?;
        Ok((self.rules.load(&mut connection, stamp).await?, now))
    }

    /// The rules with this stamp, or newer ones.
    pub(crate) async fn rules_at(&self, pool: Pool, stamp: i64) -> Result<Arc<ActiveRules>> {
        match self.rules.get(stamp) {
            Some(rules) => Ok(rules),
            None => self.rules.load(&mut self.connect(pool).await?, stamp).await,
        }
    }

    /// The lists of classes and states, as they are now.
    pub(crate) async fn code(&self) -> Result<Arc<Code>> {
        let mut cache = self.code.lock().await;
        cache.refresh(&mut self.read().await?).await?;
        Ok(cache.code.clone())
    }

    /// Brings a node that was only read to the state that a check-in would find.
    pub(crate) fn freshen(&self, rules: &ActiveRules, stored: &mut StoredNode, now: DateTime<Utc>) {
        self.check_ins.overlay(stored);
        rules.catch_up(&mut stored.state, now);
    }
}
