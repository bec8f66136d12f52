//! The figures that monitoring reads.

use std::time::Duration;

use super::nodes::overview::is_undeployed;
use super::{Error, ErrorKind, Monitor, NoSecrets, Permit, Redacted, Result};
use crate::engine::node::SILENT_AFTER;
use crate::engine::rollouts::progress::RolloutState;
use crate::engine::runs::RunWarning;
use crate::engine::status::{Status, WarningKind};
use crate::kernel::Kernel;
use crate::store::{Cohort, Pool};

/// A scrape must not hang on a busy pool.
const COUNT_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct MetricsText(pub String);

impl NoSecrets for MetricsText {}

pub(crate) async fn metrics(permit: &Permit<Monitor>) -> Result<Redacted<MetricsText>> {
    let metrics = &permit.kernel.metrics;
    let is_writable = permit.view.is_up && permit.kernel.health.fault().is_none();
    metrics.database_up.set(is_writable.into());
    metrics.database_readable.set(permit.view.is_up.into());
    for (pool, name) in [
        (Pool::Classification, "classification"),
        (Pool::Administration, "administration"),
    ] {
        let (open, idle) = permit.kernel.store.pool_state(pool);
        metrics.pool(name, open, idle);
    }
    let counting = async {
        let mut connection = permit.read().await?;
        let (held, pinned) = connection.count_holds_and_pins().await?;
        metrics.held_nodes.set(held);
        metrics.pinned_nodes.set(pinned);
        metrics.oldest_format.set(connection.oldest_format().await?);
        metrics.warned(WarningKind::Held.as_str(), held.unsigned_abs());
        let hooks = connection.webhooks(None, false).await?.into_iter();
        metrics
            .webhooks(hooks.map(|it| (it.shown.subscription.name.to_string(), it.shown.failures)));
        let found = connection.run_warnings().await?;
        for warning in RunWarning::ALL.map(RunWarning::as_str) {
            let nodes = found.iter().find(|it| it.warning == warning);
            metrics.warned(warning, nodes.map_or(0, |it| it.count));
        }
        drop(connection);
        take_census(permit).await
    };
    if permit.view.is_up {
        // On a failure the gauges keep their last values.
        let _ = tokio::time::timeout(COUNT_TIMEOUT, counting).await;
    }
    Ok(MetricsText(metrics.encode().map_err(Error::internal)?).into())
}

/// Comes last in a scrape, as it reads a row of every node.
async fn take_census(permit: &Permit<Monitor>) -> Result<()> {
    let (metrics, rules) = (&permit.kernel.metrics, permit.rules().await?);
    for state in RolloutState::ALL {
        let rollouts = rules
            .policy
            .rollouts()
            .filter(|(_, _, it)| it.state == state);
        metrics.rollouts_in(state.as_str(), rollouts.count());
    }
    let census = permit
        .read()
        .await?
        .census(permit.now() - SILENT_AFTER)
        .await?;
    let count = |counts: &dyn Fn(Status, &Cohort) -> bool| {
        let counted = census
            .iter()
            .filter(|(status, cohort)| counts(*status, cohort));
        counted.map(|(_, cohort)| cohort.count).sum()
    };
    for status in Status::ALL {
        metrics.nodes_with(status.as_str(), count(&|found, _| found == status));
    }
    let undeployed = count(&|status, it| status != Status::Destroyed && is_undeployed(&rules, it));
    metrics.warned(WarningKind::Undeployed.as_str(), undeployed);
    let without_facts = count(&|status, it| status != Status::Destroyed && it.lacks_facts);
    metrics.warned(WarningKind::NoFacts.as_str(), without_facts);
    Ok(())
}

pub(crate) async fn require_ready(kernel: &Kernel) -> Result<()> {
    let state = match kernel.mirror.sync().await.is_up {
        true if kernel.health.fault().is_none() => return Ok(()),
        true => "unavailable for writes",
        false => "unavailable",
    };
    let detail = format!("the database is {state}; known nodes still get their last answers");
    Err(Error::new(ErrorKind::Unavailable, detail))
}
