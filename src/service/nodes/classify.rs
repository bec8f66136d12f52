//! Answers Puppet and Salt: from memory, else from a read, else in a transaction, and in an outage stale.

use std::time::Duration;

use super::uploads::fetch_missing_facts;
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::kernel::answering::collision;
use crate::service::{Ask, Error, ErrorKind, Permit, Question, Reply, Result};
use crate::store::CheckIn;
use crate::wire::nodes::classify::ReportOutcome;

/// How long a node that has a last answer waits for a fresh one. With the reply, that stays within 2 s.
const FRESH_TIMEOUT: Duration = Duration::from_millis(1700);
/// A node without one has nothing to gain from a quick refusal.
const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// Storing a report takes time even in a healthy database, so each whole mebibyte adds this.
const TIME_A_MEBIBYTE: Duration = Duration::from_millis(500);

/// Whether the request may be answered from the database.
fn is_up(permit: &Permit<Ask>) -> bool {
    permit.view.is_up && !permit.kernel.health.is_blocked()
}

pub(crate) async fn classify(permit: &Permit<Ask>, question: Question<'_>) -> Result<Reply> {
    let name: NodeName = question.id.parse()?;
    let cache = &permit.kernel.mirror.answers;
    if question.tool == Tool::Salt
        && (permit.view.is_caught_up || !permit.view.is_up)
        && let Some(rival) = cache.rival_spelling(&name, question.id)
    {
        return Err(collision(question.id, &rival));
    }
    let remembered = (question.report.is_none() && is_up(permit))
        .then(|| {
            let current = cache.current(&name, question.tool, &permit.view);
            current.or_else(|| question.recall(&permit.kernel, &name, &permit.view))
        })
        .flatten();
    let reply = match remembered {
        Some(answer) => Reply::fresh(answer),
        // Boxed, so that the common case above does not carry the transaction's large state.
        None => Box::pin(ask_database(permit, &name, &question)).await?,
    };
    if !question.dry_run {
        let (kernel, source) = (&permit.kernel, reply.known.source.as_str());
        let metrics = &kernel.metrics;
        metrics.answered(question.tool.as_str(), source, reply.is_stale);
        reply.report.inspect(|it| metrics.reported(it.as_str()));
        // A report from before the node was forgotten is no check-in of a new node with that name.
        if reply.report != Some(ReportOutcome::Forgotten) {
            let (at, caller) = (permit.now(), permit.name().clone());
            let check_in = CheckIn { at, caller };
            kernel.check_ins.note(&name, question.tool, check_in);
        }
    }
    Ok(reply)
}

/// The last answer that any replica served. It counts as no check-in.
pub(crate) async fn last_answer(permit: &Permit<Ask>, id: &str) -> Result<Reply> {
    let name: NodeName = id.parse()?;
    match permit.kernel.mirror.answers.last(&name, Tool::Puppet) {
        _ if permit.view.is_up && !permit.view.is_caught_up => Err(Error::new(
            ErrorKind::Overloaded,
            "this replica is catching up with the database",
        )),
        Some(known) => Ok(Reply {
            known,
            is_stale: !is_up(permit),
            report: None,
        }),
        None if permit.view.is_up => Err(Error::not_found(format!(
            "`{name}` has not been served an environment"
        ))),
        None => Err(Error::outage()),
    }
}

async fn ask_database(
    permit: &Permit<Ask>,
    name: &NodeName,
    question: &Question<'_>,
) -> Result<Reply> {
    let kernel = &permit.kernel;
    let last = || kernel.mirror.answers.last(name, question.tool);
    let mut failure = Error::outage();
    if is_up(permit) {
        let values = question.report.as_ref().and_then(|it| it.values.as_ref());
        let mebibytes = values.map_or(0, |values| values.get().len() >> 20);
        let time = match last() {
            Some(_) => FRESH_TIMEOUT.saturating_sub(permit.view.waited),
            None => FIRST_ANSWER_TIMEOUT,
        };
        let time = time + TIME_A_MEBIBYTE * u32::try_from(mebibytes).unwrap_or_default();
        let answering = kernel
            .health
            .unless_blocked(Box::pin(answer(permit, name, question)));
        match kernel.within(time, answering).await {
            Err(error) if is_failure(&error) => failure = error,
            outcome => return outcome,
        }
    }
    match last() {
        Some(known) => Ok(Reply {
            is_stale: true,
            ..Reply::fresh(known)
        }),
        None if failure.kind == ErrorKind::Internal => Err(failure),
        None => {
            let detail = format!("{failure}, and no earlier answer for `{name}` is known");
            Err(Error::new(ErrorKind::Unavailable, detail)
                .remedy("try again when the database is back"))
        }
    }
}

/// Whether the fault lies with the database or with holdfast, and not with this request or this node.
fn is_failure(error: &Error) -> bool {
    error.kind == ErrorKind::Unavailable
        || (error.kind == ErrorKind::Internal && error.remedy.is_none())
}

async fn answer(permit: &Permit<Ask>, name: &NodeName, question: &Question<'_>) -> Result<Reply> {
    let kernel = &permit.kernel;
    fetch_missing_facts(permit, name, question).await;
    let mut is_last_try = false;
    loop {
        let error = match question
            .answer(kernel, name, &permit.view, permit.name())
            .await
        {
            Err(error) if is_failure(&error) => error,
            outcome => return outcome,
        };
        if !kernel.mirror.sync().await.is_up {
            return Err(Error::outage());
        }
        // A pooled connection may have died unnoticed, so a failure is retried once.
        if std::mem::replace(&mut is_last_try, true) {
            tracing::error!(node = %name, %error, "cannot give a fresh answer");
            kernel.health.note_failure(&error);
            return Err(error);
        }
    }
}
