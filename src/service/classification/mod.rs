//! Answers Puppet and Salt: from memory, else from a read, else in a transaction, and in an outage stale.

mod transaction;

use super::replica::Known;
use super::reports::Report;
use super::serving::Prepared;
use super::{Ask, Error, ErrorKind, Permit, Result, Service};
use crate::engine::names::{NodeName, quoted};
use crate::engine::node::{Node, Tool};
use crate::store::{CheckIn, Lane};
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
}
