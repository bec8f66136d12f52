//! Facts that come by another way than with the request for an answer: from Foreman's `node.rb`, or from PuppetDB.

use std::collections::BTreeMap;

use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::kernel::intake::{Intake, Origin};
use crate::kernel::{IncomingFacts, Kernel, system_signature};
use crate::service::{Ask, Error, Permit, Question, Result};
use crate::store::{Pool, Projection};
use crate::wire::nodes::classify::ReportOutcome;

pub(crate) async fn take_upload(
    permit: &Permit<Ask>,
    name: &NodeName,
    facts: IncomingFacts,
) -> Result<ReportOutcome> {
    let (kernel, by) = (&permit.kernel, permit.sign(None)?);
    let outcome = match facts.values {
        Some(_) => store(kernel, name, &facts, Origin::Upload, by).await?,
        None => ReportOutcome::Empty,
    };
    kernel.metrics.reported(outcome.as_str());
    Ok(outcome)
}

/// Asks PuppetDB about a node that has no cached facts, so that even its first answer is right.
/// After a failure, the question is answered as any first contact is.
pub(super) async fn fetch_missing_facts(
    permit: &Permit<Ask>,
    name: &NodeName,
    question: &Question<'_>,
) {
    let brings_facts = (question.report.as_ref()).is_some_and(|facts| facts.values.is_some());
    let may_help = question.tool == Tool::Puppet && !brings_facts && !question.dry_run;
    let (kernel, nothing) = (&permit.kernel, Projection::default());
    let Some(source) = (kernel.fallback.get()).filter(|_| may_help && permit.view.is_up) else {
        return;
    };
    let fetching = async {
        let stored = kernel
            .read_node(Pool::Classification, name, &nothing)
            .await?;
        if stored.state.node.contact.puppet.report.is_none()
            && let Some(found) = source.facts_of(name).await
        {
            let origin = Origin::Import(Tool::Puppet, Some("PuppetDB".to_owned()));
            let by = system_signature(permit.now(), None);
            store(kernel, name, &IncomingFacts::imported(found)?, origin, by).await?;
        }
        Ok::<_, Error>(())
    };
    if let Ok(Err(error)) = kernel.unless_outage(Box::pin(fetching)).await {
        tracing::warn!(node = %name, %error, "cannot use the facts from PuppetDB");
    }
}

async fn store(
    kernel: &Kernel,
    name: &NodeName,
    facts: &IncomingFacts,
    origin: Origin<'_>,
    by: Signature,
) -> Result<ReportOutcome> {
    let intake = Intake {
        origin,
        arrived: by.at,
        by,
        dry_run: false,
    };
    let facts = BTreeMap::from([(name, facts)]);
    let mut receipts = intake.store(kernel, Pool::Classification, &facts).await?;
    let receipt = receipts.remove(name).transpose()?.unwrap_or_default();
    receipt.outcome.ok_or_else(|| Error::unknown_node(name))
}
