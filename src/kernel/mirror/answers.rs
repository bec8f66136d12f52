//! The last answer that any replica served each node.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use parking_lot::{Mutex, RwLock};

use super::bookmark::Bookmark;
use super::packed::{PackedAnswer, Packer};
use super::view::View;
use crate::engine::answer_id::AnswerId;
use crate::engine::names::NodeName;
use crate::engine::node::{Node, PerTool, Spellings, Tool};
use crate::engine::status::Source;
use crate::store::FeedCursor;

/// The epoch and the revision of a node's record. A greater one is newer.
pub type Version = (u64, i64);

#[derive(Clone)]
pub struct CachedAnswer {
    pub answer: PackedAnswer,
    pub source: Source,
    /// Of the node's record. Of two replicas' stale answers, the one with the higher revision is the later.
    pub(crate) revision: i64,
}

struct Slot {
    answer: PackedAnswer,
    source: Source,
    /// The rules under which this replica has found the answer to be still right.
    checked_under: Option<i64>,
}

struct Entry {
    version: Version,
    slots: PerTool<Option<Slot>>,
    deadline: Option<DateTime<Utc>>,
    spellings: Spellings,
}

impl Entry {
    fn cached(&self, slot: &Slot) -> CachedAnswer {
        CachedAnswer {
            answer: slot.answer.clone(),
            source: slot.source,
            revision: self.version.1,
        }
    }
}

#[derive(Default)]
pub struct AnswerCache {
    /// Boxed, since up to half of a table's places are empty.
    nodes: RwLock<HashMap<NodeName, Box<Entry>>>,
    packer: Mutex<Packer>,
    pub(crate) bookmark: Bookmark,
}

impl AnswerCache {
    /// The answer, if nothing that shapes it has changed since it was checked.
    pub fn current(&self, name: &NodeName, tool: Tool, view: &View) -> Option<CachedAnswer> {
        let nodes = self.nodes.read();
        let entry = nodes.get(name)?;
        let slot = entry.slots[tool].as_ref()?;
        let is_current = view.is_caught_up
            && entry.version.0 == view.epoch
            && slot.checked_under == Some(view.rules_stamp)
            && entry.deadline.is_none_or(|end| view.now < end);
        is_current.then(|| entry.cached(slot))
    }

    /// The answer, if [`Self::confirm`] was told of this very record and these rules.
    pub fn confirmed(
        &self,
        name: &NodeName,
        tool: Tool,
        version: Version,
        rules_stamp: i64,
    ) -> Option<CachedAnswer> {
        let nodes = self.nodes.read();
        let entry = nodes.get(name).filter(|entry| entry.version == version)?;
        let slot = entry.slots[tool].as_ref()?;
        (slot.checked_under == Some(rules_stamp)).then(|| entry.cached(slot))
    }

    /// The last answer served, unless that was provisional.
    pub fn last(&self, name: &NodeName, tool: Tool) -> Option<CachedAnswer> {
        let nodes = self.nodes.read();
        let entry = nodes.get(name)?;
        let cached = entry.cached(entry.slots[tool].as_ref()?);
        (cached.source != Source::Provisional).then_some(cached)
    }

    pub fn rival_spelling(&self, name: &NodeName, id: &str) -> Option<String> {
        self.nodes
            .read()
            .get(name)?
            .spellings
            .rival(name, id)
            .map(str::to_owned)
    }

    pub(crate) fn json_of(&self, id: AnswerId) -> Option<String> {
        let packed = self.packer.lock().get(&id)?;
        Some(packed.typed_json())
    }

    pub fn pack(&self, id: AnswerId, json: &str) -> serde_json::Result<PackedAnswer> {
        self.packer.lock().pack(id, json)
    }

    /// The nodes' answers that are in memory, and the ids of the others.
    pub(crate) fn answers_for<'a>(
        &self,
        nodes: impl Iterator<Item = &'a Node>,
    ) -> (Vec<PackedAnswer>, Vec<AnswerId>) {
        let mut ids: HashSet<AnswerId> = nodes
            .flat_map(|node| Tool::BOTH.map(|tool| Some(node.served(tool)?.answer)))
            .flatten()
            .collect();
        let packer = self.packer.lock();
        let mut found = Vec::new();
        ids.retain(|id| packer.get(id).map(|answer| found.push(answer)).is_none());
        (found, ids.into_iter().collect())
    }

    /// The node's answers, if all are in memory, as [`Self::update`] needs.
    pub fn answers_of(&self, node: &Node) -> Option<Vec<PackedAnswer>> {
        let (found, missing) = self.answers_for(std::iter::once(node));
        missing.is_empty().then_some(found)
    }

    /// Takes a record that a request has met before the feed brings it, so that no stale answer is older than a fresh one was.
    pub(crate) fn learn(&self, name: &NodeName, node: &Node, version: Version) {
        let is_known = (self.nodes.read().get(name)).is_some_and(|it| it.version >= version);
        if !is_known && let Some(_kept) = self.answers_of(node) {
            self.update(name, node, version);
        }
    }

    /// Stores the record, unless the cached one is at least as new.
    pub fn update(&self, name: &NodeName, node: &Node, version: Version) {
        let slot = |tool| {
            let served = node.served(tool)?;
            Some(Slot {
                answer: self.packer.lock().get(&served.answer)?,
                source: served.source,
                checked_under: None,
            })
        };
        let slots = PerTool {
            puppet: slot(Tool::Puppet),
            salt: slot(Tool::Salt),
        };
        let mut nodes = self.nodes.write();
        if nodes.get(name).is_none_or(|entry| entry.version < version) {
            self.bookmark.note_read(name);
            let entry = Entry {
                version,
                slots,
                deadline: node.next_deadline(),
                spellings: node.spellings(),
            };
            nodes.insert(name.clone(), entry.into());
        }
    }

    /// Notes that the record of this version, under these rules, gives the answer last served.
    pub fn confirm(&self, name: &NodeName, tool: Tool, version: Version, rules_stamp: i64) {
        let mut nodes = self.nodes.write();
        if let Some(slot) = nodes
            .get_mut(name)
            .filter(|entry| entry.version == version)
            .and_then(|entry| entry.slots[tool].as_mut())
        {
            slot.checked_under = Some(rules_stamp);
        }
    }

    /// Carries what was read before the kept mark into the next epoch. Gives the feed's cursor at that mark, and the
    /// nodes that must be read again.
    pub(super) fn resume(&self, epoch: u64) -> Option<(FeedCursor, Vec<NodeName>)> {
        let mut nodes = self.nodes.write();
        let mark = self.bookmark.kept(Clone::clone)?;
        let feed = mark.feed?;
        let carried = nodes.iter_mut().filter(|(name, entry)| {
            entry.version.0 + 1 == epoch && !mark.read_since.contains(*name)
        });
        carried.for_each(|(_, entry)| entry.version.0 = epoch);
        Some((feed, mark.read_since.into_iter().collect()))
    }

    pub(crate) fn drop_older_than(&self, epoch: u64) {
        self.nodes
            .write()
            .retain(|_, entry| entry.version.0 >= epoch);
    }

    pub fn sweep(&self) {
        self.packer.lock().sweep();
    }
}
