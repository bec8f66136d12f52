//! The job that deletes old events and history. Each step commits, so a run that is cut short loses no work.

use chrono::{DateTime, Utc};

use super::{Kernel, Result, Transaction, system_signature};
use crate::engine::cause::Signature;
use crate::store::{Lock, Pruning};
use crate::wire::events::Pruned;
use crate::wire::events::kinds::{EventData, replaced};

/// Reports wait while this many answers are deleted.
const ANSWERS_AT_ONCE: usize = 500;
pub(super) const JOB: &str = "pruning";

/// Queues the job.
pub(crate) async fn request(kernel: &Kernel, before: DateTime<Utc>, by: &Signature) -> Result<()> {
    let mut transaction = Transaction::without_rules(kernel, Lock::Nothing).await?;
    queue(&mut transaction, before, by).await?;
    transaction.commit().await.map(drop)
}

/// Queues the job if there are events that are older than the retention.
pub(super) async fn follow_retention(kernel: &Kernel) -> Result<()> {
    if kernel.read().await?.overdue_before().await?.is_none() {
        return Ok(());
    }
    let mut transaction = Transaction::without_rules(kernel, Lock::Nothing).await?;
    // Replicas take turns, and each looks again.
    transaction.connection.lock_retention().await?;
    if let Some(before) = transaction.connection.overdue_before().await? {
        let by = system_signature(transaction.now, Some("retention"));
        queue(&mut transaction, before, &by).await?;
    }
    transaction.commit().await.map(drop)
}

async fn queue(
    transaction: &mut Transaction<'_>,
    before: DateTime<Utc>,
    by: &Signature,
) -> Result<()> {
    transaction.has_written = true;
    transaction.connection.add_pruning(before, by).await?;
    Ok(transaction.connection.queue_job(JOB).await?)
}

pub(super) async fn run(kernel: &Kernel) -> Result<()> {
    loop {
        let Some(pruning) = kernel.read().await?.next_pruning().await? else {
            return Ok(());
        };
        delete_records(kernel, &pruning).await?;
        while delete_unused_answers(kernel).await? {}
        record(kernel, pruning).await?;
    }
}

async fn delete_records(kernel: &Kernel, pruning: &Pruning) -> Result<()> {
    let mut connection = kernel.read().await?;
    let (mut time, mut name) = (Some(DateTime::UNIX_EPOCH), Some(String::new()));
    while let Some(start) = time {
        time = connection.delete_events(pruning, start).await?;
    }
    while let Some(after) = name {
        name = connection.delete_history(pruning.before, &after).await?;
    }
    // The first release would not notice that a node's row has gone. A later pruning deletes them.
    if connection.oldest_format().await? >= 2 {
        connection.delete_forgotten(pruning.before).await?;
    }
    Ok(())
}

/// Says whether it found any. A node can take an unused answer up again, so nodes are kept out for each moment of deleting.
async fn delete_unused_answers(kernel: &Kernel) -> Result<bool> {
    let without_nodes = async || {
        let mut transaction = Transaction::without_rules(kernel, Lock::Nothing).await?;
        transaction
            .exclude_nodes()
            .await
            .map(|()| transaction.connection)
    };
    let since = without_nodes().await?.last_history_id().await?;
    let unused = kernel.read().await?.unused_answers().await?;
    for ids in unused.chunks(ANSWERS_AT_ONCE) {
        let mut connection = without_nodes().await?;
        connection.delete_answers(ids, since).await?;
        connection.commit().await?;
    }
    Ok(!unused.is_empty())
}

/// The event says what was really deleted.
async fn record(kernel: &Kernel, pruning: Pruning) -> Result<()> {
    let mut transaction = Transaction::without_rules(kernel, Lock::Nothing).await?;
    if let Some(events) = transaction.connection.end_pruning(pruning.id).await? {
        let Pruning {
            before,
            actor,
            reason,
            ..
        } = pruning;
        let by = Signature {
            actor,
            at: transaction.now,
            reason,
        };
        let event = EventData::EventsPruned(replaced(None, Some(Pruned { before, events })));
        transaction.record(&event, &by, None)?;
    }
    transaction.commit().await.map(drop)
}
