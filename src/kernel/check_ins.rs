//! Check-in times, written in batches so that an unchanged answer costs no write of its own.

use std::collections::HashMap;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::Result;
use crate::engine::names::NodeName;
use crate::engine::node::{PerTool, Tool};
use crate::store::{CheckIn, Pool, Store, StoredNode};

const BATCH: usize = 1000;
/// Each second writes one batch, and another for every so many nodes that wait. So however fast nodes ask, their
/// check-ins are at most some minutes behind, and take little from the answers.
const WAITING_FOR_A_BATCH: usize = 50_000;
const MOST_BATCHES: usize = 5;

#[derive(Default)]
struct Unsaved {
    /// Those whose turn has come, longest waiting last.
    saving: IndexMap<NodeName, CheckIn>,
    /// The others, longest waiting first.
    later: IndexMap<NodeName, CheckIn>,
    /// Those saved while a scan is under way, which may have read their nodes before.
    just_saved: HashMap<NodeName, CheckIn>,
}

impl Unsaved {
    fn get(&self, name: &NodeName) -> Option<&CheckIn> {
        let waiting = self.saving.get(name).or_else(|| self.later.get(name));
        waiting.or_else(|| self.just_saved.get(name))
    }
}

/// Each scan holds a copy.
#[derive(Default, Clone)]
pub struct CheckIns(std::sync::Arc<Mutex<PerTool<Unsaved>>>);

impl CheckIns {
    pub fn note(&self, name: &NodeName, tool: Tool, check_in: CheckIn) {
        let unsaved = &mut self.0.lock()[tool];
        match (unsaved.saving.get_mut(name)).or_else(|| unsaved.later.get_mut(name)) {
            Some(known) => *known = check_in,
            None => drop(unsaved.later.insert(name.clone(), check_in)),
        }
    }

    /// Adds what this replica has not written yet.
    pub fn overlay(&self, stored: &mut StoredNode) {
        let all = self.0.lock();
        for tool in Tool::BOTH {
            let known = stored.check_ins[tool]
                .as_ref()
                .map(|check_in| check_in.at)
                .max(stored.forgotten_at);
            if let Some(newer) = all[tool]
                .get(&stored.state.name)
                .filter(|check_in| Some(check_in.at) > known)
            {
                stored.check_ins[tool] = Some(newer.clone());
            }
        }
    }

    pub(super) fn has_unsaved(&self, name: &NodeName) -> bool {
        let all = self.0.lock();
        Tool::BOTH.iter().any(|tool| all[*tool].get(name).is_some())
    }

    fn oldest(&self, tool: Tool) -> Vec<(NodeName, CheckIn)> {
        let unsaved = &mut self.0.lock()[tool];
        if unsaved.saving.is_empty() {
            unsaved.saving = std::mem::take(&mut unsaved.later);
            unsaved.saving.reverse();
        }
        let oldest = unsaved.saving.iter().rev().take(BATCH);
        Vec::from_iter(oldest.map(|(name, it)| (name.clone(), it.clone())))
    }

    /// Entries are removed only once they are saved, so that an outage loses none.
    fn remove_saved(&self, tool: Tool, saved: Vec<(NodeName, CheckIn)>) {
        let unsaved = &mut self.0.lock()[tool];
        for (name, check_in) in saved {
            match unsaved.saving.swap_remove(&name) {
                Some(newer) if newer != check_in => unsaved.later.insert(name, newer),
                _ if self.is_scanned() => unsaved.just_saved.insert(name, check_in),
                _ => None,
            };
        }
    }

    fn is_scanned(&self) -> bool {
        std::sync::Arc::strong_count(&self.0) > 1
    }

    /// Gives memory back, and says how many wait.
    fn tidy(&self, tool: Tool) -> usize {
        let unsaved = &mut self.0.lock()[tool];
        if !self.is_scanned() {
            unsaved.just_saved = HashMap::new();
        }
        if unsaved.saving.len() < unsaved.saving.capacity() / 2 {
            unsaved.saving.shrink_to_fit();
        }
        unsaved.saving.len() + unsaved.later.len()
    }

    /// Writes a second's batches, and says whether there was anything to write. Only the upkeep task calls it.
    pub(super) async fn save(&self, store: &Store) -> Result<bool> {
        let mut wrote = false;
        for tool in Tool::BOTH {
            let waiting = self.tidy(tool);
            for _ in 0..waiting.div_ceil(WAITING_FOR_A_BATCH).min(MOST_BATCHES) {
                let batch = self.oldest(tool);
                let mut connection = store.read(Pool::Administration).await?;
                connection.save_check_ins(tool, &batch).await?;
                self.remove_saved(tool, batch);
                wrote = true;
            }
        }
        Ok(wrote)
    }
}
