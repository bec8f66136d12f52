//! Works out an answer that the mirror cannot vouch for: without a lock if it is as before, and otherwise under the node's.

use super::facts::Clock;
use super::intake::{Intake, Offered, Origin};
use super::mirror::CachedAnswer;
use super::mirror::follower::IDLE_INTERVAL;
use super::routine::Unlocked;
use super::serving::{Prepared, serve};
use super::transaction::Locked;
use super::{ActiveRules, Error, IncomingFacts, Kernel, Result, Transaction, View};
use crate::engine::cause::Signature;
use crate::engine::names::{NodeName, quoted};
use crate::engine::node::Tool;
use crate::engine::transitions::NodeState;
use crate::store::{PART_BYTES, Pool, StoredNode};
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
        let intake = Intake {
            origin: Origin::Agent(self.tool, self.id),
            by: Signature {
                actor: asker.to_owned(),
                at: view.now,
                reason: None,
            },
            arrived: view.now,
            dry_run: self.dry_run,
        };
        if self.may_be_routine(kernel, name)
            && let Some(reply) = self
                .answer_if_unchanged(kernel, name, view, &intake)
                .await?
        {
            return Ok(reply);
        }
        self.answer_under_lock(kernel, name, view, intake).await
    }

    fn may_be_routine(&self, kernel: &Kernel, name: &NodeName) -> bool {
        let Some(report) = &self.report else {
            return true;
        };
        !self.dry_run
            && report.values.iter().all(|it| it.get().len() <= PART_BYTES)
            && kernel.mirror.answers.last(name, self.tool).is_some()
            && kernel.guesses.are_worthwhile()
    }

    /// After a restart or a change of policy most answers are as before. The roster then shows that without a query.
    pub(crate) fn recall(
        &self,
        kernel: &Kernel,
        name: &NodeName,
        view: &View,
    ) -> Option<CachedAnswer> {
        let rules = kernel.rules.get(view.rules_stamp)?;
        let stored = kernel.roster.recall(name, view)?;
        let answer = self.confirm_if_unchanged(kernel, &rules, &stored, view);
        // The mirror knows whether the roster's record is the latest.
        answer
            .ok()?
            .and(kernel.mirror.answers.current(name, self.tool, view))
    }

    /// The same by reading the node, which takes no lock.
    async fn answer_if_unchanged(
        &self,
        kernel: &Kernel,
        name: &NodeName,
        view: &View,
        intake: &Intake<'_>,
    ) -> Result<Option<Reply>> {
        let (pool, cache) = (Pool::Classification, &kernel.mirror.answers);
        let rules = kernel.rules_at(pool, view.rules_stamp).await?;
        let mut connection = kernel.connect(pool).await?;
        let row = connection.row(name, &rules.projection).await?;
        let stored = row.decode(&rules.projection)?;
        self.check_spelling(&stored.state)?;
        cache.learn(name, &stored.state.node, (view.epoch, stored.revision));
        let known = self.confirm_if_unchanged(kernel, &rules, &stored, view);
        let Some(facts) = &self.report else {
            return Ok(known?.map(Reply::fresh));
        };
        // The report may mend what kept the node from getting an answer.
        let Ok(Some(known)) = known else {
            return Ok(None);
        };
        let unlocked = Unlocked {
            connection,
            rules,
            row,
            stored,
        };
        let outcome = unlocked.take(kernel, intake, facts).await?;
        Ok(outcome.map(|outcome| Reply {
            report: Some(outcome),
            ..Reply::fresh(known)
        }))
    }

    fn confirm_if_unchanged(
        &self,
        kernel: &Kernel,
        rules: &ActiveRules,
        stored: &StoredNode,
        view: &View,
    ) -> Result<Option<CachedAnswer>> {
        let (name, cache) = (&stored.state.name, &kernel.mirror.answers);
        let node = &stored.state.node;
        let needs_write = rules.due(node, view.now).is_some()
            || node.is_destroyed()
            || node.contact[self.tool].moved_by.is_some();
        if needs_write || node.served(self.tool).is_none() {
            return Ok(None);
        }
        let version = (view.epoch, stored.revision);
        if let Some(answer) = cache.confirmed(name, self.tool, version, rules.stamp) {
            return Ok(Some(answer));
        }
        let decision = rules.decide(&stored.state.subject(), self.tool);
        let prepared = Prepared::new(rules, &stored.state, decision, cache)?;
        if !prepared.was_served(rules, node) {
            return Ok(None);
        }
        cache.confirm(name, self.tool, version, rules.stamp);
        Ok(Some(prepared.cached))
    }

    async fn answer_under_lock(
        &self,
        kernel: &Kernel,
        name: &NodeName,
        view: &View,
        mut intake: Intake<'_>,
    ) -> Result<Reply> {
        let (tool, facts, cache) = (self.tool, self.report.as_ref(), &kernel.mirror.answers);
        let (mut transaction, Locked { stored, text }) =
            Transaction::on_node(kernel, Pool::Classification, name).await?;
        self.check_spelling(&stored.state)?;
        let now = transaction.now;
        let stamp = transaction.rules.stamp;
        let mut version = (view.epoch, stored.revision);
        intake.by.at = now;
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
