//! The policy, checked and compiled.

mod compile;
mod delegation;
mod document;
mod edition;
mod editions;
mod guesses;
mod index;
mod shares;
#[cfg(test)]
mod tests;
mod touched;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

pub use compile::PolicyError;
pub(crate) use compile::{Fault, Origin};
pub(crate) use delegation::{Delegation, EMPTY_PART, Parts};
pub(crate) use document::Order;
pub use document::{GroupDocument, PolicyDocument, WithoutFacts};
pub(crate) use edition::Edition;
use index::{Entry, GroupIndex};
use sha2::{Digest, Sha256};
pub use touched::{DEFAULTS, Touched};
use wildmatch::WildMatch;

use super::names::{EnvName, NodeName, PartName};
use super::redact::Sensitive;
use super::rollouts::progress::{Progress, RolloutState};
use super::rule::{Path, Root, Rule, Symbols};

pub const MAX_POLICY_BYTES: usize = 8 << 20;
pub const MAX_GROUPS: usize = 20_000;
pub const MAX_GROUP_DEPTH: usize = 32;

/// A copy is cheap.
#[derive(Debug, Clone)]
pub struct Policy {
    pub default_environment: EnvName,
    pub default_saltenv: EnvName,
    pub without_facts: WithoutFacts,
    pub sensitive: Sensitive,
    protected_labels: Vec<WildMatch>,
    pub(crate) edition: Edition,
    pub(crate) order: Order,
    /// Whether the document has the key `order`.
    names_order: bool,
    saltenvs: BTreeMap<String, EnvName>,
    /// Each parent comes right before its descendants.
    groups: Arc<Vec<Group>>,
    pub(super) index: Arc<GroupIndex>,
    symbols: Arc<Symbols>,
    /// By the index of its group. A roll-out without any stands at its first step.
    progress: BTreeMap<usize, Progress>,
}

#[derive(Debug, Clone)]
pub struct Group {
    /// The group as written, without its children. In a part, its name has `part/` in front.
    pub written: GroupDocument,
    pub parent: Option<usize>,
    pub depth: usize,
    /// The index after the group's last descendant.
    pub(super) end: usize,
    pub(super) rule: Option<Rule>,
    /// The slot of `environment_from`.
    pub(super) environment_slot: Option<usize>,
    /// The terms of the part that it is in.
    pub(super) within: Option<Arc<Delegation>>,
}

impl Group {
    pub fn name(&self) -> &str {
        self.written.name.as_str()
    }

    pub(crate) fn part(&self) -> Option<&PartName> {
        self.within.as_ref().map(|it| &it.part)
    }

    pub fn sets_environment(&self) -> bool {
        self.written.environment.is_some() || self.environment_slot.is_some()
    }

    /// The node's fixed place from 0 up to 100 in this group's roll-out. Changing the formula would move nodes.
    pub fn rollout_position(&self, node: &NodeName) -> f64 {
        // Without the part, so that moving a group into one keeps its nodes.
        let own_name = &self.name()[self.part().map_or(0, |part| part.as_str().len() + 1)..];
        let hash = Sha256::new()
            .chain_update(own_name)
            .chain_update([0])
            .chain_update(node.as_str())
            .finalize();
        let number = hash
            .iter()
            .take(4)
            .fold(0_u32, |number, byte| number << 8 | u32::from(*byte));
        f64::from(number) / 2_f64.powi(32) * 100.0
    }

    fn slots(&self) -> impl Iterator<Item = usize> {
        self.rule
            .iter()
            .flat_map(|rule| rule.slots().iter().copied())
            .chain(self.environment_slot)
    }
}

impl Policy {
    fn index_groups(groups: &[Group]) -> Arc<GroupIndex> {
        let entries = groups.iter().map(|group| Entry {
            parent: group.parent,
            end: group.end,
            rule: group.rule.as_ref(),
        });
        GroupIndex::new(&Vec::from_iter(entries)).into()
    }

    /// The memory that its rules take.
    pub(crate) fn compiled_bytes(&self) -> usize {
        self.symbols.compiled_bytes()
    }

    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Each delegation, with the name of its group.
    pub(crate) fn delegations(&self) -> impl Iterator<Item = (&str, &Delegation)> {
        (self.groups.iter()).filter_map(|it| Some((it.name(), it.written.delegate.as_ref()?)))
    }

    pub(crate) fn delegates(&self, part: &PartName) -> bool {
        self.delegations().any(|(_, it)| it.part == *part)
    }

    /// The patterns of `protected_labels`.
    pub(crate) fn label_guards(&self) -> impl Iterator<Item = String> {
        self.protected_labels.iter().map(ToString::to_string)
    }

    pub(crate) fn protects_label(&self, name: &str) -> bool {
        self.protected_labels.iter().any(|it| it.matches(name))
    }

    /// Every path that a rule or an `environment_from` reads, in slot order.
    pub fn paths(&self) -> &[Path] {
        self.symbols.paths()
    }

    pub fn reads(&self, root: Root) -> bool {
        self.paths().iter().any(|path| path.root == root)
    }

    /// Salt's name for an environment.
    pub fn saltenv<'a>(&'a self, environment: &'a EnvName) -> &'a EnvName {
        self.named_saltenv(environment)
            .or(self.saltenvs.get("*"))
            .unwrap_or(environment)
    }

    pub fn named_saltenv(&self, environment: &EnvName) -> Option<&EnvName> {
        self.saltenvs.get(environment.as_str())
    }

    /// Whether `saltenvs` says what Salt calls it.
    pub(crate) fn names_saltenv_for(&self, environment: &EnvName) -> bool {
        self.named_saltenv(environment).is_some() || self.saltenvs.contains_key("*")
    }

    /// The environments that `saltenvs` gives this name of Salt's.
    pub(crate) fn names_of_saltenv(&self, saltenv: &EnvName) -> impl Iterator<Item = EnvName> {
        let entries = self.saltenvs.iter().filter(move |(_, it)| *it == saltenv);
        entries.filter_map(|(name, _)| name.parse().ok())
    }

    /// The group and its ancestors, innermost first.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = &Group> {
        self.lineage_indexes(index)
            .filter_map(|it| self.groups.get(it))
    }

    pub(crate) fn lineage_indexes(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |index| self.groups.get(*index)?.parent)
    }

    /// The indexes of the group and its descendants.
    pub(crate) fn subtree(&self, index: usize) -> Range<usize> {
        index..self.groups.get(index).map_or(index, |group| group.end)
    }

    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        self.groups.iter().position(|group| group.name() == name)
    }

    /// The paths that the group itself reads.
    pub fn paths_of<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Path> {
        group.slots().filter_map(|slot| self.paths().get(slot))
    }

    /// The paths that decide whether a node is in the group, and what the group sets.
    pub fn paths_behind(&self, index: usize) -> impl Iterator<Item = &Path> {
        self.lineage(index).flat_map(|group| self.paths_of(group))
    }

    /// The environments that the policy names in Salt's own words.
    pub fn salt_environments(&self) -> BTreeSet<&EnvName> {
        let states = self
            .groups
            .iter()
            .flat_map(|group| &group.written.states)
            .flat_map(|state| state.entries());
        states
            .filter_map(|(environment, _)| environment)
            .chain(self.saltenvs.values())
            .chain([&self.default_saltenv])
            .collect()
    }

    /// The environments that groups set by name.
    pub fn group_environments(&self) -> BTreeSet<&EnvName> {
        self.groups
            .iter()
            .filter_map(|group| group.written.environment.as_ref())
            .collect()
    }

    /// All that decides which nodes a group takes and where it sends them.
    fn logic_of<'a>(&'a self, index: usize, group: &'a Group) -> impl PartialEq + use<'a> {
        let conditions: Vec<_> = self
            .lineage_indexes(index)
            .filter_map(|index| {
                let written = &self.groups.get(index)?.written;
                let state = self.progress.get(&index).map(|it| it.state);
                let is_rolled_back = state == Some(RolloutState::RolledBack);
                let rollout = written.rollout.as_ref().map(|_| is_rolled_back);
                Some((&written.rule, written.percent, rollout))
            })
            .collect();
        (
            group.name(),
            &group.written.environment,
            &group.written.environment_from,
            group.environment_slot.and(group.within.as_ref()),
            conditions,
        )
    }

    /// The same for those of the named groups that set an environment, in order, for comparing two policies.
    pub fn environment_logic<'a>(
        &'a self,
        names: &BTreeSet<String>,
    ) -> Vec<impl PartialEq + use<'a>> {
        let chosen = self
            .groups
            .iter()
            .enumerate()
            .filter(|(_, group)| group.sets_environment() && names.contains(group.name()));
        chosen
            .map(|(index, group)| self.logic_of(index, group))
            .collect()
    }
}
