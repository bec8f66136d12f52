//! Answers under the node's lock: takes in the report, and puts a new answer on record.

use serde_json::Value;

use super::{Question, Reply};
use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::node::{Node, Tool};
use crate::engine::transitions::Gathering;
use crate::service::edit::NodeEdit;
use crate::service::reports::{Clock, Report};
use crate::service::serving::Prepared;
use crate::service::{Ask, Permit, Result, Service};
use crate::store::{Batch, Lane, Lock, LockedNode, Projection, Session, StoredNode};
use crate::wire::reports::ReportOutcome;

impl Service {
    pub(super) async fn answer_under_lock(
        &self,
        permit: &Permit<Ask>,
        name: &NodeName,
        question: &Question<'_>,
    ) -> Result<Reply> {
        let (tool, report, mirror) = (
            question.tool,
            question.report.as_ref(),
            &self.replica.mirror,
        );
        let mut session = self.store.begin(Lane::Classification, Lock::Node).await?;
        let LockedNode {
            mut stored,
            now,
            rules_stamp,
        } = session.lock_node(name).await?;
        question.check_spelling(name, &stored.state.node)?;
        let current = self.rules.load(&mut session, rules_stamp).await?;
        let clock = Clock {
            arrived: permit.now(),
            now,
        };
        let outcome = report.map(|report| report.judge(&stored, tool, clock));
        let accepted = report.filter(|_| outcome == Some(ReportOutcome::Stored));
        let values = exchange_facts(
            &mut session,
            &mut stored,
            tool,
            accepted,
            &current.projection,
        )
        .await?;

        let (original, mut batch) = (stored.state.node.clone(), Batch::default());
        let mut edit = NodeEdit::open(&current.rules, stored.state, now, &mut batch)?;
        let by = Signature {
            actor: permit.name().to_string(),
            at: now,
            reason: None,
        };
        if let Some((report, outcome)) = report.zip(outcome)
            && let Some(trusted) = report.trusted_for(&original, outcome)
        {
            edit.take_trusted(trusted, &by)?;
        }
        if let Some((report, values)) = accepted.zip(values) {
            edit.take_live_report(question, report, values, clock, &by)?;
        }
        let reply_with = |known| Reply {
            known,
            is_stale: false,
            report: outcome,
        };
        let mut version = (permit.view.epoch, stored.revision);
        // A routine report, which changes no result, needs no answer built.
        if accepted.is_some()
            && !edit.concerns_replicas
            && !question.dry_run
            && let Some(known) = mirror.confirmed(name, tool, version, current.stamp)
        {
            edit.state.node.seen_at = Some(now);
            session.commit_quietly(name, &edit.state.node).await?;
            return Ok(reply_with(known));
        }

        let prepared = Prepared::new(&current.rules, &edit.state, edit.decide(tool), mirror)?;
        let reply = reply_with(prepared.known.clone());
        if question.dry_run || (outcome == Some(ReportOutcome::Forgotten) && !stored.exists) {
            return Ok(reply);
        }
        if !report.is_some_and(|report| predates_destruction(report, &original, clock)) {
            edit.note_return(&by)?;
        }
        let has_moved = edit.serve(&mut session, &current, prepared, &by).await?;

        let (concerns_replicas, mut node) = (edit.concerns_replicas, edit.state.node);
        if concerns_replicas {
            node.seen_at = Some(now);
            batch.save(name, Some(&node))?;
            version.1 = self.publish(session, &batch).await?;
            self.metrics.moves.inc_by(has_moved.into());
            if let Some(_kept) = mirror.answers_of(&node) {
                mirror.update(name, &node, version);
            }
        } else if node != original {
            node.seen_at = Some(now);
            session.commit_quietly(name, &node).await?;
        }
        // The next request of a destroyed node must come here, to be flagged.
        if !node.is_destroyed() {
            mirror.confirm(name, tool, version, current.stamp);
        }
        Ok(reply)
    }
}

impl NodeEdit<'_> {
    fn take_live_report(
        &mut self,
        question: &Question<'_>,
        report: &Report,
        values: Value,
        clock: Clock,
        by: &Signature,
    ) -> Result<()> {
        let tool = question.tool;
        if tool == Tool::Salt {
            self.state.node.minion_id = Some(question.id.to_owned());
        }
        let gathering = (tool == Tool::Puppet).then(|| Gathering {
            collected_in: report.collected_in.clone(),
            run: report.run.clone(),
            at: clock.now,
        });
        let stamp = report.stamp(clock.arrived);
        self.take_report(tool, values, stamp, gathering, tool.root().word(), by)
    }
}

fn predates_destruction(report: &Report, node: &Node, clock: Clock) -> bool {
    let destroyed_at = node
        .machine
        .as_ref()
        .and_then(|machine| machine.destroyed_at);
    destroyed_at.is_some_and(|time| report.predates(time, clock))
}

/// Loads the locked node's cached values into `stored`, and stores the accepted report, whose values it returns.
async fn exchange_facts(
    session: &mut Session,
    stored: &mut StoredNode,
    reporter: Tool,
    accepted: Option<&Report>,
    projection: &Projection,
) -> Result<Option<Value>> {
    let state = &mut stored.state;
    let mut new_values = None;
    for tool in Tool::BOTH {
        let has_cached = state.node.contact[tool].report.is_some();
        if let Some(json) = accepted
            .and_then(|report| report.values.as_ref())
            .filter(|_| tool == reporter)
        {
            let (old, new) = session
                .replace_facts(&state.name, tool, json.get(), projection)
                .await?;
            (state.reported[tool], new_values) = (has_cached.then_some(old), Some(new));
        } else if has_cached {
            state.reported[tool] = Some(session.facts(&state.name, tool, projection).await?);
        }
    }
    Ok(new_values)
}
