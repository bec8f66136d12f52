//! The share of its matching nodes that a group has: a fixed `percent`, or as far as its roll-out has come.

use std::collections::BTreeMap;

use super::{Group, Policy};
use crate::engine::cause::Signature;
use crate::engine::layer::Content;
use crate::engine::names::EnvName;
use crate::engine::rollouts::progress::{Progress, RolloutState};
use crate::engine::rollouts::terms::Rollout;

impl Policy {
    /// Nothing for a group that takes all.
    pub(crate) fn share(&self, index: usize) -> Option<f64> {
        let written = &self.groups.get(index)?.written;
        match (&written.rollout, self.progress.get(&index)) {
            (None, _) => written.percent,
            (Some(_), Some(progress)) => Some(progress.percent),
            (Some(terms), None) => Some(terms.first_step()),
        }
    }

    pub(crate) fn progress_at(&self, index: usize) -> Option<&Progress> {
        self.progress.get(&index)
    }

    /// Each roll-out, with the index of its group.
    pub(crate) fn rollouts(&self) -> impl Iterator<Item = (usize, &Group, &Progress)> {
        let all = self.progress.iter();
        all.filter_map(|(index, progress)| Some((*index, self.groups.get(*index)?, progress)))
    }

    pub(crate) fn rollout(&self, name: &str) -> Option<(&Rollout, &Progress)> {
        let (_, group, progress) = self.rollouts().find(|(_, it, _)| it.name() == name)?;
        Some((group.written.rollout.as_ref()?, progress))
    }

    pub(crate) fn progress_by_name(&self) -> BTreeMap<String, Progress> {
        let all = self.rollouts();
        all.map(|(_, group, it)| (group.name().to_owned(), it.clone()))
            .collect()
    }

    /// Replaces all progress. That of a group without a roll-out is dropped.
    pub(crate) fn set_progress(&mut self, mut by_name: BTreeMap<String, Progress>) {
        let groups = self.groups.iter().enumerate();
        let rolling = groups.filter(|(_, group)| group.written.rollout.is_some());
        self.progress = rolling
            .filter_map(|(index, group)| Some((index, by_name.remove(group.name())?)))
            .collect();
    }

    pub(crate) fn update_progress(&mut self, name: &str, progress: Progress) {
        let mut all = self.progress_by_name();
        all.insert(name.to_owned(), progress);
        self.set_progress(all);
    }

    /// The groups whose halted or rolled-back roll-out `next` would forget, while it keeps the group.
    pub(crate) fn stops_lifted_by<'a>(
        &'a self,
        next: &'a Self,
    ) -> impl Iterator<Item = (&'a str, RolloutState)> {
        let all = self
            .rollouts()
            .map(|(_, group, it)| (group.name(), it.state));
        all.filter(|(name, state)| {
            matches!(state, RolloutState::Halted | RolloutState::RolledBack)
                && next.index_of(name).is_some()
                && next.rollout(name).is_none()
        })
    }

    /// Takes the roll-outs over from the policy that this one replaces, and begins the new ones.
    pub(crate) fn succeed(&mut self, previous: &Self, by: &Signature, allows_unknown: bool) {
        let mut all = BTreeMap::new();
        for (index, group) in self.groups.iter().enumerate() {
            let Some(terms) = &group.written.rollout else {
                continue;
            };
            let old = previous.index_of(group.name());
            let old_progress = old.and_then(|old| previous.progress.get(&old));
            let is_edited = old.is_none_or(|old| previous.terms_of(old) != self.terms_of(index));
            let mut progress = match (old, old_progress) {
                (_, Some(progress)) => progress.edited(terms, is_edited, by),
                (Some(old), None) => {
                    Progress::begin(terms, previous.share(old).unwrap_or(100.0), by)
                }
                (None, None) => Progress::begin(terms, 0.0, by),
            };
            if is_edited || old_progress.is_none() {
                progress.allows_unknown = allows_unknown;
            }
            all.insert(index, progress);
        }
        self.progress = all;
    }

    /// What a group and its descendants give, and the rules that say to whom.
    fn terms_of(&self, index: usize) -> (Vec<Option<&str>>, Vec<Gift<'_>>) {
        let groups = self.groups.get(self.subtree(index)).unwrap_or_default();
        let deciding = self.lineage(index).chain(groups);
        let gifts = groups
            .iter()
            .zip(0..)
            .map(|(Group { written, .. }, place)| {
                let percent = written.percent.filter(|_| place > 0);
                let environment = (&written.environment, &written.environment_from);
                (percent, environment, written.content())
            });
        let rules = deciding.map(|it| it.written.rule.as_deref());
        (rules.collect(), gifts.collect())
    }
}

type Gift<'a> = (
    Option<f64>,
    (&'a Option<EnvName>, &'a Option<String>),
    Content<'a>,
);
