//! An answer taken apart, to compare it with another or to say where each part came from.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::merged::OWN_PARAMETER;
use crate::engine::redact::Sensitive;
use crate::engine::{values, weight};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    Class,
    ClassParameter,
    Parameter,
    State,
    /// A key of Hiera data.
    Data,
}

/// One class, parameter or state of an answer.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Item {
    pub kind: ItemKind,
    /// A class parameter reads `class::parameter`, and a state `environment:state`.
    pub name: String,
}

/// What the differences of one node may weigh in an event, a plan or the reply to a change.
pub(crate) const MAX_CHANGES_WEIGHT: usize = 64 << 10;

/// The name of a difference in order. Its values list the names, from the first that is out of place.
const ORDER: &str = "(order)";

/// An answer's items with their values; classes and states have the value `true`.
pub fn items(answer: &Value) -> BTreeMap<Item, &Value> {
    items_in_order(answer).into_iter().collect()
}

pub(crate) fn items_in_order(answer: &Value) -> IndexMap<Item, &Value> {
    const PRESENT: &Value = &Value::Bool(true);
    fn entries(map: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
        map.and_then(Value::as_object).into_iter().flatten()
    }
    let mut items = IndexMap::new();
    let mut add = |kind, name: String, value| items.insert(Item { kind, name }, value);
    for (class, parameters) in entries(answer.get("classes")) {
        add(ItemKind::Class, class.clone(), PRESENT);
        for (name, value) in entries(Some(parameters)) {
            add(ItemKind::ClassParameter, format!("{class}::{name}"), value);
        }
    }
    for (name, value) in entries(answer.get("parameters").or(answer.get("pillar"))) {
        if name != OWN_PARAMETER {
            add(ItemKind::Parameter, name.clone(), value);
        }
    }
    let data = answer["parameters"][OWN_PARAMETER].get("data");
    for (key, value) in entries(data.or(answer.get("data"))) {
        add(ItemKind::Data, key.clone(), value);
    }
    for (environment, states) in entries(answer.get("states")) {
        for state in states
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            add(ItemKind::State, format!("{environment}:{state}"), PRESENT);
        }
    }
    items
}

/// An item that two answers disagree on. `old` or `new` is left out where the item is absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    #[serde(flatten)]
    pub item: Item,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub old: Option<Value>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub new: Option<Value>,
}

/// Tells a null value from an absent key.
pub fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// `1.50` and `1.5` are one number to Puppet.
pub fn respell_floats(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(shortest) = number.as_f64().and_then(serde_json::Number::from_f64) {
                *number = shortest;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(respell_floats),
        Value::Object(map) => map.values_mut().for_each(respell_floats),
        _ => {}
    }
}

pub fn differences(old: &Value, new: &Value) -> Vec<Difference> {
    let (old, new) = (items_in_order(old), items_in_order(new));
    let all: BTreeSet<&Item> = old.keys().chain(new.keys()).collect();
    let changed = all.into_iter().filter_map(|item| {
        let (old, new) = (old.get(item).copied(), new.get(item).copied());
        (!values::both_same(old, new)).then(|| Difference {
            item: item.clone(),
            old: old.cloned(),
            new: new.cloned(),
        })
    });
    let kinds = [ItemKind::Class, ItemKind::Parameter, ItemKind::State];
    let reordered = kinds.map(|kind| reordering(kind, &old, &new));
    changed.chain(reordered.into_iter().flatten()).collect()
}

/// Compares the places of the items that both answers have.
fn reordering(
    kind: ItemKind,
    old: &IndexMap<Item, &Value>,
    new: &IndexMap<Item, &Value>,
) -> Option<Difference> {
    let [old, new] = [(old, new), (new, old)].map(|(these, others)| {
        let shared = (these.keys()).filter(|it| it.kind == kind && others.contains_key(*it));
        Vec::from_iter(shared.map(|it| it.name.as_str()))
    });
    let differs = |place: &usize| old[*place] != new[*place];
    let span = (0..old.len()).find(differs)?..=(0..old.len()).rfind(differs)?;
    Some(Difference {
        item: Item {
            kind,
            name: ORDER.to_owned(),
        },
        old: Some(old[span.clone()].into()),
        new: Some(new[span].into()),
    })
}

/// Bounds a list of differences that is kept for each of many nodes, and returns its weight.
pub(crate) fn abridge(changes: &mut Vec<Difference>, most_weight: usize) -> usize {
    const MOST_VALUE_BYTES: usize = 4096;
    let (total, mut used) = (changes.len(), 0);
    changes.retain_mut(|change| {
        if used >= most_weight {
            return false;
        }
        used += size_of::<Difference>() + change.item.name.len();
        for value in change.old.iter_mut().chain(&mut change.new) {
            *value = weight::abridged(value, MOST_VALUE_BYTES);
            used += weight::of(value);
        }
        true
    });
    if let more @ 1.. = total - changes.len() {
        let (kind, name) = (ItemKind::Parameter, format!("({more} more changes)"));
        let (item, old, new) = (Item { kind, name }, None, None);
        changes.push(Difference { item, old, new });
    }
    changes.shrink_to_fit();
    used
}

impl Item {
    /// Whether its value says more than that it is there.
    pub(crate) fn has_value(&self) -> bool {
        self.is_order() || !matches!(self.kind, ItemKind::Class | ItemKind::State)
    }

    /// Whether this stands for the order of all items of its kind.
    pub(crate) fn is_order(&self) -> bool {
        self.name == ORDER
    }

    pub fn redact(&self, sensitive: &Sensitive, value: &mut Value) {
        match (self.kind, self.name.rsplit_once("::")) {
            (ItemKind::ClassParameter, Some((class, name))) => {
                sensitive.hide_class_parameter(class, name, value)
            }
            (ItemKind::Parameter, _) => sensitive.hide_parameter(&self.name, value),
            (ItemKind::Data, _) => sensitive.hide_data(&self.name, value),
            _ => {}
        }
    }
}

impl Difference {
    pub fn redact(&mut self, sensitive: &Sensitive) {
        self.old
            .iter_mut()
            .chain(&mut self.new)
            .for_each(|value| self.item.redact(sensitive, value));
    }
}
