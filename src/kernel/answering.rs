//! Works out an answer from the database: by a read if it is as before, and otherwise under the node's lock.

use super::facts::Clock;
use super::intake::{Intake, Offered, Origin};
use super::mirror::CachedAnswer;
use super::mirror::follower::IDLE_INTERVAL;
use super::serving::{Prepared, serve};
use super::transaction::Locked;
use super::{Error, IncomingFacts, Kernel, Result, Transaction, View};
use crate::engine::cause::Signature;
use crate::engine::names::{NodeName, quoted};
use crate::engine::node::Tool;
use crate::engine::transitions::NodeState;
use crate::store::Pool;
use crate::wire::nodes::classify::ReportOutcome;

pub struct Question<'a> {
    pub tool: Tool,
    /// The certname or minion id, as it was sent.
    pub id: &'a str,
    pub report: Option<IncomingFacts>,
    /// Answers without storing or counting anything.
    pub dry_run: bool,
}

pub struct Reply {
    pub known: CachedAnswer,
    pub is_stale: bool,
    pub report: Option<ReportOutcome>,
}

impl Reply {
    pub(crate) fn fresh(known: CachedAnswer) -> Self {
        Self {
            known,
            is_stale: false,
            report: None,
        }
    }
}

/// The refusal of a minion id whose other spelling has reported.
pub(crate) fn collision(id: &str, rival: &str) -> Error {
    let (id, rival) = (quoted(id), quoted(rival));
    let detail =
        format!("the minion id {id} differs only in case from {rival}, which has reported");
    Error::conflict(detail)
        .remedy("give the minion another id, or forget the other node if it is gone")
}

impl Question<'_> {
    fn check_spelling(&self, state: &NodeState) -> Result<()> {
        match state.node.spellings().rival(&state.name, self.id) {
            Some(rival) if self.tool == Tool::Salt => Err(collision(self.id, rival)),
            _ => Ok(()),
        }
    }

    /// `view` is the database as of the request's arrival, and `asker` the caller's name.
    pub(crate) async fn answer(
        &self,
        kernel: &Kernel,
        name: &NodeName,
        view: &View,
        asker: &str,
    ) -> Result<Reply> {
        if self.report.is_none()
            && let Some(answer) = self.answer_if_unchanged(kernel, name, view).await?
        {
            return Ok(Reply::fresh(answer));
        }
        self.answer_under_lock(kernel, name, view, asker).await
    }

    /// After a restart or a change of policy most answers are as before, and need no lock and no write.
    async fn answer_if_unchanged(
        &self,
        kernel: &Kernel,
        name: &NodeName,
        view: &View,
    ) -> Result<Option<CachedAnswer>> {
        let (pool, cache) = (Pool::Classification, &kernel.mirror.answers);
        let rules = kernel.rules_at(pool, view.rules_stamp).await?;
        let stored = kernel.read_node(pool, name, &rules.projection).await?;
        self.check_spelling(&stored.state)?;
        let node = &stored.state.node;
        let needs_write = rules.due(node, view.now).is_some()
            || node.is_destroyed()
            || node.contact[self.tool].moved_by.is_some();
        if needs_write || node.served(self.tool).is_none() {
            return Ok(None);
        }
        let decision = rules.decide(&stored.state.subject(), self.tool);
        let prepared = Prepared::new(&rules, &stored.state, decision, cache)?;
        if !prepared.was_served(&rules, node) {
            return Ok(None);
        }
        let version = (view.epoch, stored.revision);
        cache.learn(name, node, version);
        cache.confirm(name, self.tool, version, rules.stamp);
        Ok(Some(prepared.cached))
    }

    async fn answer_under_lock(
        &self,
        kernel: &Kernel,
        name: &NodeName,
        view: &View,
        asker: &str,
    ) -> Result<Reply> {
        let (tool, facts, cache) = (self.tool, self.report.as_ref(), &kernel.mirror.answers);
        let (mut transaction, Locked { stored, text }) =
            Transaction::on_node(kernel, Pool::Classification, name).await?;
        self.check_spelling(&stored.state)?;
        let now = transaction.now;
        let stamp = transaction.rules.stamp;
        let mut version = (view.epoch, stored.revision);
        let intake = Intake {
            origin: Origin::Agent(tool, self.id),
            by: Signature {
                actor: asker.to_owned(),
                at: now,
                reason: None,
            },
            arrived: view.now,
            dry_run: self.dry_run,
        };
        let offered = intake
            .offer(&mut transaction, vec![(stored, facts)])
            .await?;
        let Some(Offered {
            mut edit, outcome, ..
        }) = offered.into_iter().next()
        else {
            return Err(Error::unknown_node(name));
        };
        let reply = |known| Reply {
            report: outcome,
            ..Reply::fresh(known)
        };
        // A routine report, which changes no result, needs no answer built.
        let is_routine =
            outcome == Some(ReportOutcome::Stored) && !edit.must_be_published() && !self.dry_run;
        let mut has_moved = false;
        let answer = match cache
            .confirmed(name, tool, version, stamp)
            .filter(|_| is_routine)
        {
            Some(answer) => answer,
            None => {
                let prepared = Prepared::new(&edit.rules, &edit.state, edit.decide(tool), cache)?;
                let answer = prepared.cached.clone();
                if self.dry_run || (outcome == Some(ReportOutcome::Forgotten) && !edit.existed) {
                    return Ok(reply(answer));
                }
                if prepared.is_guess(&edit.rules, &edit.state) {
                    transaction.save(edit, text.as_deref())?;
                    transaction.commit().await?;
                    let last = cache.last(name, tool).ok_or_else(Error::outage)?;
                    return Ok(Reply {
                        is_stale: true,
                        ..reply(last)
                    });
                }
                let machine = edit.state.node.machine.as_ref();
                let destroyed_at = machine.and_then(|it| it.destroyed_at);
                let clock = Clock {
                    arrived: view.now,
                    now,
                };
                if !facts
                    .zip(destroyed_at)
                    .is_some_and(|(facts, time)| facts.predates(time, clock))
                {
                    edit.note_return(&intake.by)?;
                }
                has_moved = serve(
                    kernel,
                    &mut edit,
                    &mut transaction.connection,
                    prepared,
                    &intake.by,
                )
                .await?;
                answer
            }
        };
        if edit.is_changed() {
            edit.state.node.seen_at = Some(now);
        }
        let node = edit.state.node.clone();
        transaction.save(edit, text.as_deref())?;
        if let Some(revision) = transaction.commit().await? {
            version.1 = revision;
            kernel.metrics.moves.inc_by(has_moved.into());
        }
        cache.learn(name, &node, version);
        // The next request of a destroyed node must come here, to be flagged.
        if !node.is_destroyed() {
            cache.confirm(name, tool, version, stamp);
        }
        if has_moved {
            // Other replicas read the move meanwhile, so that none serves the old environment if the database then fails.
            tokio::time::sleep(IDLE_INTERVAL * 3 / 2).await;
            // After a reconnection, even this replica learns of the move only from the database.
            while cache
                .last(name, tool)
                .is_some_and(|last| last.revision < version.1)
            {
                if !kernel.mirror.sync().await.is_up {
                    return Err(Error::outage());
                }
            }
        }
        Ok(reply(answer))
    }
}
