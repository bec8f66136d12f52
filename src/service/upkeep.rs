//! Background work, and the figures that monitoring reads.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::edit::NodeEdit;
use super::{Error, Monitor, Permit, Result, Service};
use crate::store::{Batch, Lane, Lock};

const INTERVAL: Duration = Duration::from_secs(1);
const SWEEP_EVERY: u64 = 10;
const EXPIRIES_A_TICK: usize = 1000;
/// A scrape must not hang on a busy pool.
const COUNT_TIMEOUT: Duration = Duration::from_secs(1);

impl Service {
    /// Records expiries and check-ins until `shutdown`, then writes what is left.
    pub async fn run(&self, shutdown: CancellationToken) {
        for tick in 1_u64.. {
            if tokio::time::timeout(INTERVAL, shutdown.cancelled())
                .await
                .is_ok()
            {
                break;
            }
            if tick % SWEEP_EVERY == 0 {
                self.replica.mirror.sweep();
            }
            let view = self.replica.sync().await;
            if view.is_up {
                self.attempt(self.keep_up(view.rules_stamp)).await;
            }
        }
        let flush = async {
            while self.save_check_ins().await? {}
            self.save_credential_uses().await
        };
        self.attempt(flush).await;
    }

    async fn attempt(&self, work: impl Future<Output = Result<()>>) {
        if let Err(error) = self.unless_outage(work).await.flatten() {
            tracing::warn!(%error, "background work failed");
        }
    }

    async fn keep_up(&self, rules_stamp: i64) -> Result<()> {
        self.save_check_ins().await?;
        self.save_credential_uses().await?;
        self.metrics.policy_version.set(
            self.rules_at(Lane::Administration, rules_stamp)
                .await?
                .stored
                .version,
        );
        self.record_expiries().await
    }

    /// Answers do not wait for this: any request treats an expired pin as gone. The row's lock makes the record once.
    async fn record_expiries(&self) -> Result<()> {
        let due = self
            .read()
            .await?
            .nodes_with_expired_pins(EXPIRIES_A_TICK)
            .await?;
        if due.is_empty() {
            return Ok(());
        }
        let mut session = self.store.begin(Lane::Administration, Lock::Nodes).await?;
        let (current, now) = self.locked_rules(&mut session).await?;
        let mut batch = Batch::default();
        for stored in session.lock_nodes(&due, &current.projection).await? {
            if stored.state.node.has_expired_pin(now) {
                NodeEdit::open(&current.rules, stored.state, now, &mut batch)?.save()?;
            }
        }
        self.publish(session, &batch).await.map(drop)
    }

    pub async fn metrics_text(&self, permit: &Permit<Monitor>) -> Result<String> {
        self.metrics.database_up.set(permit.view.is_up.into());
        for (lane, name) in [
            (Lane::Classification, "classification"),
            (Lane::Administration, "administration"),
        ] {
            let (open, idle) = self.store.pool_state(lane);
            self.metrics.pool(name, open, idle);
        }
        let counting = async { Ok::<_, Error>(self.read().await?.count_holds_and_pins().await?) };
        if permit.view.is_up
            && let Ok(Ok((held, pinned))) = tokio::time::timeout(COUNT_TIMEOUT, counting).await
        {
            self.metrics.held_nodes.set(held);
            self.metrics.pinned_nodes.set(pinned);
        }
        self.metrics.encode().map_err(Error::internal)
    }
}
