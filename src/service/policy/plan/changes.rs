//! Adds up the classes, parameters and states that a plan changes.

use std::collections::BTreeMap;

use crate::engine::answer::{Difference, Item};
use crate::engine::names::NodeName;
use crate::engine::weight;
use crate::wire::policy::{Effect, PlannedChange, Tally};

pub(super) const EXAMPLES: usize = 5;
/// A longer value is given by its size.
const MOST_VALUE_BYTES: usize = 256;
/// Later items come without their values.
const MOST_WITH_VALUES: usize = 2000;

#[derive(Default)]
pub(super) struct ChangeTallies(BTreeMap<(Item, Effect), PlannedChange>);

impl ChangeTallies {
    /// A parameter that reaches both of a node's tools counts once.
    pub fn add(&mut self, name: &NodeName, changes: &[Difference]) {
        let by_item = changes.iter().map(|change| {
            let effect = match (&change.old, &change.new) {
                (None, _) => Effect::Added,
                (_, None) => Effect::Removed,
                _ => Effect::Changed,
            };
            ((&change.item, effect), change)
        });
        for ((item, effect), change) in BTreeMap::from_iter(by_item) {
            let has_value = item.has_value();
            let [old, new] = [&change.old, &change.new].map(|value| {
                let value = value.as_ref().filter(|_| has_value)?;
                Some(weight::abridged(value, MOST_VALUE_BYTES))
            });
            let has_room = self.0.len() < MOST_WITH_VALUES;
            let planned = self
                .0
                .entry((item.clone(), effect))
                .or_insert_with(|| PlannedChange {
                    item: item.clone(),
                    effect,
                    old: old.clone().filter(|_| has_room),
                    new: new.clone().filter(|_| has_room),
                    varies: false,
                    nodes: Tally::default(),
                });
            let shows_values = planned.old.is_some() || planned.new.is_some();
            planned.varies |= shows_values && (&planned.old, &planned.new) != (&old, &new);
            planned.nodes.add(name, EXAMPLES);
        }
    }

    pub fn finish(self) -> Vec<PlannedChange> {
        self.0.into_values().collect()
    }
}
