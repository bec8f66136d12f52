//! The way in for runs' results. A routine one is a read and a write, locks no node, and concerns no replica.

use std::time::Duration;

use chrono::TimeDelta;

use super::rollouts::job;
use super::{ActiveRules, IncomingRun, Kernel, NodeEdit, Result, Transaction};
use crate::engine::cause::{Cause, Signature};
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::Tool;
use crate::engine::runs::{Change, Run, RunLog, RunWarning, ServedAnswer};
use crate::store::{Connection, Pool, RunContext};
use crate::wire::events::kinds::{EventData, EventKind, RunChange};

const STOP_TIMEOUT: Duration = Duration::from_secs(4);

/// A node's log with one more run.
struct Filed {
    before: RunContext,
    log: RunLog,
    run: Run,
}

/// Says whether the result was recorded. It changes an answer only by stopping a roll-out.
pub(crate) async fn take(
    kernel: &Kernel,
    rules: &ActiveRules,
    (name, incoming): (&NodeName, &IncomingRun),
    by: &Signature,
) -> Result<bool> {
    let is_recorded = record(kernel, rules, (name, incoming), by).await?;
    // The job is queued too. This stops the roll-out before the sender is answered, also when it tries again.
    if may_stop_a_rollout(rules, incoming.run()) {
        let stopping = tokio::time::timeout(STOP_TIMEOUT, Box::pin(job::stop_failed(kernel)));
        if !matches!(stopping.await, Ok(Ok(()))) {
            tracing::warn!(node = %name, "roll-outs could not be checked at once; the job will");
        }
    }
    Ok(is_recorded)
}

fn may_stop_a_rollout(rules: &ActiveRules, run: &Run) -> bool {
    let mut rollouts = rules.policy.rollouts();
    run.outcome.is_failure() && rollouts.any(|(_, _, it)| it.state.is_watching())
}

async fn record(
    kernel: &Kernel,
    rules: &ActiveRules,
    (name, incoming): (&NodeName, &IncomingRun),
    by: &Signature,
) -> Result<bool> {
    let _turn = kernel.results.acquire().await;
    // Another result for this node, or its being forgotten, makes the write fail. Then it is judged anew.
    let filed = loop {
        let mut connection = kernel.connect(Pool::Classification).await?;
        let Some(filed) = file(&mut connection, rules, name, incoming).await? else {
            return Ok(false);
        };
        let is_saved = if filed.is_routine() && !may_stop_a_rollout(rules, &filed.run) {
            filed.save(&mut connection, name).await?
        } else {
            drop(connection);
            Box::pin(filed.save_with_events(kernel, name, by)).await?
        };
        if is_saved {
            break filed;
        }
    };
    let Filed { run, log, .. } = filed;
    // A node's first run may well have had a change behind it.
    let is_needless = run.needless && log.runs.len() > 1;
    let needless_restarts = if is_needless { run.restarts } else { 0 };
    (kernel.metrics).ran(run.tool.as_str(), run.outcome.as_str(), needless_restarts);
    Ok(true)
}

async fn file(
    connection: &mut Connection,
    rules: &ActiveRules,
    name: &NodeName,
    incoming: &IncomingRun,
) -> Result<Option<Filed>> {
    let before = connection.run_context(name, incoming.run()).await?;
    let run = incoming.dated_against(before.log.runs.first());
    if predates_forgetting(&run, &before) {
        return Ok(None);
    }
    let may_be_blamed = run.outcome.is_failure() && !before.log.has(RunWarning::Failing);
    let mut served = None;
    if let Some((id, since, placement)) = &before.served {
        let answer = served.insert(ServedAnswer {
            id: *id,
            environment: placement.environment.clone(),
            since: *since,
            moved_by: None,
            changed_by: None,
        });
        if may_be_blamed {
            let moved_to = placement.environment.clone();
            answer.moved_by = change(connection, &placement.placed_by, moved_to).await?;
            answer.changed_by = change(connection, &placement.cause, None).await?;
        }
    }
    let (mut log, is_salt) = (before.log.clone(), run.tool == Tool::Salt);
    let is_alias =
        |ours: &EnvName, theirs: &EnvName| is_salt && rules.policy.saltenv(ours) == theirs;
    let filed = log.add(run, served.as_ref(), is_alias);
    Ok(filed.map(|run| Filed { before, log, run }))
}

/// A run that was under way when its node was forgotten does not bring the node back.
fn predates_forgetting(run: &Run, context: &RunContext) -> bool {
    let seconds = run.seconds.filter(|_| !context.exists).unwrap_or_default();
    let length = TimeDelta::milliseconds((seconds.min(86_400.0) * 1e3) as i64);
    context.forgotten_at >= Some(run.at - length)
}

async fn change(
    connection: &mut Connection,
    cause: &Cause,
    moved_to: Option<EnvName>,
) -> Result<Option<Change>> {
    let policy_version = match EventKind::named(&cause.kind) {
        Some(EventKind::PolicyApplied) => connection.version_signed_at(cause.by.at).await?,
        _ if cause.kind == "first_contact" => return Ok(None),
        _ => None,
    };
    Ok(Some(Change {
        kind: cause.kind.clone(),
        actor: cause.by.actor.clone(),
        at: cause.by.at,
        policy_version,
        moved_to,
    }))
}

impl Filed {
    fn is_routine(&self) -> bool {
        self.before.log.health.is_some() && self.events().next().is_none()
    }

    fn events(&self) -> impl Iterator<Item = EventData> {
        RunWarning::ALL.into_iter().filter_map(|warning| {
            let event = match (warning, self.before.log.has(warning), self.log.has(warning)) {
                (RunWarning::Failing, false, true) => EventData::NodeFailing,
                (RunWarning::Failing, true, false) => EventData::NodeRecovered,
                (RunWarning::Flipping, false, true) => EventData::NodeFlipping,
                (RunWarning::Strayed, false, true) => EventData::NodeStrayed,
                _ => return None,
            };
            let failing = self.log.health.as_ref()?.failing.as_ref();
            let blamed = failing.and_then(|it| it.after.as_ref());
            let blamed = blamed.filter(|_| warning == RunWarning::Failing);
            Some(event(RunChange {
                tool: self.run.tool,
                cause: blamed.map(|it| it.kind.clone()),
                caused_at: blamed.map(|it| it.at),
                after: self.run.without_error(),
            }))
        })
    }

    async fn save(&self, connection: &mut Connection, name: &NodeName) -> Result<bool> {
        let saving = connection.save_runs((name, self.run.tool), self.before.version, &self.log);
        Ok(saving.await?)
    }

    async fn save_with_events(
        &self,
        kernel: &Kernel,
        name: &NodeName,
        by: &Signature,
    ) -> Result<bool> {
        let names = std::slice::from_ref(name);
        let mut transaction =
            Transaction::for_nodes(kernel, Pool::Classification, names, false).await?;
        let mut failed = Vec::new();
        let step = |edit: &mut NodeEdit| {
            if let Some((_, since, _)) = self.before.served {
                failed = (edit.rules).rollouts_failed_by(
                    &edit.state.node,
                    (&self.run, since),
                    &self.log,
                );
            }
            self.note(edit, by)
        };
        let mut outcomes = transaction.edit(names, step).await?;
        let is_current = outcomes.pop().map_or(Ok(false), |(_, outcome)| outcome)?;
        let connection = &mut transaction.connection;
        if !is_current || !self.save(connection, name).await? {
            return Ok(false);
        }
        if !failed.is_empty() && connection.add_rollout_failure(&failed, name).await? {
            connection.queue_job(job::JOB).await?;
        }
        transaction.has_written = true;
        transaction.commit().await.map(|_| true)
    }

    /// Says whether the node is still the one that the run was filed for.
    fn note(&self, edit: &mut NodeEdit, by: &Signature) -> Result<bool> {
        // A node that another classifier serves becomes known by its runs.
        if !edit.existed {
            let node = &mut edit.state.node;
            node.seen_at = Some(self.run.at);
            node.machine = (self.run.tool == Tool::Salt).then(Default::default);
        }
        for event in self.events() {
            let served = &self.run.served;
            let applied = match event.kind() {
                EventKind::NodeStrayed => self.run.ended_in(),
                _ => served.as_ref(),
            };
            edit.record_move(&event, by, served.clone(), applied.cloned())?;
        }
        Ok(edit.forgotten_at == self.before.forgotten_at)
    }
}
