//! Prometheus's HTTP service discovery.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{entries, scalars, word};
use crate::wire::inventory::TargetGroup;

/// The paths that every target has.
pub const COLUMNS: &str = "name,environment,source,status,group,labels";

/// `values` holds a node's value for each path. One illegal label would make Prometheus reject all targets.
pub fn target(address: String, mut values: BTreeMap<String, Value>) -> TargetGroup {
    let own = values.remove("labels");
    let own = entries(own.as_ref()).map(|(name, value)| (format!("label_{name}"), value));
    let named = values.iter().map(|(path, value)| (path.clone(), value));
    let mut labels = BTreeMap::new();
    for (name, value) in own.chain(named) {
        let text = match (scalars(value).join(","), value.is_array()) {
            (text, _) if text.is_empty() => continue,
            // With a comma at each end, one pattern finds an item at any place.
            (text, true) => format!(",{text},"),
            (text, false) => text,
        };
        // Of `a-b` and `a_b`, the one that is spelt so keeps the name.
        let label = format!("__meta_holdfast_{}", word(&name));
        if word(&name) == name || !labels.contains_key(&label) {
            labels.insert(label, text);
        }
    }
    TargetGroup {
        targets: vec![address],
        labels,
    }
}
