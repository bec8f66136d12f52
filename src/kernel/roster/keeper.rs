//! Keeps the roster nearly current in the background, so that whoever uses it has little to wait for.

use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::state::Progress;
use crate::kernel::{Kernel, Result, View, compute};
use crate::store::Split;

const INTERVAL: Duration = Duration::from_secs(2);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(20);
/// Between such stretches of filling, it catches up and moves its bookmark.
const FILL_TIME: Duration = Duration::from_secs(1);
const STEP_TIMEOUT: Duration = Duration::from_secs(60);
const TIDY_INTERVAL: Duration = Duration::from_secs(10);
/// Other replicas delete a bookmark after five minutes.
const RENEW_INTERVAL: Duration = Duration::from_secs(60);
/// A search classifies this many nodes in well under a second, so a smaller fleet is not judged ahead.
const JUDGED_AT_ONCE: usize = 50_000;

pub(crate) async fn run(kernel: &Kernel) {
    tokio::join!(follow(kernel), judge_ahead(kernel));
}

/// Deletes the bookmark, so that the change log is not kept for a replica that has stopped.
pub(crate) async fn leave(kernel: &Kernel) -> Result<()> {
    let Some(id) = kernel.roster.progress.lock().await.bookmark_id else {
        return Ok(());
    };
    kernel
        .write(async move |it| it.delete_bookmark(id).await)
        .await
}

async fn follow(kernel: &Kernel) {
    let (roster, mut marked, mut tidied) = (&kernel.roster, Instant::now(), Instant::now());
    loop {
        let view = kernel.mirror.sync().await;
        let mut is_filling = false;
        if view.is_up && !kernel.health.is_blocked() {
            let stepping = async {
                let stepped = step(kernel, &view).await;
                roster.steps.send_replace(!matches!(stepped, Ok(true)));
                is_filling = stepped?;
                if kernel.mirror.answers.bookmark.is_behind() || marked.elapsed() > RENEW_INTERVAL {
                    move_bookmark(kernel).await?;
                    marked = Instant::now();
                }
                if tidied.elapsed() > TIDY_INTERVAL {
                    tidied = Instant::now();
                    tidy(kernel).await?;
                }
                Ok(())
            };
            let _ = timeout(STEP_TIMEOUT, kernel.in_background(stepping)).await;
        }
        if !is_filling {
            sleep(SHORTEST_INTERVAL).await;
            let _ = timeout(INTERVAL, roster.is_wanted.notified()).await;
        }
    }
}

/// Says whether there is more to fill.
async fn step(kernel: &Kernel, view: &View) -> Result<bool> {
    let (roster, sources) = (&kernel.roster, kernel.roster_sources());
    let progress = &mut *roster.progress.lock().await;
    roster.catch_up(progress, &sources, view.epoch).await?;
    if progress.bookmark_id.is_none() {
        let id = rand::random();
        kernel
            .write(async move |it| it.add_bookmark(id).await)
            .await?;
        progress.bookmark_id = Some(id);
        roster.catch_up(progress, &sources, view.epoch).await?;
    }
    if let Some(reader) = progress.reader.as_mut().filter(|it| it.filled_to.is_some()) {
        reader.fill(&mut kernel.read().await?, FILL_TIME).await?;
        roster.catch_up(progress, &sources, view.epoch).await?;
    }
    Ok(roster.members().is_none())
}

async fn move_bookmark(kernel: &Kernel) -> Result<()> {
    let (bookmark, progress) = (
        &kernel.mirror.answers.bookmark,
        kernel.roster.progress.lock().await,
    );
    let Progress {
        bookmark_id: Some(id),
        epoch,
        reader: Some(reader),
    } = &*progress
    else {
        return Ok(());
    };
    let is_complete = reader.filled_to.is_none() && reader.doubted.is_empty();
    let Some(numbers) = bookmark.make_mark(*epoch, is_complete.then(|| reader.cursor.clone()))
    else {
        return Ok(());
    };
    // A reconnection would go back to the kept mark.
    let oldest = bookmark.kept(|it| it.log.clone()).flatten();
    let (id, needs_from) = (*id, oldest.unwrap_or_else(|| reader.cursor.clone()));
    drop(progress);
    kernel
        .write(async move |it| it.move_bookmark(id, numbers, &needs_from).await)
        .await?;
    bookmark.note_written();
    Ok(())
}

async fn tidy(kernel: &Kernel) -> Result<()> {
    if let Some(reader) = &kernel.roster.progress.lock().await.reader {
        reader.sweep().await?;
    }
    kernel.write(async |it| it.trim_log().await).await
}

/// Goes round the fleet slowly, and gives verdicts to the nodes that lack one, as all do after a change of the rules.
async fn judge_ahead(kernel: &Kernel) {
    let mut after = String::new();
    loop {
        sleep(INTERVAL).await;
        let (view, members) = (kernel.mirror.sync().await, kernel.roster.members());
        let Some(members) = members.filter(|it| view.is_up && it.count() > JUDGED_AT_ONCE) else {
            continue;
        };
        let judging = async {
            let ((rules, _), code) = (kernel.present_rules().await?, kernel.code().await?);
            let split = Split::new(&rules.projection, &members.projection);
            let (verdicts, from) = (
                kernel.roster.verdicts(&rules, &code),
                std::mem::take(&mut after),
            );
            if split.is_all_kept() {
                let judge = move || {
                    let batch = members.after(&from, JUDGED_AT_ONCE);
                    verdicts.judge(&batch, &split)?;
                    Ok(batch
                        .last()
                        .map(|it| it.name.to_string())
                        .unwrap_or_default())
                };
                after = compute(judge).await.flatten()?;
            }
            Ok(())
        };
        let _ = timeout(STEP_TIMEOUT, kernel.in_background(judging)).await;
    }
}
