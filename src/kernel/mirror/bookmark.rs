//! Tells, after a reconnection, whether what this replica has read is still true.
//!
//! Every few seconds the replica writes a random *mark*. Postgres loses only the end of its past, in a failover as in a
//! restore. So a database that still has the mark has all that was read before it, and only what was read since is in doubt.

use std::collections::HashSet;

use parking_lot::Mutex;

use crate::engine::names::NodeName;
use crate::store::{FeedCursor, LogCursor};

/// With more nodes in doubt, all are read again.
pub(crate) const MOST_TO_REREAD: usize = 100_000;

/// How far the replica had read when it made a mark, and which nodes it has read since.
#[derive(Clone)]
pub(crate) struct Mark {
    pub number: i64,
    /// Absent if the mirror was not complete.
    pub feed: Option<FeedCursor>,
    /// Absent if the roster was not complete.
    pub log: Option<LogCursor>,
    pub read_since: HashSet<NodeName>,
}

#[derive(Default)]
struct State {
    epoch: u64,
    feed: Option<FeedCursor>,
    /// The latest mark that the follower has seen on the connection from which it had read.
    kept: Option<Mark>,
    /// The one that is to replace it, and whether it has been written.
    next: Option<(Mark, bool)>,
}

impl State {
    fn marks(&mut self) -> impl Iterator<Item = &mut Mark> {
        (self.kept.iter_mut()).chain(self.next.iter_mut().map(|(mark, _)| mark))
    }
}

#[derive(Default)]
pub(crate) struct Bookmark(Mutex<State>);

impl Bookmark {
    /// Call it before what was read of the node is used.
    pub fn note_read(&self, name: &NodeName) {
        for mark in self.0.lock().marks() {
            if mark.read_since.len() >= MOST_TO_REREAD {
                (mark.feed, mark.log, mark.read_since) = (None, None, HashSet::new());
            } else if mark.feed.is_some() || mark.log.is_some() {
                mark.read_since.insert(name.clone());
            }
        }
    }

    /// The mirror is complete up to here.
    pub(super) fn note_feed(&self, feed: &FeedCursor) {
        self.0.lock().feed = Some(feed.clone());
    }

    /// The mirror reads every node again.
    pub(super) fn forget_feed(&self) {
        self.0.lock().marks().for_each(|mark| mark.feed = None);
    }

    /// The roster reads every node again.
    pub fn forget_log(&self) {
        self.0.lock().marks().for_each(|mark| mark.log = None);
    }

    /// The database does not have the kept mark.
    pub fn forget(&self) {
        let state = &mut *self.0.lock();
        (state.kept, state.next) = (None, None);
    }

    pub(super) fn begin_epoch(&self, epoch: u64) {
        let state = &mut *self.0.lock();
        (state.epoch, state.feed, state.next) = (epoch, None, None);
    }

    pub fn kept<T>(&self, read: impl FnOnce(&Mark) -> T) -> Option<T> {
        self.0.lock().kept.as_ref().map(read)
    }

    /// Whether a new mark would spare any reading.
    pub fn is_behind(&self) -> bool {
        let is_current =
            |it: &Mark| it.feed.is_some() && it.log.is_some() && it.read_since.is_empty();
        self.kept(is_current) != Some(true)
    }

    /// Gives the numbers of the kept mark and of a new one, unless the follower is yet to see the last, or has reconnected.
    pub fn make_mark(&self, epoch: u64, log: Option<LogCursor>) -> Option<(Option<i64>, i64)> {
        let state = &mut *self.0.lock();
        if state.epoch != epoch || matches!(state.next, Some((_, true))) {
            return None;
        }
        let number = rand::random();
        let mark = Mark {
            number,
            feed: state.feed.clone(),
            log,
            read_since: HashSet::new(),
        };
        state.next = Some((mark, false));
        Some((state.kept.as_ref().map(|it| it.number), number))
    }

    pub fn note_written(&self) {
        self.0.lock().next.iter_mut().for_each(|next| next.1 = true);
    }

    /// A mark that the follower should look for.
    pub(super) fn written(&self) -> Option<i64> {
        let state = self.0.lock();
        state.next.as_ref().filter(|it| it.1).map(|it| it.0.number)
    }

    pub(super) fn note_sought(&self, is_found: bool) {
        let state = &mut *self.0.lock();
        if let Some((mark, _)) = state.next.take_if(|it| it.1).filter(|_| is_found) {
            state.kept = Some(mark);
        }
    }
}
