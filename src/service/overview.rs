//! The fleet as it was last served, at a cost that does not depend on its facts.

use std::collections::BTreeMap;

use chrono::{DateTime, DurationRound, TimeDelta, Utc};

use super::{Error, Permit, Read, Result, Service};
use crate::engine::classify::Rules;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{Pin, SILENT_AFTER};
use crate::engine::status::Source;
use crate::store::{Cohort, Projection, Trouble};

pub const PIN_IS_OLD: TimeDelta = TimeDelta::days(7);
pub const PIN_ENDS_SOON: TimeDelta = TimeDelta::days(1);
const FEW: usize = 3;

/// A number of nodes, with some of them.
#[derive(Debug, Default)]
pub struct Few {
    pub count: u64,
    pub examples: Vec<(NodeName, Option<Pin>)>,
}

impl Few {
    fn add(&mut self, cohort: &Cohort) {
        self.count += cohort.count;
        self.examples
            .extend(cohort.examples.iter().map(|name| (name.clone(), None)));
        self.examples.sort_by(|left, right| left.0.cmp(&right.0));
        self.examples.truncate(FEW);
    }
}

#[derive(Debug, Default)]
pub struct Overview {
    pub nodes: u64,
    /// Under `None` are the nodes that have been served no environment.
    pub environments: BTreeMap<Option<EnvName>, u64>,
    pub sources: BTreeMap<Source, u64>,
    pub held: Few,
    pub undeployed: Few,
    pub ending_pins: Few,
    pub old_pins: Few,
    pub silent: Few,
    pub without_facts: Few,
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

impl Service {
    pub async fn overview(&self, permit: &Permit<Read>) -> Result<Overview> {
        let (current, now) = (self.current(permit).await?, permit.now());
        let mut session = self.read().await?;
        let mut overview = Overview {
            policy_version: current.stored.version,
            first_event: session.first_event_time().await?,
            ..Overview::default()
        };
        for cohort in session.cohorts(now - SILENT_AFTER).await? {
            overview.nodes += cohort.count;
            *overview
                .environments
                .entry(cohort.environment.clone())
                .or_default() += cohort.count;
            if let Some(source) = cohort.source {
                *overview.sources.entry(source).or_default() += cohort.count;
            }
            for (applies, few) in [
                (
                    is_undeployed(&current.rules, &cohort),
                    &mut overview.undeployed,
                ),
                (cohort.is_silent, &mut overview.silent),
                (cohort.lacks_facts, &mut overview.without_facts),
            ] {
                if applies {
                    few.add(&cohort);
                }
            }
        }
        for (trouble, few) in [
            (Trouble::Held, &mut overview.held),
            (
                Trouble::PinEndsBefore(now + PIN_ENDS_SOON),
                &mut overview.ending_pins,
            ),
            (
                Trouble::PinnedBefore(now - PIN_IS_OLD),
                &mut overview.old_pins,
            ),
        ] {
            let (count, names) = session.troubled_nodes(trouble, FEW).await?;
            let mut nodes = session.nodes_named(&names, &Projection::default()).await?;
            nodes.sort_by_key(|stored| names.iter().position(|name| *name == stored.state.name));
            let examples = nodes
                .into_iter()
                .map(|stored| (stored.state.name, stored.state.node.pin));
            *few = Few {
                count,
                examples: examples.collect(),
            };
        }
        Ok(overview)
    }

    pub async fn moves(&self, permit: &Permit<Read>, step: TimeDelta, steps: u16) -> Result<Moves> {
        let latest = permit.now().duration_trunc(step).map_err(Error::internal)?;
        let since = latest - step * (i32::from(steps) - 1);
        let mut counts = vec![BTreeMap::new(); steps.into()];
        for found in self.read().await?.count_moves(since, step).await? {
            if let Some(interval) = counts.get_mut(found.step) {
                interval.insert(found.to, found.count);
            }
        }
        Ok(Moves {
            since,
            step,
            counts,
        })
    }

    pub async fn has_more_nodes_than(&self, _: &Permit<Read>, count: usize) -> Result<bool> {
        Ok(self.read().await?.has_more_nodes_than(count).await?)
    }
}
