//! The steps of one classification, recorded as the engine takes them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::answer::{Item, Merged, items_in_order, merge};
use super::classify::{Decision, Observer, Rules, Subject};
use super::names::EnvName;
use super::node::Tool;
use super::redact::{REDACTED, Sensitive};
use super::rollouts::progress::RolloutState;
use super::rule::{Comparison, Truth};
use super::status::Source;
use super::weight;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupOutcome {
    Matched,
    NotMatched,
    /// The rule matches, but the node is not within `percent`.
    OutsidePercent,
}

/// A comparison, with the value that the node really has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ComparisonTrace {
    pub text: String,
    pub path: String,
    /// Null when the path is missing.
    pub value: Value,
    pub holds: bool,
}

/// A node's place in a roll-out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RolloutTrace {
    pub state: RolloutState,
    /// The first step that takes the node in, if any does.
    pub step: Option<f64>,
    /// When it was first served the change.
    pub joined_at: Option<DateTime<Utc>>,
}

/// How one group judged the node. The children of a group that does not match are never asked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GroupTrace {
    pub name: String,
    pub depth: usize,
    pub outcome: GroupOutcome,
    pub rule: Option<String>,
    pub comparisons: Vec<ComparisonTrace>,
    pub percent: Option<f64>,
    /// The node is in the group once `percent` exceeds this.
    pub position: Option<f64>,
    /// If `percent` comes from a roll-out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutTrace>,
    /// The environment that the group names, or found for this node.
    pub environment: Option<EnvName>,
    /// For `environment_from`: the path and its value; `holds` says whether it was usable.
    pub environment_from: Option<ComparisonTrace>,
}

/// Where one item of the answer came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Origin {
    #[serde(flatten)]
    pub item: Item,
    pub value: Value,
    /// The groups that give the item, in order; the last wins.
    pub groups: Vec<String>,
    /// Whether the assignment gives it, which wins over any group.
    pub assigned: bool,
}

pub struct Explained {
    pub decision: Decision,
    pub groups: Vec<GroupTrace>,
    pub origins: Vec<Origin>,
}

/// Every comparison repeats its value. Past half of this, large values are given by their size; past all, comparisons are left out.
const MAX_TRACE_WEIGHT: usize = 32 << 20;
const SMALL_VALUE: usize = 256;

struct Recorder<'a> {
    rules: &'a Rules,
    subject: &'a Subject<'a>,
    hidden: &'a Sensitive,
    tool: Tool,
    comparisons: Vec<ComparisonTrace>,
    groups: BTreeMap<usize, GroupTrace>,
    /// By slot: each value as it is shown, and its weight.
    shown: BTreeMap<usize, (Value, usize)>,
    weight: usize,
}

impl Recorder<'_> {
    fn trace(&mut self, text: &str, slot: usize, holds: bool) -> Option<ComparisonTrace> {
        let path = self.rules.policy.paths().get(slot)?;
        let (value, weight) = self.shown.entry(slot).or_insert_with(|| {
            let mut value = self.subject.value(path).cloned().unwrap_or_default();
            self.hidden.hide_at(path, &mut value);
            let weight = weight::of(&value);
            (value, weight)
        });
        if self.weight + *weight > MAX_TRACE_WEIGHT / 2 && *weight > SMALL_VALUE {
            *value = weight::abridged(value, 0);
            *weight = weight::of(value);
        }
        self.weight += *weight + size_of::<ComparisonTrace>() + text.len();
        let value = (self.weight <= MAX_TRACE_WEIGHT).then(|| value.clone())?;
        let text = if self.hidden.covers(path) {
            format!("{path} {REDACTED}")
        } else {
            text.to_owned()
        };
        Some(ComparisonTrace {
            text,
            path: path.to_string(),
            value,
            holds,
        })
    }
}

impl Observer for Recorder<'_> {
    fn compared(&mut self, comparison: Comparison<'_>) {
        let holds = comparison.truth == Truth::True;
        let trace = self.trace(comparison.text, comparison.slot, holds);
        self.comparisons.extend(trace);
    }

    fn judged(&mut self, index: usize, by_rule: Truth, matched: bool) {
        let Some(group) = self.rules.policy.groups().get(index) else {
            return;
        };
        let is_hidden = |slot: &usize| {
            self.rules
                .policy
                .paths()
                .get(*slot)
                .is_some_and(|path| self.hidden.covers(path))
        };
        let (written, policy) = (&group.written, &self.rules.policy);
        let percent = policy.share(index);
        let position = percent.map(|_| group.rollout_position(self.subject.name));
        let rollout = written
            .rollout
            .as_ref()
            .zip(position)
            .map(|(terms, position)| {
                let progress = policy.progress_at(index);
                let node = self.subject.node;
                let admission = progress.and_then(|it| node.admission(self.tool, group.name(), it));
                RolloutTrace {
                    state: progress.map_or(RolloutState::Running, |it| it.state),
                    step: terms.step_after(position),
                    joined_at: admission.map(|it| it.first),
                }
            });
        let trace = GroupTrace {
            name: group.name().to_owned(),
            depth: group.depth,
            outcome: match (matched, by_rule) {
                (true, _) => GroupOutcome::Matched,
                (false, Truth::True) => GroupOutcome::OutsidePercent,
                (false, _) => GroupOutcome::NotMatched,
            },
            rule: group.rule.as_ref().map(|rule| {
                if rule.slots().iter().any(is_hidden) {
                    REDACTED
                } else {
                    rule.text()
                }
                .to_owned()
            }),
            percent,
            position,
            rollout,
            environment: written.environment.clone(),
            environment_from: group
                .environment_slot
                .zip(written.environment_from.as_ref())
                .and_then(|(slot, text)| self.trace(text, slot, false)),
            comparisons: std::mem::take(&mut self.comparisons),
        };
        self.groups.insert(index, trace);
    }
}

impl Rules {
    /// Classifies as [`Rules::decide`] does, keeping each step, with `hidden` values redacted.
    pub fn explain(&self, subject: &Subject<'_>, tool: Tool, hidden: &Sensitive) -> Explained {
        let subject = &subject.for_tool(tool);
        let mut recorder = Recorder {
            tool,
            rules: self,
            subject,
            hidden,
            comparisons: Vec::new(),
            groups: BTreeMap::new(),
            shown: BTreeMap::new(),
            weight: 0,
        };
        let selection = self.select_observed(subject, &mut recorder);
        for (index, name) in &selection.environments {
            if let Some(trace) = recorder.groups.get_mut(index) {
                trace.environment = Some(name.clone());
                trace
                    .environment_from
                    .iter_mut()
                    .for_each(|found| found.holds = true);
            }
        }
        let decision = self.decide_with(subject, tool, selection);
        let origins = self.origins(subject, &decision, hidden);
        Explained {
            decision,
            groups: recorder.groups.into_values().collect(),
            origins,
        }
    }

    fn origins(
        &self,
        subject: &Subject<'_>,
        decision: &Decision,
        hidden: &Sensitive,
    ) -> Vec<Origin> {
        let mut origins: IndexMap<Item, Origin> = IndexMap::new();
        for (item, value) in items_in_order(&self.answer(subject, decision)) {
            let mut value = value.clone();
            item.redact(hidden, &mut value);
            origins.insert(
                item.clone(),
                Origin {
                    item,
                    value,
                    groups: Vec::new(),
                    assigned: false,
                },
            );
        }
        let is_frozen = decision.winner.source == Source::Freeze;
        for layer in self.layers(subject, decision).filter(|_| !is_frozen) {
            let alone = merge(
                decision.tool,
                self.tools_environment(decision),
                std::iter::once(layer.content),
            );
            for item in items_in_order(&alone).keys() {
                match (origins.get_mut(item), layer.group) {
                    (Some(origin), Some(group)) => origin.groups.push(group.to_owned()),
                    (Some(origin), None) => origin.assigned = true,
                    (None, _) => {}
                }
            }
        }
        origins.sort_by(|one, _, other, _| one.kind.cmp(&other.kind));
        origins.into_values().collect()
    }

    /// What a group gave and the answer lacks, each with whatever took it away.
    pub(crate) fn removed(&self, subject: &Subject<'_>, decision: &Decision) -> Vec<Origin> {
        let names = |merged: &Merged<'_>| {
            let answer = merged.clone().into_answer();
            IndexSet::<Item>::from_iter(items_in_order(&answer).into_keys())
        };
        let mut merged = Merged::new(decision.tool, self.tools_environment(decision));
        let mut removed = IndexMap::new();
        for layer in self.layers(subject, decision) {
            let before = (!layer.content.remove.is_empty()).then(|| names(&merged));
            merged.add(layer.content);
            for item in before.map_or(IndexSet::new(), |it| &it - &names(&merged)) {
                let origin = Origin {
                    item: item.clone(),
                    value: Value::Null,
                    groups: Vec::from_iter(layer.group.map(str::to_owned)),
                    assigned: layer.group.is_none(),
                };
                removed.insert(item, origin);
            }
        }
        if !removed.is_empty() {
            let present = names(&merged);
            removed.retain(|item, _| !present.contains(item));
        }
        removed.into_values().collect()
    }
}
