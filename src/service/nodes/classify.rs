//! Answers Puppet and Salt: from memory, else from a read, else in a transaction, and in an outage stale.

use super::uploads::fetch_missing_facts;
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::kernel::answering::collision;
use crate::service::{Ask, Error, ErrorKind, Permit, Question, Reply, Result};
use crate::store::CheckIn;
use crate::wire::nodes::classify::ReportOutcome;

pub(crate) async fn classify(permit: &Permit<Ask>, question: Question<'_>) -> Result<Reply> {
    let name: NodeName = question.id.parse()?;
    let cache = &permit.kernel.mirror.answers;
    if question.tool == Tool::Salt
        && (permit.view.is_caught_up || !permit.view.is_up)
        && let Some(rival) = cache.rival_spelling(&name, question.id)
    {
        return Err(collision(question.id, &rival));
    }
    let remembered = question
        .report
        .is_none()
        .then(|| cache.current(&name, question.tool, &permit.view))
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
            is_stale: !permit.view.is_up,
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
    fetch_missing_facts(permit, name, question).await;
    let mut view = permit.view;
    // A pooled connection may have died unnoticed, so a failure is retried once.
    for is_last_try in [false, true] {
        if !view.is_up {
            break;
        }
        let answering = question.answer(&permit.kernel, name, &permit.view, permit.name());
        match permit.kernel.unless_outage(answering).await {
            Err(_) => break,
            Ok(Err(error)) if error.kind == ErrorKind::Unavailable => {
                view = permit.kernel.mirror.sync().await;
                if view.is_up && is_last_try {
                    return Err(error);
                }
            }
            Ok(outcome) => return outcome,
        }
    }
    let last = permit.kernel.mirror.answers.last(name, question.tool);
    let known = last.ok_or_else(|| {
        let detail =
            format!("the database is unavailable, and no earlier answer for `{name}` is known");
        Error::new(ErrorKind::Unavailable, detail).remedy("try again when the database is back")
    })?;
    Ok(Reply {
        known,
        is_stale: true,
        report: None,
    })
}
