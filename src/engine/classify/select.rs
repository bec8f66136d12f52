//! Walks the policy's groups, to find those that a node matches.

use super::{Rules, Selection, Subject};
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::policy::{Edition, Group};
use crate::engine::rollouts::progress::RolloutState;
use crate::engine::rule::{Comparison, Operand, Path, Root, Truth, scalar_text};

/// Is told each step of a classification, so that an explanation needs no second evaluator.
pub(in crate::engine) trait Observer {
    /// Whether it must also hear of the groups that the policy's index rules out.
    const SEES_ALL: bool = true;

    fn compared(&mut self, _comparison: Comparison<'_>) {}
    fn judged(&mut self, _index: usize, _by_rule: Truth, _matched: bool) {}
}

impl Observer for () {
    const SEES_ALL: bool = false;
}

impl Rules {
    pub fn select(&self, subject: &Subject<'_>) -> Selection {
        self.select_observed(subject, &mut ())
    }

    pub(in crate::engine) fn select_observed(
        &self,
        subject: &Subject<'_>,
        observer: &mut impl Observer,
    ) -> Selection {
        let operands = self.operands(subject, |_| false);
        let mut selection = Selection::default();
        self.walk(subject, &operands, observer, |index, group, _| {
            selection.matched.push(index);
            selection.environments.extend(
                self.environment_of(group, subject, &operands)
                    .map(|name| (index, name)),
            );
        });
        selection
    }

    /// Visits each group that matches or may match, with whether it certainly does.
    pub(super) fn walk<O: Observer>(
        &self,
        subject: &Subject<'_>,
        operands: &[Operand<'_>],
        observer: &mut O,
        mut visit: impl FnMut(usize, &Group, bool),
    ) {
        let (mut index, mut uncertain_until) = (0, 0);
        let shortcut = (!O::SEES_ALL).then(|| self.policy.index.shortcut(operands));
        loop {
            index = shortcut.as_ref().map_or(index, |next| next(index));
            let Some(group) = self.policy.groups().get(index) else {
                return;
            };
            let by_rule = match &group.rule {
                Some(rule) => {
                    rule.evaluate(operands, &mut |comparison| observer.compared(comparison))
                }
                None => Truth::True,
            };
            let matched = by_rule != Truth::False && self.admits(index, group, subject);
            observer.judged(index, by_rule, matched);
            if !matched {
                index = group.end;
                continue;
            }
            if by_rule == Truth::Unknown {
                uncertain_until = uncertain_until.max(group.end);
            }
            visit(index, group, index >= uncertain_until);
            index += 1;
        }
    }

    /// Whether the node is within the group's share.
    fn admits(&self, index: usize, group: &Group, subject: &Subject<'_>) -> bool {
        let Some(share) = self.policy.share(index) else {
            return true;
        };
        let position = group.rollout_position(subject.name);
        match (&group.written.rollout, self.policy.progress_at(index)) {
            (Some(terms), _) if subject.is_after_rollouts => {
                position < share.max(terms.last_step())
            }
            (_, Some(progress)) if progress.state == RolloutState::Halted => {
                let admission = subject.node.admission(subject.tool, group.name(), progress);
                position < share && admission.is_some()
            }
            _ => position < share,
        }
    }

    pub(super) fn environment_of(
        &self,
        group: &Group,
        subject: &Subject<'_>,
        operands: &[Operand<'_>],
    ) -> Option<EnvName> {
        let Some(slot) = group.environment_slot else {
            return group.written.environment.clone();
        };
        let value = operands
            .get(slot)?
            .value()
            .filter(|value| !value.is_boolean())?;
        let name: EnvName = scalar_text(value)?.parse().ok()?;
        if group.within.as_ref().is_some_and(|it| !it.allows(&name)) {
            return None;
        }
        let root = self.policy.paths().get(slot)?.root;
        let is_for_salt = root == Root::Grains && subject.node.main_tool() == Tool::Salt;
        if !(name.suits_puppet() || (is_for_salt && self.policy.edition > Edition::First)) {
            return None;
        }
        // Deleting an environment must not move the nodes that are in it.
        let stays = || {
            Tool::BOTH
                .iter()
                .any(|&tool| subject.node.served_environment(tool) == Some(&name))
        };
        let is_deployed = match root {
            Root::Facts | Root::Trusted => !self.deployed.lacks(Tool::Puppet, &name),
            Root::Grains => !self.deployed.lacks(Tool::Salt, self.policy.saltenv(&name)),
            _ => self.deployed.allows(&name, &self.policy),
        };
        (is_deployed || stays()).then_some(name)
    }

    /// The environment that the groups select, or else Puppet's default.
    pub fn selected<'a>(&'a self, selection: &'a Selection) -> &'a EnvName {
        selection
            .environments
            .last()
            .map_or(&self.policy.default_environment, |(_, name)| name)
    }

    pub(super) fn operands<'a>(
        &self,
        subject: &'a Subject<'_>,
        is_unknown: impl Fn(Root) -> bool,
    ) -> Vec<Operand<'a>> {
        let operand = |path: &Path| {
            if is_unknown(path.root) {
                Operand::Unknown
            } else {
                subject.value(path).into()
            }
        };
        self.policy.paths().iter().map(operand).collect()
    }

    /// The paths that decide whether the node is in the group, and which environment that gives it.
    pub(crate) fn deciding_paths(&self, subject: &Subject<'_>, index: usize) -> Vec<&Path> {
        let (operands, mut slots) = (self.operands(subject, |_| false), Vec::new());
        let lineage = Vec::from_iter(self.policy.lineage(index));
        let mut rules = lineage.iter().rev().filter_map(|group| group.rule.as_ref());
        let matches = rules.all(|rule| {
            let (holds, decisive) = rule.decisive_slots(&operands);
            slots.retain(|_| holds);
            slots.extend(decisive);
            holds
        });
        let found_in = lineage.first().and_then(|group| group.environment_slot);
        slots.extend(found_in.filter(|_| matches));
        let paths = self.policy.paths();
        slots
            .into_iter()
            .filter_map(|slot| paths.get(slot))
            .collect()
    }

    pub fn matched_groups<'a>(
        &'a self,
        selection: &'a Selection,
    ) -> impl Iterator<Item = &'a Group> {
        selection
            .matched
            .iter()
            .filter_map(|index| self.policy.groups().get(*index))
    }

    pub fn matched_names(&self, selection: &Selection) -> Vec<String> {
        self.matched_groups(selection)
            .map(|group| group.name().to_owned())
            .collect()
    }
}
