//! The figures that monitoring reads.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::{Error, ErrorKind, Monitor, NoSecrets, Permit, Redacted, Result};
use crate::engine::classify::Rules;
use crate::engine::node::Node;
use crate::engine::rollouts::progress::RolloutState;
use crate::engine::runs::RunWarning;
use crate::engine::status::{Status, WarningKind};
use crate::kernel::Kernel;
use crate::kernel::scan::{Cohorts, Likeness, Scan, Scanned, Seat};
use crate::store::{Pool, Projection};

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

/// What the gauges tell of a node, as it was last served.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Condition {
    status: Status,
    is_undeployed: bool,
    lacks_facts: bool,
}

impl Condition {
    fn of(rules: &Rules, scanned: &Scanned, now: DateTime<Utc>) -> Self {
        let node = scanned.as_ref().ok().map(|view| &view.state.node);
        let living = node.filter(|it| !it.is_destroyed());
        let is_undeployed = |node: &Node| {
            let (tool, served) = (node.main_tool(), node.served(node.main_tool())?);
            let name = rules.tools_name(tool, served.source, served.environment.as_ref()?);
            Some(rules.deployed.lacks(tool, name))
        };
        Self {
            status: scanned
                .as_ref()
                .map_or(Status::Expected, |it| it.status(now)),
            is_undeployed: living.and_then(is_undeployed) == Some(true),
            lacks_facts: living.is_some_and(Node::lacks_report),
        }
    }
}

/// Comes last in a scrape, as it passes over every node.
async fn take_census(permit: &Permit<Monitor>) -> Result<()> {
    let (metrics, rules) = (&permit.kernel.metrics, permit.rules().await?);
    for state in RolloutState::ALL {
        let rollouts = rules
            .policy
            .rollouts()
            .filter(|(_, _, it)| it.state == state);
        metrics.rollouts_in(state.as_str(), rollouts.count());
    }
    let (judge, now, mut cohorts) = (rules.clone(), permit.now(), Cohorts::default());
    let add = move |counts: &mut BTreeMap<Condition, u64>, seat: Seat<'_>| {
        let examine = |node| Ok(Condition::of(&judge, &node, now));
        *counts
            .entry(cohorts.with(seat, examine, |it| *it)?)
            .or_default() += 1;
        Ok(true)
    };
    let mut scan = Scan::new(&rules, Projection::default().with_runs(), now);
    scan.likeness = Some(Likeness::Records);
    let census = scan
        .run_lazily(&permit.kernel, BTreeMap::new(), add)
        .await?;
    let count = |counts: &dyn Fn(&Condition) -> bool| {
        census
            .iter()
            .filter(|(it, _)| counts(it))
            .map(|(_, count)| count)
            .sum()
    };
    for status in Status::ALL {
        metrics.nodes_with(status.as_str(), count(&|it| it.status == status));
    }
    metrics.warned(
        WarningKind::Undeployed.as_str(),
        count(&|it| it.is_undeployed),
    );
    metrics.warned(WarningKind::NoFacts.as_str(), count(&|it| it.lacks_facts));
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
