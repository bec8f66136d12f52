//! What every replica does once a second: it saves what it has gathered, and looks for jobs.

use std::time::Duration;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::jobs::Job;
use super::roster::keeper;
use super::{Kernel, Result, Transaction, View, memory, pruning, system_signature};
use crate::store::{Lock, Pool};

const INTERVAL: Duration = Duration::from_secs(1);
const SWEEP_EVERY: u64 = 10;

/// Works until `shutdown`, then writes what is left.
pub(crate) async fn run(kernel: &Kernel, shutdown: CancellationToken) {
    let jobs = Job::ALL.map(|job| repeat(kernel, move |_, _| job.try_run(kernel)));
    let own = repeat(kernel, |tick, view| keep_up(kernel, tick, view));
    shutdown
        .run_until_cancelled(async { tokio::join!(join_all(jobs), own, keeper::run(kernel)) })
        .await;
    let flush = async {
        while kernel.check_ins.save(&kernel.store).await? {}
        save_credential_uses(kernel).await?;
        save_refusals(kernel, true).await?;
        keeper::leave(kernel).await
    };
    kernel.in_background(flush).await;
}

async fn repeat<F: Future<Output = Result<()>>>(kernel: &Kernel, work: impl Fn(u64, View) -> F) {
    for tick in 1.. {
        tokio::time::sleep(INTERVAL).await;
        let view = kernel.mirror.sync().await;
        if view.is_up && !kernel.health.is_blocked() {
            kernel.in_background(work(tick, view)).await;
        }
    }
}

async fn keep_up(kernel: &Kernel, tick: u64, view: View) -> Result<()> {
    if tick.is_multiple_of(SWEEP_EVERY) {
        kernel.mirror.answers.sweep();
        memory::give_back();
        kernel.read().await?.end_frozen_connections().await?;
    }
    kernel.check_ins.save(&kernel.store).await?;
    save_credential_uses(kernel).await?;
    save_refusals(kernel, false).await?;
    let rules = kernel
        .rules_at(Pool::Administration, view.rules_stamp)
        .await?;
    kernel.metrics.policy_version.set(rules.stored.version);
    let mut connection = kernel.read().await?;
    if !connection.overdue_nodes(1).await?.is_empty() {
        connection.queue_job(Job::Expiry.kind()).await?;
    }
    if rules.policy.rollouts().next().is_some() && !connection.due_rollouts().await?.is_empty() {
        connection.queue_job(Job::Rollouts.kind()).await?;
    }
    drop(connection);
    pruning::follow_retention(kernel).await
}

pub(crate) async fn save_credential_uses(kernel: &Kernel) -> Result<()> {
    let uses = kernel.mirror.principals.read().take_uses();
    for (id, at) in uses {
        kernel
            .write(async move |it| it.save_last_use(id, at).await)
            .await?;
    }
    Ok(())
}

async fn save_refusals(kernel: &Kernel, is_last: bool) -> Result<()> {
    let events = kernel.refusals.take(is_last);
    if events.is_empty() {
        return Ok(());
    }
    let mut transaction = Transaction::without_rules(kernel, Lock::Nothing).await?;
    for (event, caller) in events {
        let mut by = system_signature(transaction.now, None);
        by.actor = caller.unwrap_or(by.actor);
        transaction.record(&event, &by, None)?;
    }
    transaction.commit().await.map(drop)
}
