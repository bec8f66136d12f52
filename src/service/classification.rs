//! Answers Puppet and Salt: from memory, else from a read, else in a transaction, and in an outage stale.

use super::edit::NodeEdit;
use super::replica::Known;
use super::reports::{Clock, Report};
use super::serving::Prepared;
use super::{Ask, Error, ErrorKind, Permit, Result, Service};
use crate::engine::names::{NodeName, quoted};
use crate::engine::node::{Node, Signature, Tool};
use crate::engine::transitions::Gathering;
use crate::store::{Batch, CheckIn, Lane, Lock, LockedNode, Projection, Session, StoredNode};
use crate::wire::reports::ReportOutcome;

pub struct Question<'a> {
    pub tool: Tool,
    /// The certname or minion id, as it was sent.
    pub id: &'a str,
    pub report: Option<Report>,
    /// Answers without storing or counting anything.
    pub dry_run: bool,
}

pub struct Reply {
    pub known: Known,
    pub is_stale: bool,
    pub report: Option<ReportOutcome>,
}

impl Reply {
    fn fresh(known: Known) -> Self {
        Self {
            known,
            is_stale: false,
            report: None,
        }
    }
}

pub(super) fn collision(id: &str, rival: &str) -> Error {
    Error::new(
        ErrorKind::Conflict,
        format!(
            "the minion id {} differs only in case from {}, which has reported",
            quoted(id),
            quoted(rival)
        ),
    )
    .remedy("give the minion another id, or forget the other node if it is gone")
}

impl Question<'_> {
    fn check_spelling(&self, name: &NodeName, node: &Node) -> Result<()> {
        match self.tool {
            Tool::Salt => node
                .spellings()
                .rival(name, self.id)
                .map_or(Ok(()), |rival| Err(collision(self.id, rival))),
            Tool::Puppet => Ok(()),
        }
    }
}

impl Service {
    pub async fn classify(&self, permit: &Permit<Ask>, question: Question<'_>) -> Result<Reply> {
        let name: NodeName = question.id.parse()?;
        let mirror = &self.replica.mirror;
        if question.tool == Tool::Salt
            && (permit.view.is_caught_up || !permit.view.is_up)
            && let Some(rival) = mirror.rival_spelling(&name, question.id)
        {
            return Err(collision(question.id, &rival));
        }
        let remembered = question
            .report
            .is_none()
            .then(|| mirror.current(&name, question.tool, &permit.view))
            .flatten();
        let reply = match remembered {
            Some(known) => Reply::fresh(known),
            // Boxed, so that the common case above does not carry the transaction's large state.
            None => Box::pin(self.ask_database(permit, &name, &question)).await?,
        };
        if !question.dry_run {
            self.metrics.answered(
                question.tool.as_str(),
                reply.known.source.as_str(),
                reply.is_stale,
            );
            reply
                .report
                .inspect(|outcome| self.metrics.reported(outcome.as_str()));
            // A report from before the node was forgotten says nothing about whatever has its name now.
            if reply.report != Some(ReportOutcome::Forgotten) {
                let (at, caller) = (permit.now(), permit.name().clone());
                self.check_ins
                    .note(&name, question.tool, CheckIn { at, caller });
            }
        }
        Ok(reply)
    }

    /// The last answer that any replica served. It counts as no check-in.
    pub async fn last_answer(&self, permit: &Permit<Ask>, id: &str) -> Result<Reply> {
        let name: NodeName = id.parse()?;
        match self.replica.mirror.last(&name, Tool::Puppet) {
            _ if permit.view.is_up && !permit.view.is_caught_up => Err(Error::new(
                ErrorKind::Overloaded,
                "this replica is catching up with the database",
            )),
            Some(known) => Ok(Reply {
                known,
                is_stale: !permit.view.is_up,
                report: None,
            }),
            None if permit.view.is_up => Err(Error::new(
                ErrorKind::NotFound,
                format!("`{name}` has not been served an environment"),
            )),
            None => Err(Error::outage()),
        }
    }

    async fn ask_database(
        &self,
        permit: &Permit<Ask>,
        name: &NodeName,
        question: &Question<'_>,
    ) -> Result<Reply> {
        self.fetch_missing_facts(permit, name, question).await;
        let mut view = permit.view;
        // A pooled connection may have died unnoticed, so one failure is worth a second try.
        for is_last_try in [false, true] {
            if !view.is_up {
                break;
            }
            match self
                .unless_outage(self.answer(permit, name, question))
                .await
            {
                Err(_) => break,
                Ok(Err(error)) if error.kind == ErrorKind::Unavailable => {
                    view = self.replica.sync().await;
                    if view.is_up && is_last_try {
                        return Err(error);
                    }
                }
                Ok(outcome) => return outcome,
            }
        }
        let known = self
            .replica
            .mirror
            .last(name, question.tool)
            .ok_or_else(|| {
                Error::new(
                    ErrorKind::Unavailable,
                    format!(
                        "the database is unavailable, and no earlier answer for `{name}` is known"
                    ),
                )
                .remedy("try again when the database is back")
            })?;
        Ok(Reply {
            known,
            is_stale: true,
            report: None,
        })
    }

    async fn answer(
        &self,
        permit: &Permit<Ask>,
        name: &NodeName,
        question: &Question<'_>,
    ) -> Result<Reply> {
        if question.report.is_none()
            && let Some(known) = self.answer_if_unchanged(permit, name, question).await?
        {
            return Ok(Reply::fresh(known));
        }
        self.answer_under_lock(permit, name, question).await
    }

    /// After a restart or a change of policy most answers are as before, and need no lock and no write.
    async fn answer_if_unchanged(
        &self,
        permit: &Permit<Ask>,
        name: &NodeName,
        question: &Question<'_>,
    ) -> Result<Option<Known>> {
        let current = self
            .rules_at(Lane::Classification, permit.view.rules_stamp)
            .await?;
        let stored = self
            .store
            .read(Lane::Classification)
            .await?
            .node(name, &current.projection)
            .await?;
        let node = &stored.state.node;
        question.check_spelling(name, node)?;
        let has_news = node.has_expired_pin(permit.now())
            || node.is_destroyed()
            || node.contact[question.tool].moved_by.is_some();
        if has_news || node.served(question.tool).is_none() {
            return Ok(None);
        }
        let decision = current.rules.decide(&stored.state.subject(), question.tool);
        let prepared = Prepared::new(
            &current.rules,
            &stored.state,
            decision,
            &self.replica.mirror,
        )?;
        if !prepared.was_served(node) {
            return Ok(None);
        }
        self.replica.mirror.confirm(
            name,
            question.tool,
            (permit.view.epoch, stored.revision),
            current.stamp,
        );
        Ok(Some(prepared.known))
    }

    async fn answer_under_lock(
        &self,
        permit: &Permit<Ask>,
        name: &NodeName,
        question: &Question<'_>,
    ) -> Result<Reply> {
        let tool = question.tool;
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
        let outcome = question
            .report
            .as_ref()
            .map(|report| report.judge(&stored, tool, clock));
        let accepted = question
            .report
            .as_ref()
            .filter(|_| outcome == Some(ReportOutcome::Stored));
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
        let judged = question.report.as_ref().zip(outcome);
        if let Some(trusted) =
            judged.and_then(|(report, outcome)| report.trusted_for(&original, outcome))
        {
            edit.take_trusted(trusted, &by)?;
        }
        if let Some((report, values)) = accepted.zip(values) {
            let gathering = Gathering {
                collected_in: report.collected_in.clone(),
                run: report.run.clone(),
                at: now,
            };
            if tool == Tool::Salt {
                edit.state.node.minion_id = Some(question.id.to_owned());
            }
            edit.take_report(
                tool,
                values,
                report.stamp(clock.arrived),
                (tool == Tool::Puppet).then_some(gathering),
                tool.root().word(),
                &by,
            )?;
        }
        let version = (permit.view.epoch, stored.revision);
        // A routine report, which changes no result, needs no answer built.
        if !edit.concerns_replicas
            && !question.dry_run
            && outcome == Some(ReportOutcome::Stored)
            && let Some(known) = self
                .replica
                .mirror
                .confirmed(name, tool, version, current.stamp)
        {
            edit.state.node.seen_at = Some(now);
            session.commit_quietly(name, &edit.state.node).await?;
            return Ok(Reply {
                known,
                is_stale: false,
                report: outcome,
            });
        }
        let prepared = Prepared::new(
            &current.rules,
            &edit.state,
            edit.decide(tool),
            &self.replica.mirror,
        )?;
        let reply = Reply {
            known: prepared.known.clone(),
            is_stale: false,
            report: outcome,
        };
        if question.dry_run || (outcome == Some(ReportOutcome::Forgotten) && !stored.exists) {
            return Ok(reply);
        }
        let destroyed_at = original
            .machine
            .as_ref()
            .and_then(|machine| machine.destroyed_at);
        if !judged
            .zip(destroyed_at)
            .is_some_and(|((report, _), time)| report.predates(time, clock))
        {
            edit.note_return(&by)?;
        }
        let has_moved = edit.serve(&mut session, &current, prepared, &by).await?;

        let (concerns_replicas, mut node) = (edit.concerns_replicas, edit.state.node);
        let mut revision = stored.revision;
        if concerns_replicas {
            node.seen_at = Some(now);
            batch.save(name, Some(&node))?;
            revision = self.publish(session, &batch).await?;
            self.metrics.moves.inc_by(has_moved.into());
            if let Some(_kept) = self.replica.mirror.answers_of(&node) {
                self.replica
                    .mirror
                    .update(name, &node, (permit.view.epoch, revision));
            }
        } else if node != original {
            node.seen_at = Some(now);
            session.commit_quietly(name, &node).await?;
        }
        // The next request of a destroyed node must come here, to be flagged.
        if !node.is_destroyed() {
            self.replica
                .mirror
                .confirm(name, tool, (permit.view.epoch, revision), current.stamp);
        }
        Ok(reply)
    }
}

/// Loads the locked node's cached values into `stored`, and stores the accepted report, whose values it returns.
async fn exchange_facts(
    session: &mut Session,
    stored: &mut StoredNode,
    reporter: Tool,
    accepted: Option<&Report>,
    projection: &Projection,
) -> Result<Option<serde_json::Value>> {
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
