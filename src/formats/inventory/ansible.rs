//! Ansible's inventory script.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{entries, scalars, word};
use crate::engine::names::quoted;
use crate::wire::nodes::NodeSummary;

/// The paths that groups are made from.
pub const COLUMNS: &str = "group,labels";
/// Python refuses to read a much longer number.
const MAX_DIGITS: usize = 4000;

/// A node's variables. `facts` are the steps and the value of each further path.
pub fn variables(node: &NodeSummary, facts: Vec<(Vec<&str>, &Value)>) -> Value {
    let mut all = json!({
        "holdfast_environment": node.environment,
        "holdfast_source": node.source,
        "holdfast_status": node.status,
        "holdfast_groups": node.values.get("group"),
        "holdfast_labels": Map::from_iter(entries(node.values.get("labels")).map(|(name, value)| (name.clone(), value.clone()))),
    });
    for (steps, value) in facts.into_iter().filter(|(_, value)| !value.is_null()) {
        let Some((root, keys)) = steps.split_first() else {
            continue;
        };
        let place = keys
            .iter()
            .try_fold(&mut all[format!("holdfast_{root}")], |at, key| {
                (at.is_object() || at.is_null()).then(|| &mut at[*key])
            });
        place.into_iter().for_each(|place| *place = value.clone());
    }
    as_data(all)
}

/// Ansible would run any other string as a template, and takes a key like `__ansible_vault` as an instruction.
fn as_data(value: Value) -> Value {
    let entry = |(key, item): (String, Value)| match key.starts_with("__ansible_") {
        true => (format!("holdfast{key}"), as_data(item)),
        false => (key, as_data(item)),
    };
    match value {
        Value::String(text) => json!({"__ansible_unsafe": text}),
        Value::Number(number) if number.as_str().len() > MAX_DIGITS => number.as_str().into(),
        Value::Array(items) => items.into_iter().map(as_data).collect(),
        Value::Object(map) => Value::Object(map.into_iter().map(entry).collect()),
        other => other,
    }
}

#[derive(Default)]
struct Group {
    /// What its name was made from.
    meanings: BTreeSet<String>,
    hosts: Vec<Arc<str>>,
}

#[derive(Default)]
pub struct Groups {
    hosts: BTreeSet<Arc<str>>,
    groups: BTreeMap<String, Group>,
}

impl Groups {
    /// Says whether Ansible can have a host of this name.
    pub fn add(&mut self, node: &NodeSummary) -> bool {
        if matches!(node.name.as_str(), "all" | "ungrouped") {
            return false;
        }
        let host = Arc::<str>::from(node.name.as_str());
        let environment = node.environment.iter().map(|it| format!("env {it}"));
        let groups = node.values.get("group").into_iter().flat_map(scalars);
        let labels = entries(node.values.get("labels")).flat_map(|(name, value)| {
            let each = scalars(value).into_iter();
            each.map(move |value| format!("label {name}={value}"))
        });
        let groups = groups.map(|name| format!("group {name}"));
        for meaning in BTreeSet::from_iter(environment.chain(groups).chain(labels)) {
            let group = self.groups.entry(word(&meaning)).or_default();
            group.meanings.insert(meaning);
            group.hosts.push(host.clone());
        }
        self.hosts.insert(host)
    }

    /// The groups' entries, and a warning for each that is left out: a play must never reach hosts that were not meant.
    pub fn finish(self) -> (Map<String, Value>, Vec<String>) {
        let (mut entries, mut warnings) = (Map::new(), Vec::new());
        entries.insert("all".to_owned(), json!({"hosts": self.hosts}));
        for (name, Group { meanings, hosts }) in self.groups {
            let fault = if meanings.len() > 1 {
                let meanings = Vec::from_iter(meanings.iter().map(|it| quoted(it)));
                format!("it would mix {}", meanings.join(" and "))
            } else if self.hosts.contains(name.as_str()) {
                "a node has that name".to_owned()
            } else {
                entries.insert(name, json!({"hosts": hosts}));
                continue;
            };
            warnings.push(format!("the group `{name}` is left out, since {fault}"));
        }
        (entries, warnings)
    }
}
