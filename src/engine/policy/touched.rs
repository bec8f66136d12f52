//! Which groups a new policy version touches, so that a later move can be traced to its version.

use std::collections::{BTreeSet, HashMap};

use super::Policy;

/// Stands for the defaults and `saltenvs`, since no group can have an empty name.
pub const DEFAULTS: &str = "";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Touched {
    /// Groups that may now send other nodes, or send them elsewhere.
    pub moved: Vec<String>,
    /// Those, and groups whose classes, parameters or states differ.
    pub changed: Vec<String>,
}

impl Policy {
    pub fn touched_since(&self, previous: &Self) -> Touched {
        let mut before: HashMap<&str, usize> = previous
            .groups
            .iter()
            .enumerate()
            .map(|(index, group)| (group.name(), index))
            .collect();
        let (mut moved, mut changed) = (BTreeSet::new(), BTreeSet::new());
        let mut furthest = 0;
        for (index, group) in self.groups.iter().enumerate() {
            let old = before
                .remove(group.name())
                .and_then(|old_index| Some((old_index, previous.groups.get(old_index)?)));
            let Some((old_index, old)) = old else {
                moved.insert(group.name());
                continue;
            };
            if old_index < furthest {
                // Two groups swapped places, and a node may be known by either.
                moved.extend(
                    [group.name()]
                        .into_iter()
                        .chain(previous.groups.get(furthest).map(|other| other.name())),
                );
            }
            furthest = furthest.max(old_index);
            let shares = |policy: &Self, index| {
                Vec::from_iter(policy.lineage_indexes(index).map(|it| policy.share(it)))
            };
            if self.logic_of(index, group) != previous.logic_of(old_index, old)
                || (self.edition != previous.edition
                    && group
                        .rule
                        .as_ref()
                        .is_some_and(|it| it.text().contains(char::is_uppercase)))
                || shares(self, index) != shares(previous, old_index)
            {
                moved.insert(group.name());
            } else if group.written.content() != old.written.content()
                || (self.sorts() != previous.sorts() && !group.written.content().is_empty())
            {
                changed.insert(group.name());
            }
        }
        moved.extend(before.into_keys());
        let defaults = |policy: &Self| {
            (
                policy.default_environment.clone(),
                policy.default_saltenv.clone(),
                policy.without_facts,
                policy.saltenvs.clone(),
            )
        };
        if defaults(self) != defaults(previous) {
            moved.insert(DEFAULTS);
        }
        let owned = |names: &BTreeSet<&str>| names.iter().map(|name| (*name).to_owned()).collect();
        changed.extend(&moved);
        Touched {
            moved: owned(&moved),
            changed: owned(&changed),
        }
    }
}
