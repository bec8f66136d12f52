//! Check-in times, written in batches so that an unchanged answer costs no write of its own.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::Result;
use crate::engine::names::NodeName;
use crate::engine::node::{PerTool, Tool};
use crate::store::{CheckIn, Pool, Store, StoredNode};

/// At one batch a second, a fleet of 100,000 is at most 100 seconds behind, however fast it asks.
const BATCH: usize = 1000;

#[derive(Default)]
struct Unsaved {
    latest: HashMap<NodeName, CheckIn>,
    /// The names in `latest`, longest waiting first.
    queue: std::collections::VecDeque<NodeName>,
}

#[derive(Default, Clone)]
pub struct CheckIns(std::sync::Arc<Mutex<PerTool<Unsaved>>>);

impl CheckIns {
    pub fn note(&self, name: &NodeName, tool: Tool, check_in: CheckIn) {
        let unsaved = &mut self.0.lock()[tool];
        if let Some(known) = unsaved.latest.get_mut(name) {
            *known = check_in;
        } else {
            unsaved.latest.insert(name.clone(), check_in);
            unsaved.queue.push_back(name.clone());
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
                .latest
                .get(&stored.state.name)
                .filter(|check_in| Some(check_in.at) > known)
            {
                stored.check_ins[tool] = Some(newer.clone());
            }
        }
    }

    fn oldest(&self, tool: Tool) -> Vec<(NodeName, CheckIn)> {
        let unsaved = &self.0.lock()[tool];
        unsaved
            .queue
            .iter()
            .take(BATCH)
            .filter_map(|name| Some((name.clone(), unsaved.latest.get(name)?.clone())))
            .collect()
    }

    /// Entries are removed only once they are saved, so that an outage loses none.
    fn remove_saved(&self, tool: Tool, saved: Vec<(NodeName, CheckIn)>) {
        let unsaved = &mut self.0.lock()[tool];
        for (name, check_in) in saved {
            unsaved.queue.pop_front();
            if unsaved.latest.get(&name) == Some(&check_in) {
                unsaved.latest.remove(&name);
            } else {
                unsaved.queue.push_back(name);
            }
        }
    }

    /// Writes one batch for each tool, and says whether there was anything to write. Only the upkeep task calls it.
    pub(super) async fn save(&self, store: &Store) -> Result<bool> {
        let mut wrote = false;
        for tool in Tool::BOTH {
            let batch = self.oldest(tool);
            if !batch.is_empty() {
                let mut connection = store.read(Pool::Administration).await?;
                connection.save_check_ins(tool, &batch).await?;
                self.remove_saved(tool, batch);
                wrote = true;
            }
        }
        Ok(wrote)
    }
}
