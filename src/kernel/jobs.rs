//! Background jobs. Each runs on the replica that holds its lease in Postgres; if that one dies, another takes over.
//!
//! A run can be cut short at any point, so every job must be safe to repeat.

use std::time::Duration;

use super::{Error, Kernel, Result, Transaction};
use crate::store::{Lock, Pool};

const LEASE: Duration = Duration::from_secs(6);
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
const WAIT_INTERVAL: Duration = Duration::from_millis(200);
const EXPIRIES_AT_ONCE: usize = 1000;

#[derive(Clone, Copy)]
pub(crate) enum Job {
    /// Puts the ends of pins on record. Answers do not wait for it: any request treats an expired pin as gone.
    Expiry,
    /// Deletes what a recorded pruning covers.
    Pruning,
}

impl Job {
    pub const ALL: [Self; 2] = [Self::Expiry, Self::Pruning];

    pub fn kind(self) -> &'static str {
        match self {
            Self::Expiry => "expiry",
            Self::Pruning => "pruning",
        }
    }

    /// Runs the job if it is queued and no other replica has the lease.
    pub async fn try_run(self, kernel: &Kernel) -> Result<()> {
        let (kind, holder) = (self.kind(), rand::random());
        let lease =
            async || Ok::<_, Error>(kernel.read().await?.lease_job(kind, holder, LEASE).await?);
        let Some(requests) = lease().await? else {
            return Ok(());
        };
        let keep_lease = async {
            loop {
                tokio::time::sleep(RENEW_INTERVAL).await;
                if lease().await?.is_none() {
                    return Ok(());
                }
            }
        };
        tokio::select! {
            done = self.work(kernel) => done?,
            lost = keep_lease => return lost,
        }
        let mut connection = kernel.read().await?;
        Ok(connection.finish_job(kind, holder, requests).await?)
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
            Self::Expiry => expire_pins(kernel).await,
            Self::Pruning => prune(kernel).await,
        }
    }
}

async fn expire_pins(kernel: &Kernel) -> Result<()> {
    let due = kernel
        .read()
        .await?
        .nodes_with_expired_pins(usize::MAX)
        .await?;
    for names in due.chunks(EXPIRIES_AT_ONCE) {
        let mut transaction =
            Transaction::for_nodes(kernel, Pool::Administration, names.len()).await?;
        // Opening a node ends its expired pin.
        transaction.edit(names, |_| Ok(())).await?;
        transaction.commit().await?;
    }
    Ok(())
}

async fn prune(kernel: &Kernel) -> Result<()> {
    kernel.read().await?.delete_pruned().await?;
    let mut connection = kernel
        .store
        .begin(Pool::Administration, Lock::Rules)
        .await?;
    connection.delete_unused_answers().await?;
    Ok(connection.commit().await?)
}
