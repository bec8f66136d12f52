//! Adds up the outcomes for the whole fleet. A host that runs both tools counts once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;

use super::changes::{ChangeTallies, EXAMPLES};
use super::comparison::{Comparison, Route};
use super::doubts::DoubtTallies;
use super::rollouts::RolloutTallies;
use crate::engine::answer::{Difference, ItemKind, MAX_CHANGES_WEIGHT, abridge};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::policy::Group;
use crate::engine::status::Source;
use crate::engine::transitions::NodeState;
use crate::engine::{values, weight};
use crate::kernel::code::effect::{Effect, Side};
use crate::kernel::scan::Scanned;
use crate::service::Result;
use crate::wire::policy::{GroupCount, Plan, PlannedMove, Tally};

const MAX_LIST_WEIGHT: usize = 96 << 20;

pub struct Planner {
    comparison: Comparison,
    effect: Effect,
    rollouts: RolloutTallies,
    doubts: DoubtTallies,
    /// How many affected nodes to list.
    list: usize,
    /// What more the list may weigh.
    room: usize,
    plan: Plan,
    tallies: Tallies,
}

#[derive(Default)]
struct Tallies {
    moves: BTreeMap<Route, Tally>,
    masks: BTreeMap<Route, Tally>,
    changes: ChangeTallies,
    masked_changes: ChangeTallies,
    reordered: Tally,
    too_large: Tally,
    without_trusted: Tally,
    without_facts: Tally,
    unreadable: Tally,
    oversized: Tally,
    retyped: Tally,
    salt_follows: Tally,
}

/// The outcomes for all of one node's tools.
#[derive(Default)]
struct Impact {
    moved: Option<Route>,
    masked: Option<Route>,
    changes: Vec<Difference>,
    masked_changes: Vec<Difference>,
    is_too_large: bool,
    /// A host's Puppet side moves, and its Salt side follows to a name that Salt may not have.
    salt_follows: bool,
}

fn count_in(tally: &mut Tally, name: &NodeName) {
    tally.add(name, EXAMPLES);
}

fn largest_first(routes: BTreeMap<Route, Tally>) -> Vec<PlannedMove> {
    let planned = |(route, nodes): (Route, Tally)| PlannedMove {
        from: route.from,
        to: route.to,
        source: route.source,
        group: route.group,
        nodes,
    };
    let mut all: Vec<_> = routes.into_iter().map(planned).collect();
    all.sort_by_key(|planned| Reverse(planned.nodes.count));
    all
}

impl Planner {
    pub fn new(comparison: Comparison, effect: Effect, diff: String, list: usize) -> Self {
        let uncounted = |group: &Group| GroupCount {
            name: group.name().to_owned(),
            depth: group.depth,
            count: 0,
        };
        let plan = Plan {
            base_version: comparison.active.stored.version,
            diff,
            groups: comparison
                .proposed
                .policy
                .groups()
                .iter()
                .map(uncounted)
                .collect(),
            ..Plan::default()
        };
        Self {
            rollouts: RolloutTallies::new(&comparison.active.policy, &comparison.proposed.policy),
            doubts: DoubtTallies::new(&comparison.proposed.policy, &comparison.secrecy.hidden),
            comparison,
            effect,
            list,
            room: MAX_LIST_WEIGHT,
            plan,
            tallies: Tallies::default(),
        }
    }

    /// Counts the node among those whose data is too little to tell what the rules will do.
    fn count_gaps(&mut self, state: &NodeState) {
        let proposed = &self.comparison.proposed;
        if proposed.misses_trusted(&state.subject()) {
            count_in(&mut self.tallies.without_trusted, &state.name);
        }
        if proposed.oversized(&state.reported).is_some() {
            count_in(&mut self.tallies.oversized, &state.name);
        }
        let tool = state.node.main_tool();
        if state.reported[tool].is_none() && proposed.policy.reads(tool.root()) {
            count_in(&mut self.tallies.without_facts, &state.name);
        }
    }

    /// Also lists the node, while there is room.
    fn assess(&mut self, before: Side<'_>, after: Side<'_>) -> Impact {
        let mut impact = Impact::default();
        for tool in before.state.node.tools() {
            let is_listed = self.plan.items.len() < self.list && self.room > 0;
            let Some(outcome) = self.comparison.outcome(before, after, tool, is_listed) else {
                continue;
            };
            if let (Tool::Salt, Some(_), Some(route)) = (tool, &impact.moved, &outcome.moved) {
                let proposed = &self.comparison.proposed;
                impact.salt_follows = route.source != Source::Default
                    && proposed.deployed.list(Tool::Salt).is_none()
                    && route
                        .to
                        .as_ref()
                        .is_some_and(|it| !proposed.policy.names_saltenv_for(it));
            }
            impact.moved = impact.moved.or(outcome.moved);
            impact.masked = impact.masked.or(outcome.masked);
            impact.masked_changes.extend(outcome.masked_changes);
            impact.is_too_large |= self.comparison.is_too_large(after, tool);
            if !is_listed {
                impact.changes.extend(outcome.node.changes);
            } else {
                let mut node = outcome.node;
                impact.changes.extend_from_slice(&node.changes);
                // Once the list is half full, nodes are worth more than their details.
                let share = MAX_CHANGES_WEIGHT * usize::from(self.room > MAX_LIST_WEIGHT / 2);
                let facts = node
                    .facts
                    .iter()
                    .map(|it| it.path.len() + 2 * weight::of(&it.new));
                let weight =
                    size_of_val(&node) + facts.sum::<usize>() + abridge(&mut node.changes, share);
                self.room = self.room.saturating_sub(weight);
                self.plan.items.push(node);
            }
        }
        impact
    }

    fn count_impact(&mut self, impact: Impact, name: &NodeName) {
        let (plan, tallies) = (&mut self.plan, &mut self.tallies);
        if let Some(route) = impact.moved {
            plan.moved += 1;
            count_in(tallies.moves.entry(route).or_default(), name);
        } else if !impact.changes.is_empty() {
            plan.changed += 1;
        }
        if let Some(route) = impact.masked {
            plan.masked += 1;
            count_in(tallies.masks.entry(route).or_default(), name);
        }
        tallies.changes.add(name, &impact.changes);
        tallies.masked_changes.add(name, &impact.masked_changes);
        if (impact.changes.iter()).any(|it| it.item.kind == ItemKind::State && it.item.is_order()) {
            count_in(&mut tallies.reordered, name);
        }
        if impact.salt_follows {
            count_in(&mut tallies.salt_follows, name);
        }
        let is_typed = |value: &Option<Value>| value.as_ref().is_some_and(values::has_typed_keys);
        if (impact.changes.iter()).any(|it| {
            it.old.is_some() && it.new.is_some() && is_typed(&it.old) != is_typed(&it.new)
        }) {
            count_in(&mut tallies.retyped, name);
        }
        if impact.is_too_large {
            count_in(&mut tallies.too_large, name);
        }
    }

    fn warnings(&self) -> Vec<String> {
        let (secrecy, tallies) = (&self.comparison.secrecy, &self.tallies);
        let mut warnings = Vec::new();
        if !secrecy.counts_new_values && secrecy.concerns_secrets && !secrecy.hidden.is_empty() {
            let warning = "new values of sensitive parameters are not counted, nor are changes to rules that read sensitive paths; a deployer's plan counts them, unless it is limited to parts";
            warnings.push(warning.to_owned());
        }
        if self.room == 0 {
            warnings.push("the list of nodes ends early, at the limit of 96 MiB".to_owned());
        }
        for (nodes, trouble) in [
            (
                &tallies.unreadable,
                "the plan leaves out nodes whose record is unreadable; such nodes",
            ),
            (
                &tallies.oversized,
                "rules read facts that are too large to load, so such nodes stay in the groups that they have; such nodes",
            ),
            (
                &tallies.too_large,
                "requests will fail, since an answer may have at most 3,000,000 characters; nodes with more",
            ),
            (
                &tallies.without_trusted,
                "rules read `trusted`, which only the native terminus and PuppetDB supply; nodes without it",
            ),
            (
                &tallies.without_facts,
                "the plan cannot tell what rules on facts will do to nodes that have not reported; nodes without facts",
            ),
            (
                &tallies.salt_follows,
                "hosts that also run Salt take the new environment as their saltenv, and their highstates fail if Salt lacks it; to keep them in `base`, add `saltenvs: {\"*\": base}`; such hosts",
            ),
            (
                &tallies.retyped,
                "keys such as `80` change between text and number, which JSON does not show; quote them to keep text; such nodes",
            ),
            (
                &tallies.reordered,
                "the order of states changes; nodes that get them in another order",
            ),
        ] {
            if let Some(name) = nodes.examples.first() {
                warnings.push(format!("{trouble}: {}, such as `{name}`", nodes.count));
            }
        }
        warnings.extend(self.doubts.warnings());
        warnings
    }

    pub fn finish(self) -> Result<Plan> {
        self.effect.require_deployed()?;
        let unmatched = self.plan.groups.iter().filter(|group| group.count == 0);
        Ok(Plan {
            unknown: self.effect.shortfalls.unknown(&self.comparison.proposed),
            warnings: self.warnings(),
            unmatched_groups: unmatched.map(|group| group.name.clone()).collect(),
            moves: largest_first(self.tallies.moves),
            masks: largest_first(self.tallies.masks),
            changes: self.tallies.changes.finish(),
            rollouts: self.rollouts.finish(),
            masked_changes: self.tallies.masked_changes.finish(),
            ..self.plan
        })
    }

    pub fn visit(&mut self, node: Scanned) -> Result<bool> {
        let state = match &node {
            Ok(stored) => &stored.state,
            Err(name) => {
                count_in(&mut self.tallies.unreadable, name);
                return Ok(true);
            }
        };
        let (rules, proposed) = (&self.comparison.active, &self.comparison.proposed);
        // Applying the policy may end the node's hold.
        let mut reviewed = state.node.hold().map(|_| state.clone());
        if let Some(held) = &mut reviewed {
            proposed.review_hold(rules, held);
        }
        let before = Side {
            state,
            selection: &rules.select(&state.subject()),
        };
        let after = Side {
            state: reviewed.as_ref().unwrap_or(state),
            selection: &proposed.select(&state.subject()),
        };
        self.plan.nodes += 1;
        for index in &after.selection.matched {
            if let Some(group) = self.plan.groups.get_mut(*index) {
                group.count += 1;
            }
        }
        self.effect.visit(before, after);
        self.doubts
            .add(proposed, after, &self.comparison.secrecy.hidden);
        self.count_gaps(state);
        let impact = self.assess(before, after);
        let is_affected = impact.moved.is_some() || !impact.changes.is_empty();
        self.rollouts
            .add(&self.comparison.proposed, after, is_affected);
        self.count_impact(impact, &state.name);
        Ok(true)
    }
}
