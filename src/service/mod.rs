//! The use cases: authorise, decide, transact, audit.
//!
//! Each takes a [`Permit`], which only [`Service::authenticate`] leads to, so none can be called unchecked.

mod access;
mod actions;
mod changes;
mod check_ins;
mod classification;
mod credentials;
mod edit;
mod environments;
mod error;
mod events;
mod history;
mod inputs;
mod migration;
mod nodes;
mod overview;
mod plan;
mod policy;
mod replica;
mod reports;
mod rules;
mod salt;
mod scan;
mod scope;
mod search;
mod serving;
mod sign_ins;
mod sizes;
mod upkeep;
mod warnings;

use std::sync::Arc;

pub use access::{
    Administer, Ask, Caller, Deploy, Identify, Monitor, Operate, Permission, Permit, Presented,
    Read,
};
pub use classification::{Question, Reply};
pub use error::{Error, ErrorKind};
pub use migration::{FactSource, NamedReport};
pub use overview::{Few, Moves, Overview, PIN_ENDS_SOON, PIN_IS_OLD};
pub use policy::{PolicyText, Proposal};
pub use replica::PackedAnswer;
pub use reports::Report;

use crate::metrics::Metrics;
pub use crate::store::CredentialKind;
use crate::store::{Batch, Lane, Session, Store};

pub type Result<T> = std::result::Result<T, Error>;

/// The actor of what no person did, such as the end of a pin.
const SYSTEM_ACTOR: &str = "holdfast";

pub struct Service {
    store: Arc<Store>,
    replica: Arc<replica::Replica>,
    rules: Arc<rules::RulesCache>,
    check_ins: check_ins::CheckIns,
    look_up: std::sync::OnceLock<migration::LookUp>,
    pub metrics: Metrics,
    _follower: tokio_util::task::AbortOnDropHandle<()>,
}

impl Service {
    /// Loads every node's last answer, so that the service is ready for an outage from its first request.
    pub async fn start(store: Store) -> Result<Arc<Self>> {
        let store = Arc::new(store);
        let (replica, follower) = replica::Replica::start(store.clone()).await?;
        Ok(Arc::new(Self {
            store,
            replica,
            rules: Arc::default(),
            check_ins: check_ins::CheckIns::default(),
            look_up: std::sync::OnceLock::new(),
            metrics: Metrics::default(),
            _follower: follower,
        }))
    }

    /// Whether the database answers now.
    pub async fn is_ready(&self) -> bool {
        self.replica.sync().await.is_up
    }

    /// Runs `work`, but gives up as soon as the database is found to be down, since a hung connection never would.
    pub async fn unless_outage<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = self.replica.outage() => Err(Error::outage()),
        }
    }

    async fn read(&self) -> Result<Session> {
        Ok(self.store.read(Lane::Administration).await?)
    }

    async fn publish(&self, session: Session, batch: &Batch) -> Result<i64> {
        let revision = session.publish(batch).await?;
        batch
            .event_kinds()
            .for_each(|kind| self.metrics.recorded(kind));
        self.metrics.holds.inc_by(
            batch
                .event_kinds()
                .filter(|kind| *kind == "node.held")
                .count() as u64,
        );
        Ok(revision)
    }
}

/// Runs heavy computing off the threads that answer requests.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::internal)
}
