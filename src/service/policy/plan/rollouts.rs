//! Counts the nodes that each new or edited roll-out reaches at once, and those that it leaves for later.

use std::collections::BTreeMap;

use crate::engine::classify::Rules;
use crate::engine::policy::Policy;
use crate::kernel::code::effect::Side;
use crate::wire::policy::PlannedRollout;

/// By the index of each group.
pub(super) struct RolloutTallies(BTreeMap<usize, PlannedRollout>);

impl RolloutTallies {
    pub fn new(current: &Policy, proposed: &Policy) -> Self {
        let has_rollouts = proposed.rollouts().next().is_some();
        let touched = has_rollouts.then(|| proposed.touched_since(current));
        let changed = touched.unwrap_or_default().changed;
        let edited = proposed.rollouts().filter(|(index, group, _)| {
            let mut within = proposed
                .subtree(*index)
                .filter_map(|it| proposed.groups().get(it));
            let old_terms = current.rollout(group.name()).map(|(terms, _)| terms);
            old_terms != group.written.rollout.as_ref()
                || within.any(|it| {
                    changed
                        .binary_search_by(|name| name.as_str().cmp(it.name()))
                        .is_ok()
                })
        });
        let uncounted = edited.map(|(index, group, progress)| {
            let planned = PlannedRollout {
                group: group.name().to_owned(),
                state: progress.state,
                percent: progress.percent,
                at_once: 0,
                later: 0,
            };
            (index, planned)
        });
        Self(uncounted.collect())
    }

    pub fn add(&mut self, proposed: &Rules, after: Side<'_>, is_affected: bool) {
        if self.0.is_empty() {
            return;
        }
        let coming = proposed.select(&after.state.subject().after_rollouts());
        for (index, planned) in &mut self.0 {
            match after.selection.matched.contains(index) {
                true => planned.at_once += u64::from(is_affected),
                false => planned.later += u64::from(coming.matched.contains(index)),
            }
        }
    }

    pub fn finish(self) -> Vec<PlannedRollout> {
        self.0.into_values().collect()
    }
}
