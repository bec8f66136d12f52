//! The fleet as it was last served, at a cost that does not depend on its facts.

use std::collections::BTreeMap;

use chrono::{DateTime, DurationRound, TimeDelta, Utc};

use crate::engine::classify::Rules;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{Pin, SILENT_AFTER};
use crate::engine::status::Source;
use crate::service::{Error, Permit, Read, Redacted, Result};
use crate::store::{Cohort, NodeRow, Projection, Trouble};

pub const PIN_IS_OLD: TimeDelta = TimeDelta::days(7);
pub const PIN_ENDS_SOON: TimeDelta = TimeDelta::days(1);
const EXAMPLES: usize = 3;

/// A number of nodes, with some of them.
#[derive(Debug, Default)]
pub struct NodeSample {
    pub count: u64,
    pub examples: Vec<(NodeName, Option<Pin>)>,
}

impl NodeSample {
    fn add(&mut self, cohort: &Cohort) {
        self.count += cohort.count;
        self.examples
            .extend(cohort.examples.iter().map(|name| (name.clone(), None)));
        self.examples.sort_by(|left, right| left.0.cmp(&right.0));
        self.examples.truncate(EXAMPLES);
    }
}

#[derive(Debug, Default)]
pub struct Overview {
    pub nodes: u64,
    /// Under `None` are the nodes that have been served no environment.
    pub environments: BTreeMap<Option<EnvName>, u64>,
    pub sources: BTreeMap<Source, u64>,
    pub held: NodeSample,
    pub undeployed: NodeSample,
    pub ending_pins: NodeSample,
    pub old_pins: NodeSample,
    pub silent: NodeSample,
    pub without_facts: NodeSample,
    pub policy_version: i64,
    /// When the audit trail begins.
    pub first_event: Option<DateTime<Utc>>,
}

/// Moves in equal intervals, the last of which holds the present.
#[derive(Debug)]
pub struct Moves {
    pub since: DateTime<Utc>,
    pub step: TimeDelta,
    /// For each interval, how many nodes moved to each environment.
    pub counts: Vec<BTreeMap<Option<EnvName>, u64>>,
}

fn is_undeployed(rules: &Rules, cohort: &Cohort) -> bool {
    let served = cohort.environment.as_ref().zip(cohort.source);
    served.is_some_and(|(name, source)| {
        let name = rules.tools_name(cohort.tool, source, name);
        rules.deployed.lacks(cohort.tool, name)
    })
}

pub(crate) async fn overview(permit: &Permit<Read>) -> Result<Redacted<Overview>> {
    let (rules, now) = (permit.rules().await?, permit.now());
    let mut connection = permit.read().await?;
    let mut overview = Overview {
        policy_version: rules.stored.version,
        first_event: connection.first_event_time().await?,
        ..Overview::default()
    };
    for cohort in connection.cohorts(now - SILENT_AFTER).await? {
        overview.nodes += cohort.count;
        *overview
            .environments
            .entry(cohort.environment.clone())
            .or_default() += cohort.count;
        if let Some(source) = cohort.source {
            *overview.sources.entry(source).or_default() += cohort.count;
        }
        for (applies, sample) in [
            (is_undeployed(&rules, &cohort), &mut overview.undeployed),
            (cohort.is_silent, &mut overview.silent),
            (cohort.lacks_facts, &mut overview.without_facts),
        ] {
            if applies {
                sample.add(&cohort);
            }
        }
    }
    let ending = Trouble::PinEndsBefore(now + PIN_ENDS_SOON);
    let old = Trouble::PinnedBefore(now - PIN_IS_OLD);
    for (trouble, sample) in [
        (Trouble::Held, &mut overview.held),
        (ending, &mut overview.ending_pins),
        (old, &mut overview.old_pins),
    ] {
        let (count, names) = connection.troubled_nodes(trouble, EXAMPLES).await?;
        let rows = connection
            .rows_named(&names, usize::MAX, &Projection::default())
            .await?;
        let nodes = Vec::from_iter(rows.iter().flat_map(NodeRow::decode_record));
        let examples = names.into_iter().map(|name| {
            let stored = nodes.iter().find(|stored| stored.state.name == name);
            let pin = stored.and_then(|stored| stored.state.node.pin.clone());
            (name, pin)
        });
        *sample = NodeSample {
            count,
            examples: examples.collect(),
        };
    }
    Ok(overview.into())
}

/// When the audit trail begins.
pub(crate) async fn first_event(permit: &Permit<Read>) -> Result<Option<DateTime<Utc>>> {
    Ok(permit.read().await?.first_event_time().await?)
}

pub(crate) async fn moves(
    permit: &Permit<Read>,
    step: TimeDelta,
    steps: u16,
) -> Result<Redacted<Moves>> {
    let latest = permit.now().duration_trunc(step).map_err(Error::internal)?;
    let since = latest - step * (i32::from(steps) - 1);
    let mut counts = vec![BTreeMap::new(); steps.into()];
    for found in permit.read().await?.count_moves(since, step).await? {
        if let Some(interval) = counts.get_mut(found.step) {
            interval.insert(found.to, found.count);
        }
    }
    Ok(Moves {
        since,
        step,
        counts,
    }
    .into())
}

pub(crate) async fn has_more_nodes_than(permit: &Permit<Read>, count: usize) -> Result<bool> {
    Ok(permit.read().await?.has_more_nodes_than(count).await?)
}
