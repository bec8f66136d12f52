//! Writes the changes of roll-outs, each with its event. All need [`Transaction::bulk`].

use std::collections::BTreeSet;

use crate::engine::cause::Signature;
use crate::engine::node::Tool;
use crate::engine::policy::Policy;
use crate::engine::rollouts::admission::Admission;
use crate::engine::rollouts::decision::Evidence;
use crate::engine::rollouts::progress::{Progress, RolloutState};
use crate::kernel::{NodeEdit, Result, Transaction};
use crate::wire::events::kinds::{EventData, RolloutChange};
use crate::wire::policy::Tally;
use crate::wire::rollouts::{RolloutRecord, RolloutShare};

/// What a step rests on, for its event.
#[derive(Default)]
pub(crate) struct Grounds {
    pub evidence: Option<Evidence>,
    pub failed: Option<Tally>,
}

fn event(
    group: &str,
    old: Option<&Progress>,
    new: &Progress,
    restarts: bool,
    grounds: Grounds,
) -> EventData {
    use RolloutState::*;
    let kind = match (old, new.state) {
        (None, _) => EventData::RolloutStarted,
        _ if restarts => EventData::RolloutRestarted,
        (_, Halted) => EventData::RolloutHalted,
        (_, RolledBack) => EventData::RolloutRolledBack,
        (_, Complete) => EventData::RolloutCompleted,
        (Some(old), _) if old.percent < new.percent => EventData::RolloutAdvanced,
        (_, Paused) => EventData::RolloutPaused,
        (_, Running) => EventData::RolloutResumed,
    };
    kind(RolloutChange {
        group: group.to_owned(),
        before: old.map(RolloutShare::from),
        after: RolloutRecord {
            state: new.state,
            percent: new.percent,
            evidence: grounds.evidence,
            failed: grounds.failed,
        },
    })
}

/// Takes one roll-out to its next state, and ends the holds that this concerns.
pub(crate) async fn take(
    transaction: &mut Transaction<'_>,
    group: &str,
    new: Progress,
    grounds: Grounds,
) -> Result<()> {
    let before = transaction.rules.clone();
    let Some((_, old)) = before.policy.rollout(group) else {
        return Ok(());
    };
    let restarts = new.edited_at != old.edited_at;
    let connection = &mut transaction.connection;
    connection.save_rollout(group, Some(&new)).await?;
    if restarts || (new.state.is_watching() && !old.state.is_watching()) {
        connection.clear_rollout_failures(group).await?;
    }
    let (event, by) = (
        event(group, Some(old), &new, restarts, grounds),
        new.by.clone(),
    );
    transaction.record(&event, &by, None)?;
    let mut rules = before.rules.clone();
    rules.policy.update_progress(group, new);
    transaction.rules = before.replaced_by(rules);
    transaction
        .review_holds(before, event.kind(), &by)
        .await
        .map(drop)
}

/// Stores the roll-outs of the transaction's rules, which have replaced the policy `old`.
pub(crate) async fn follow_policy(
    transaction: &mut Transaction<'_>,
    old: &Policy,
    by: &Signature,
) -> Result<()> {
    let rules = transaction.rules.clone();
    let (before, after) = (old.progress_by_name(), rules.policy.progress_by_name());
    if transaction.is_dry_run() {
        return Ok(());
    }
    for group in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        let (was, is) = (before.get(group), after.get(group));
        // Also saved when it is as before, since its terms or its nodes may differ.
        transaction.connection.save_rollout(group, is).await?;
        if was.is_none() || is.is_none() {
            transaction.connection.clear_rollout_failures(group).await?;
        }
        let Some(is) = is.filter(|is| was.map(RolloutShare::from) != Some((*is).into())) else {
            continue;
        };
        transaction.record(&event(group, was, is, false, Grounds::default()), by, None)?;
        if was.is_none() && is.state != RolloutState::Complete && old.index_of(group).is_some() {
            admit_present_members(transaction, group, is).await?;
        }
    }
    Ok(())
}

/// The nodes that a group had before its roll-out began have been served the change, so a halt must keep them.
async fn admit_present_members(
    transaction: &mut Transaction<'_>,
    group: &str,
    progress: &Progress,
) -> Result<()> {
    for tool in Tool::BOTH {
        let names = transaction
            .connection
            .nodes_served_with(group, tool)
            .await?;
        let admit = |edit: &mut NodeEdit| {
            let admissions = edit.state.node.admissions.entry(tool).or_default();
            admissions.retain(|it| it.group != group);
            admissions.push(Admission {
                group: group.to_owned(),
                first: progress.began_at,
                edition: None,
                since: progress.began_at,
                is_overridden: false,
            });
            Ok(())
        };
        // A node that is unreadable is served nothing anyway.
        transaction.edit(&names, admit).await?;
    }
    Ok(())
}
