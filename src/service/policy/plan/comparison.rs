//! What a proposed policy does to one answer.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::engine::answer::{Difference, MAX_ANSWER_CHARACTERS, differences};
use crate::engine::classify::{Candidate, Decision, Rules, Selection};
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::policy::{Group, Policy};
use crate::engine::redact::Sensitive;
use crate::engine::status::Source;
use crate::engine::values::both_same;
use crate::kernel::ActiveRules;
use crate::kernel::code::effect::Side;
use crate::kernel::sizes::{GroupSizes, characters, content_size};
use crate::wire::policy::PlannedNode;

/// What the caller may learn of sensitive values.
pub struct Secrecy {
    pub hidden: Sensitive,
    /// Whether a secret's new value counts as a change. Only for deployers, since it would confirm a guess at the secret.
    pub counts_new_values: bool,
    /// False for a part that holds none.
    pub concerns_secrets: bool,
}

/// The fields of a [`crate::wire::policy::PlannedMove`] that its nodes share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub from: Option<EnvName>,
    pub to: Option<EnvName>,
    pub source: Source,
    pub group: Option<String>,
}

pub struct Outcome {
    pub node: PlannedNode,
    pub moved: Option<Route>,
    /// The move that a pin, an assignment, a hold or a freeze prevents.
    pub masked: Option<Route>,
    /// The changes that a freeze prevents.
    pub masked_changes: Vec<Difference>,
}

pub struct Comparison {
    pub active: Arc<ActiveRules>,
    pub proposed: Rules,
    pub secrecy: Secrecy,
    /// For each proposed group, the current group that has the same name and content.
    same_groups: Vec<Option<usize>>,
    sizes: GroupSizes,
}

/// Where rules alone would put the node.
fn by_rules(decision: &Decision) -> &Candidate {
    let is_choice = |candidate: &&Candidate| {
        matches!(
            candidate.source,
            Source::Pin | Source::Assignment | Source::Hold
        )
    };
    std::iter::once(&decision.winner)
        .chain(&decision.overridden)
        .find(|candidate| !is_choice(candidate))
        .unwrap_or(&decision.winner)
}

fn same_groups(current: &Policy, proposed: &Policy) -> Vec<Option<usize>> {
    let numbered = current.groups().iter().enumerate();
    let by_name: HashMap<&str, (usize, &Group)> = numbered
        .map(|(index, group)| (group.name(), (index, group)))
        .collect();
    let same_group = |group: &Group| {
        let (index, old) = by_name.get(group.name())?;
        (old.written.content() == group.written.content()).then_some(*index)
    };
    proposed.groups().iter().map(same_group).collect()
}

impl Comparison {
    pub fn new(active: Arc<ActiveRules>, proposed: Rules, secrecy: Secrecy) -> Self {
        Self {
            same_groups: same_groups(&active.policy, &proposed.policy),
            sizes: GroupSizes::of(&proposed.policy),
            active,
            proposed,
            secrecy,
        }
    }

    /// What happens to the node's answer for one tool, if anything does. Only a listed node needs its facts.
    pub fn outcome(
        &self,
        before: Side<'_>,
        after: Side<'_>,
        tool: Tool,
        is_listed: bool,
    ) -> Option<Outcome> {
        let Some(frozen) = before.state.node.frozen.get(&tool) else {
            return self.outcome_unless_frozen(before, after, tool, is_listed);
        };
        let mut thawed = [before, after].map(|side| side.state.clone());
        thawed.iter_mut().for_each(|state| state.node.thaw());
        let before = Side {
            state: &thawed[0],
            ..before
        };
        let after = Side {
            state: &thawed[1],
            ..after
        };
        let mut outcome = self.outcome_unless_frozen(before, after, tool, is_listed)?;
        let kept = Candidate {
            source: Source::Freeze,
            environment: Some(frozen.environment.clone()),
            group: None,
        };
        let node = &mut outcome.node;
        let otherwise = std::mem::replace(&mut node.after, kept.clone());
        let otherwise = node.masked.get_or_insert(otherwise);
        outcome.masked = Some(Route {
            from: kept.environment.clone(),
            to: otherwise.environment.clone(),
            source: Source::Freeze,
            group: otherwise.group.clone(),
        });
        (node.before, outcome.masked_changes) = (kept, std::mem::take(&mut node.changes));
        outcome.moved = None;
        Some(outcome)
    }

    fn outcome_unless_frozen(
        &self,
        before: Side<'_>,
        after: Side<'_>,
        tool: Tool,
        is_listed: bool,
    ) -> Option<Outcome> {
        let (old_rules, new_rules) = (&self.active, &self.proposed);
        let (old_subject, new_subject) = (before.state.subject(), after.state.subject());
        let old = old_rules.decide_with(&old_subject, tool, before.selection.clone());
        let new = new_rules.decide_with(&new_subject, tool, after.selection.clone());
        let moved = self.route(&old, &new);
        let ruled = by_rules(&new);
        let is_masked = moved.is_none()
            && ruled.environment != by_rules(&old).environment
            && ruled.environment != new.winner.environment;

        // A minion's own states follow it to its new environment.
        let may_differ = !self.has_same_content(before.selection, after.selection)
            || (moved.is_some() && tool == Tool::Salt);
        let changes = if may_differ {
            self.compare_answers(
                &old_rules.answer(&old_subject, &old),
                &new_rules.answer(&new_subject, &new),
            )
        } else {
            Vec::new()
        };
        let has_route = moved.is_some() || is_masked;
        if !has_route && changes.is_empty() {
            return None;
        }

        let mut facts = Vec::new();
        if is_listed && has_route {
            facts = new_rules.deciding_values(&new_subject, ruled.source, after.selection);
            self.secrecy.hidden.hide_changes(&mut facts);
        }
        Some(Outcome {
            moved,
            masked: is_masked.then(|| Route {
                from: new.winner.environment.clone(),
                to: ruled.environment.clone(),
                source: new.winner.source,
                group: ruled.group.clone(),
            }),
            masked_changes: Vec::new(),
            node: PlannedNode {
                name: after.state.name.clone(),
                tool,
                masked: is_masked.then(|| ruled.clone()),
                before: old.winner,
                after: new.winner,
                facts,
                changes,
            },
        })
    }

    fn route(&self, old: &Decision, new: &Decision) -> Option<Route> {
        let mut from = old.winner.environment.as_ref();
        let mut to = new.winner.environment.as_ref();
        // When only `saltenvs` changes, holdfast's names would show no move.
        if from == to {
            from = self.active.tools_environment(old);
            to = self.proposed.tools_environment(new);
        }
        (from != to).then(|| Route {
            from: from.cloned(),
            to: to.cloned(),
            source: new.winner.source,
            group: new.winner.group.clone(),
        })
    }

    /// Whether the same content reaches the node in the same order, which spares building its answers.
    fn has_same_content(&self, old: &Selection, new: &Selection) -> bool {
        let gives = |policy: &Policy, index: usize| {
            policy
                .groups()
                .get(index)
                .is_some_and(|group| !group.written.content().is_empty())
        };
        let old = old
            .matched
            .iter()
            .filter(|index| gives(&self.active.policy, **index))
            .map(|index| Some(*index));
        let new = new
            .matched
            .iter()
            .filter(|index| gives(&self.proposed.policy, **index))
            .map(|index| self.same_groups.get(*index).copied().flatten());
        let ordering = |policy: &Policy| (policy.sorts(), policy.order);
        old.eq(new) && ordering(&self.active.policy) == ordering(&self.proposed.policy)
    }

    fn compare_answers(&self, old: &Value, new: &Value) -> Vec<Difference> {
        let mut changes = differences(old, new);
        changes.retain_mut(|change| {
            change.redact(&self.secrecy.hidden);
            self.secrecy.counts_new_values || !both_same(change.old.as_ref(), change.new.as_ref())
        });
        changes
    }

    pub fn is_too_large(&self, after: Side<'_>, tool: Tool) -> bool {
        let assignment = after.state.node.assignment.as_ref();
        let own = assignment.map_or(0, |assignment| content_size(assignment.content()));
        if own + self.sizes.sum(&after.selection.matched) <= MAX_ANSWER_CHARACTERS {
            return false;
        }
        let subject = after.state.subject();
        let decision = self.proposed.decide(&subject, tool);
        characters(&self.proposed.answer(&subject, &decision)) > MAX_ANSWER_CHARACTERS
    }
}
