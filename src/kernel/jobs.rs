//! Background jobs. Each runs on the replica that holds its lease in Postgres; if that one dies, another takes over.
//!
//! A run can be cut short at any point, so every job must be safe to repeat.

use std::time::Duration;

use super::{Kernel, Result, Transaction, pruning, rollouts};
use crate::engine::names::NodeName;
use crate::store::Pool;

const LEASE: Duration = Duration::from_secs(6);
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
const WAIT_INTERVAL: Duration = Duration::from_millis(200);
const EXPIRIES_AT_ONCE: usize = 1000;

#[derive(Clone, Copy)]
pub(crate) enum Job {
    /// Puts on record the pins and freezes that begin or end by themselves. Answers do not wait for it.
    Expiry,
    /// Deletes old events, and all that only they needed.
    Pruning,
    Rollouts,
}

impl Job {
    pub const ALL: [Self; 3] = [Self::Expiry, Self::Pruning, Self::Rollouts];

    pub fn kind(self) -> &'static str {
        match self {
            Self::Expiry => "expiry",
            Self::Pruning => pruning::JOB,
            Self::Rollouts => rollouts::job::JOB,
        }
    }

    /// Runs the job if it is queued and no other replica has the lease.
    pub async fn try_run(self, kernel: &Kernel) -> Result<()> {
        under_lease(kernel, self.kind(), Box::pin(self.work(kernel))).await
    }

    /// Returns once the job is done, here or on another replica.
    pub async fn finish(self, kernel: &Kernel) -> Result<()> {
        loop {
            self.try_run(kernel).await?;
            if !kernel.read().await?.is_queued(self.kind()).await? {
                return Ok(());
            }
            tokio::time::sleep(WAIT_INTERVAL).await;
        }
    }

    async fn work(self, kernel: &Kernel) -> Result<()> {
        match self {
            Self::Expiry => {
                let names = kernel.read().await?.overdue_nodes(usize::MAX).await?;
                record_what_is_due(kernel, names).await
            }
            Self::Pruning => pruning::run(kernel).await,
            Self::Rollouts => rollouts::job::run(kernel).await,
        }
    }
}

/// Does `work` if a job of this kind is queued, and for as long as no other replica has its lease.
pub(crate) async fn under_lease(
    kernel: &Kernel,
    kind: &str,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let holder = rand::random();
    let lease = || {
        let kind = kind.to_owned();
        kernel.write(async move |it| it.lease_job(&kind, holder, LEASE).await)
    };
    let Some(requests) = lease().await? else {
        return Ok(());
    };
    let keep_lease = async {
        loop {
            tokio::time::sleep(RENEW_INTERVAL).await;
            // After a failure the lease may still be ours, and the next renewal tells.
            if let Ok(None) = lease().await {
                return Ok(());
            }
        }
    };
    tokio::select! {
        done = kernel.health.unless_blocked(Box::pin(work)) => done?,
        lost = keep_lease => return lost,
    }
    let kind = kind.to_owned();
    kernel
        .write(async move |it| it.finish_job(&kind, holder, requests).await)
        .await
}

pub(crate) async fn record_what_is_due(kernel: &Kernel, mut due: Vec<NodeName>) -> Result<()> {
    due.sort_unstable();
    for names in due.chunks(EXPIRIES_AT_ONCE) {
        let mut transaction =
            Transaction::for_nodes(kernel, Pool::Administration, names, false).await?;
        // Opening a node is enough.
        for (name, outcome) in transaction.edit(names, |_| Ok(())).await? {
            if let Err(error) = outcome {
                tracing::error!(%error, "cannot record that a pin or a freeze began or ended");
                transaction.connection.skip_expiry(&name).await?;
                transaction.has_written = true;
            }
        }
        transaction.commit().await?;
    }
    Ok(())
}
