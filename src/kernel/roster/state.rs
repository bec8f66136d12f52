//! Whether the roster can be used, and the step that makes it current.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, watch};

use super::member::{Member, Opener};
use super::members::Members;
use super::reader::Reader;
use super::verdicts::Verdicts;
use crate::engine::code::Code;
use crate::engine::names::NodeName;
use crate::engine::node::PerTool;
use crate::kernel::mirror::Bookmark;
use crate::kernel::rules::RulesCache;
use crate::kernel::{ActiveRules, Result, View};
use crate::store::{Split, Store, StoredNode};

/// What a replica has of the database, and the roster needs.
pub(crate) struct Sources<'a> {
    pub store: &'a Store,
    pub rules: &'a Arc<RulesCache>,
    pub bookmark: &'a Bookmark,
}

#[derive(Default)]
pub(super) struct Progress {
    /// Of this replica's row in `bookmarks`.
    pub bookmark_id: Option<i64>,
    pub epoch: u64,
    pub reader: Option<Reader>,
}

/// A roster that has every node, as it was at a time when these rules were in force, or later.
struct Complete {
    members: Arc<Members>,
    epoch: u64,
    rules_stamp: i64,
    /// Of the rules' projection.
    split: Split,
}

#[derive(Default)]
pub(crate) struct Roster {
    pub(super) progress: tokio::sync::Mutex<Progress>,
    complete: RwLock<Option<Arc<Complete>>>,
    verdicts: Mutex<Option<Arc<Verdicts>>>,
    /// For single nodes. It is kept, since most have the same outline.
    opener: Mutex<Opener>,
    /// Wakes the keeper.
    pub(super) is_wanted: Notify,
    /// Told of each of the keeper's steps, and whether there is no more filling to wait for.
    pub(super) steps: watch::Sender<bool>,
}

impl Roster {
    /// The nodes as of the last time that it caught up, unless it is being filled.
    pub fn members(&self) -> Option<Arc<Members>> {
        Some(self.complete.read().as_ref()?.members.clone())
    }

    /// The nodes with every write that was committed before this call, unless it is being filled.
    pub async fn current(&self, sources: Sources<'_>, epoch: u64) -> Result<Option<Arc<Members>>> {
        if self.members().is_some() {
            let mut progress = self.progress.lock().await;
            self.catch_up(&mut progress, &sources, epoch).await?;
        }
        Ok(self.members())
    }

    /// The node, if the roster has caught up since the rules of `view` came into force. Its facts may have been
    /// replaced since, but only by a report that raised the node's revision, or that changed nothing under these rules.
    pub fn recall(&self, name: &NodeName, view: &View) -> Option<StoredNode> {
        let complete = self.complete.read().clone()?;
        if (complete.epoch, complete.rules_stamp) != (view.epoch, view.rules_stamp) {
            self.is_wanted.notify_one();
            return None;
        }
        let member: Arc<Member> = complete.members.get(name.as_str())?;
        let outline = member.outline.as_ref().filter(|it| !it.is_moving)?;
        let opened =
            (self.opener.lock()).open((name, outline), &complete.split, PerTool::default());
        Some(opened.ok()?.stored)
    }

    /// Those of these very rules and lists.
    pub fn verdicts(&self, rules: &Arc<ActiveRules>, code: &Arc<Code>) -> Arc<Verdicts> {
        let mut latest = self.verdicts.lock();
        let generation = match latest.as_ref() {
            Some(it) if it.are_of(rules, code) => return it.clone(),
            Some(it) => it.generation + 1,
            None => 1,
        };
        latest
            .insert(Verdicts::new(generation, rules, code).into())
            .clone()
    }

    /// Waits until it is complete, but gives up if filling it stalls or takes long. Nothing needs it to be right.
    pub async fn filled(&self) {
        const STALL: Duration = Duration::from_secs(3);
        const LONGEST: Duration = Duration::from_secs(45);
        let mut steps = self.steps.subscribe();
        let waiting = async {
            while !*steps.borrow_and_update()
                && tokio::time::timeout(STALL, steps.changed()).await.is_ok()
            {}
        };
        let _ = tokio::time::timeout(LONGEST, waiting).await;
    }

    /// Begins anew where that is needed. The keeper then fills it.
    pub(super) async fn catch_up(
        &self,
        progress: &mut Progress,
        sources: &Sources<'_>,
        epoch: u64,
    ) -> Result<()> {
        if epoch > progress.epoch {
            progress.epoch = epoch;
            self.rewind(progress, sources.bookmark);
        }
        let Some(id) = progress.bookmark_id else {
            return Ok(());
        };
        let mut snapshot = sources.store.snapshot().await?;
        let Some((moment, rules_stamp)) = snapshot.log_cursor(id).await? else {
            sources.bookmark.forget();
            progress.bookmark_id = None;
            self.empty(progress, sources.bookmark);
            return Ok(());
        };
        let rules = sources.rules.load(&mut snapshot, rules_stamp).await?;
        let split = |reader: &Reader| Split::new(&rules.projection, &reader.members.projection);
        if let Some(reader) = progress
            .reader
            .as_mut()
            .filter(|it| split(it).is_all_kept())
            && reader
                .catch_up(&mut snapshot, moment.clone(), sources.bookmark)
                .await?
        {
            *self.complete.write() = reader.filled_to.is_none().then(|| {
                Arc::new(Complete {
                    members: reader.members.clone(),
                    epoch: progress.epoch,
                    rules_stamp,
                    split: split(reader),
                })
            });
            return Ok(());
        }
        self.empty(progress, sources.bookmark);
        progress.reader = Some(Reader::new(rules.projection.clone(), moment));
        Ok(())
    }

    /// After a reconnection, goes back to the kept mark.
    fn rewind(&self, progress: &mut Progress, bookmark: &Bookmark) {
        let mark = bookmark.kept(Clone::clone);
        progress.bookmark_id.take_if(|_| mark.is_none());
        let way_back = mark.and_then(|it| Some((it.log?, it.read_since)));
        match progress.reader.as_mut().zip(way_back) {
            Some((reader, (cursor, names))) => {
                (reader.cursor, reader.doubted) = (cursor, names.into_iter().collect());
            }
            None => self.empty(progress, bookmark),
        }
    }

    fn empty(&self, progress: &mut Progress, bookmark: &Bookmark) {
        bookmark.forget_log();
        (*self.complete.write(), progress.reader) = (None, None);
        self.is_wanted.notify_one();
    }
}
