//! Facts that are too large to load. Rules find them missing, and the node is flagged.

use serde_json::Value;

use super::classify::Rules;
use super::node::Reported;
use super::rule::{Path, Root};

/// The most that Postgres may need for one fact that is loaded.
pub(crate) const MAX_FACT_BYTES: usize = 2 << 20;
/// The most that all of a tool's loaded facts may weigh.
pub(crate) const MAX_FACTS_WEIGHT: usize = 16 << 20;
/// Lists what a tree of facts lacks. No stored key has a NUL, so no node can report this one.
const LEFT_OUT: &str = "\0";

pub(crate) fn mark(tree: &mut Value, keys: &[String]) {
    match &mut tree[LEFT_OUT] {
        Value::Array(all) => all.push(keys.into()),
        none => *none = vec![Value::from(keys)].into(),
    }
}

/// Whether the path leads into a value that was left out.
pub(crate) fn covers(reported: &Reported, path: &Path) -> bool {
    let tree = match path.root {
        Root::Facts => &reported.puppet,
        Root::Grains => &reported.salt,
        _ => return false,
    };
    let all = tree
        .as_ref()
        .and_then(|tree| tree.get(LEFT_OUT)?.as_array());
    let mut all = all.into_iter().flatten().filter_map(Value::as_array);
    all.any(|keys| {
        keys.iter()
            .eq(&Vec::from_iter(path.keys().take(keys.len())))
    })
}

impl Rules {
    /// A path that the policy reads, and whose value was left out.
    pub(crate) fn oversized(&self, reported: &Reported) -> Option<&Path> {
        let mut trees = reported.puppet.iter().chain(&reported.salt);
        trees.find_map(|tree| tree.get(LEFT_OUT))?;
        let mut paths = self.policy.paths().iter();
        paths.find(|path| covers(reported, path))
    }
}
