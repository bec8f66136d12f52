//! Finds the changes that would hand sensitive values to more nodes, or show them to more people.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::answer::{Item, ItemKind, differences, items_in_order};
use super::classify::Rules;
use super::node::Tool;
use super::policy::{Group, Policy};
use super::redact::Sensitive;
use super::transitions::NodeState;

/// Shorter text, such as `true` or `admin`, is equal to a secret too often by chance.
const SHORTEST_TELLING_SECRET: usize = 8;

/// The texts and numbers in the value that `hidden` covers, and those that it leaves in view.
fn scalars(item: &Item, value: &Value, hidden: &Sensitive) -> [Vec<String>; 2] {
    fn sort(value: &Value, shown: &Value, found: &mut [Vec<String>; 2]) {
        match value {
            Value::Array(all) => {
                (all.iter().enumerate()).for_each(|(index, it)| sort(it, &shown[index], found))
            }
            Value::Object(all) => all
                .iter()
                .for_each(|(key, it)| sort(it, &shown[key], found)),
            _ => found[usize::from(value == shown)].push(value.to_string()),
        }
    }
    let (mut shown, mut found) = (value.clone(), Default::default());
    item.redact(hidden, &mut shown);
    sort(value, &shown, &mut found);
    found
}

fn each_value(group: &Group, hidden: &Sensitive, mut visit: impl FnMut(Item, [Vec<String>; 2])) {
    let content = json!(group.written.content());
    for (item, value) in items_in_order(&content) {
        let found = scalars(&item, value, hidden);
        visit(item, found);
    }
}

impl Rules {
    /// A sensitive value that the node gets after a change of its labels and not before, or that it then could get
    /// by reporting other facts or by waiting for a roll-out.
    pub(crate) fn secret_gained(&self, before: &NodeState, after: &NodeState) -> Option<Item> {
        let hidden = Some(&self.policy.sensitive).filter(|it| !it.is_empty())?;
        let states = [before, after].map(|state| {
            let mut state = state.clone();
            state.node.thaw();
            state
        });
        let subjects = states.each_ref().map(NodeState::subject);
        for tool in Tool::BOTH {
            let [old, new] = subjects
                .each_ref()
                .map(|it| self.answer(it, &self.decide(it, tool)));
            for change in differences(&old, &new) {
                let [had, has] = [&change.old, &change.new].map(|value| {
                    Vec::from_iter(
                        value
                            .iter()
                            .flat_map(|it| scalars(&change.item, it, hidden).into_iter().next())
                            .flatten(),
                    )
                });
                if has.iter().any(|secret| !had.contains(secret)) {
                    return Some(change.item);
                }
            }
        }
        let [(was, was_sure), (is, is_sure)] = subjects
            .each_ref()
            .map(|it| self.possible_groups(&it.after_rollouts()));
        let left = Vec::from_iter(was.difference(&is).chain(was_sure.difference(&is_sure)));
        let groups = self.policy.groups();
        let mut gained = None;
        for index in &is {
            // A later group that the node leaves may be what keeps the secret from it.
            let shields = || {
                left.iter()
                    .filter(|it| **it > index)
                    .filter_map(|it| groups.get(**it))
            };
            if was.contains(index) && shields().next().is_none() {
                continue;
            }
            each_value(groups.get(*index)?, hidden, |item, [secrets, _]| {
                let is_new = || !was.contains(index) || shields().any(|it| touches(it, &item));
                if gained.is_none() && !secrets.is_empty() && is_new() {
                    gained = Some(item);
                }
            });
        }
        gained
    }
}

/// Whether the group replaces or removes the item.
fn touches(group: &Group, item: &Item) -> bool {
    let (written, name) = (&group.written, item.name.as_str());
    let (class, parameter) = name.rsplit_once("::").unwrap_or_default();
    match item.kind {
        ItemKind::Parameter => (written.parameters.keys().chain(&written.remove.parameters))
            .any(|it| it.as_str() == name),
        ItemKind::Data => {
            (written.data.keys().chain(&written.remove.data)).any(|it| it.as_str() == name)
        }
        _ => {
            written.remove.classes.iter().any(|it| it.as_str() == class)
                || (written.classes.0.get(class)).is_some_and(|it| it.contains_key(parameter))
        }
    }
}

impl Policy {
    /// The patterns of `current` that this policy drops, and has no wider one for.
    pub(crate) fn patterns_dropped_from<'a>(&self, current: &'a Self) -> Vec<&'a String> {
        let patterns = current.sensitive.patterns().iter();
        patterns.filter(|it| !self.sensitive.includes(it)).collect()
    }

    /// The items whose values `ever_hidden` covers and this policy shows, unless `current` shows them already.
    /// With `by_value`, also those that hold one of the secrets of `current` under another name.
    pub(crate) fn items_uncovered(
        &self,
        current: &Self,
        ever_hidden: &Sensitive,
        by_value: bool,
    ) -> BTreeSet<String> {
        let mut uncovered = BTreeSet::new();
        if ever_hidden.is_empty() {
            return uncovered;
        }
        let (mut secrets, mut in_view) = (HashSet::new(), HashSet::new());
        for group in current.groups() {
            each_value(group, &current.sensitive, |item, [hidden, shown]| {
                secrets.extend(
                    hidden
                        .into_iter()
                        .filter(|it| by_value && it.len() >= SHORTEST_TELLING_SECRET + 2),
                );
                in_view.extend(shown.into_iter().map(|it| (item.name.clone(), it)));
            });
        }
        let both = ever_hidden.with(self.sensitive.patterns());
        for group in self.groups() {
            let content = json!(group.written.content());
            for (item, value) in items_in_order(&content) {
                let ([_, shown], [_, harmless]) = (
                    scalars(&item, value, &self.sensitive),
                    scalars(&item, value, &both),
                );
                let harmless = HashSet::<_>::from_iter(harmless);
                let is_new_secret = |text: String| {
                    (secrets.contains(&text) || !harmless.contains(&text))
                        && !in_view.contains(&(item.name.clone(), text))
                };
                if shown.into_iter().any(is_new_secret) {
                    uncovered.insert(item.name);
                }
            }
        }
        uncovered
    }
}
