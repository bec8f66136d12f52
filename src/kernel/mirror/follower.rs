//! The task that reads the database's head, and applies what has changed.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use super::principals::Principals;
use super::sync::{Mirror, Round};
use super::view::View;
use crate::engine::names::NodeName;
use crate::engine::node::Node;
use crate::store::{ChangedNode, Connection, Error, FeedCursor, FeedState, Head, Store};

/// With no requests, the mirror still follows this closely, to be fresh when an outage begins.
pub const IDLE_INTERVAL: Duration = Duration::from_millis(50);
/// In an outage without requests, the pause between attempts to connect.
const IDLE_RETRY_PAUSE: Duration = Duration::from_millis(250);
/// In an outage, requests cause attempts to connect no more often than this.
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// For replacing a connection that failed at once; requests are waiting meanwhile.
const QUICK_RECONNECT: Duration = Duration::from_millis(1200);
const SLOW_RECONNECT: Duration = Duration::from_secs(3);
const MOST_TURNS_TO_JOIN: usize = 8;
/// Requests wait for a whole round.
const REREADS_A_ROUND: usize = 500;

struct Follower {
    mirror: Arc<Mirror>,
    store: Arc<Store>,
    connection: Option<Connection>,
    epoch: u64,
    /// The head when the mirror was last complete.
    revision: Option<i64>,
    cursor: FeedCursor,
    /// After a reconnection, the nodes that are still to be read again.
    doubted: Vec<NodeName>,
    access_stamp: Option<i64>,
    generation: i64,
    /// Why the last round failed. Each new cause is logged.
    fault: Option<String>,
}

/// Fills a mirror, and returns it with the task that keeps it current.
pub(crate) async fn start(
    store: Arc<Store>,
) -> Result<(Arc<Mirror>, AbortOnDropHandle<()>), Error> {
    let mirror = Arc::<Mirror>::default();
    let mut follower = Follower {
        mirror: mirror.clone(),
        store,
        connection: None,
        epoch: 0,
        revision: None,
        cursor: FeedCursor::default(),
        doubted: Vec::new(),
        access_stamp: None,
        generation: 0,
        fault: None,
    };
    while follower
        .round()
        .await
        .map(|view| view.is_up && !view.is_caught_up)?
    {}
    Ok((mirror, AbortOnDropHandle::new(tokio::spawn(follower.run()))))
}

impl Follower {
    async fn run(mut self) {
        loop {
            let idle = match self.round().await {
                Ok(view) if view.is_up && !view.is_caught_up => continue,
                Ok(view) if view.is_up => IDLE_INTERVAL,
                _ => {
                    tokio::time::sleep(RETRY_PAUSE).await;
                    IDLE_RETRY_PAUSE
                }
            };
            // A request begins the next round sooner.
            let _ = tokio::time::timeout(idle, self.mirror.round_wanted.notified()).await;
            self.let_requests_join().await;
        }
    }

    /// Yields so that requests which are ready to run can share the coming round.
    async fn let_requests_join(&self) {
        let waiting = || self.mirror.last_round.receiver_count();
        for _ in 0..MOST_TURNS_TO_JOIN {
            let before = waiting();
            tokio::task::yield_now().await;
            if waiting() == before {
                return;
            }
        }
    }

    async fn round(&mut self) -> Result<View, Error> {
        let number = self.mirror.rounds_begun.fetch_add(1, Ordering::SeqCst) + 1;
        let last = *self.mirror.last_round.borrow();
        // sqlx panics on another statement's rows, which a pooler hands out once its mode has changed.
        let reading = AssertUnwindSafe(self.read(last.view.is_up)).catch_unwind();
        let garbled = |_| Err(Error::Unavailable("its reply was garbled".to_owned()));
        let outcome = reading.await.unwrap_or_else(garbled);
        let mut round = Round { number, ..last };
        match &outcome {
            Ok(view) => (round.view, round.read_at) = (*view, Instant::now()),
            Err(_) => round.view.is_up = false,
        }
        self.mirror.last_round.send_replace(round);
        let fault = match &outcome {
            Ok(view) => (!view.is_up)
                .then(|| "the server is a standby, whose data may be outdated".to_owned()),
            Err(error) => Some(error.to_string()),
        };
        match &fault {
            same if *same == self.fault => {}
            Some(error) => {
                tracing::error!(%error, "lost the database; serving the last answers, marked stale")
            }
            None => tracing::info!("the database is back"),
        }
        if fault.is_some() {
            self.mirror.outages.send_replace(());
        }
        self.fault = fault;
        outcome
    }

    async fn read(&mut self, was_up: bool) -> Result<View, Error> {
        let is_doubted = self.mirror.must_reconnect.swap(false, Ordering::Relaxed);
        if let Some(connection) = self.connection.take().filter(|_| !is_doubted) {
            match self.follow(connection, false).await {
                Err(error) if !matches!(error, Error::Silent) => {
                    tracing::warn!(%error, "reconnecting to the database")
                }
                outcome => return outcome,
            }
        }
        let timeout = if was_up {
            QUICK_RECONNECT
        } else {
            SLOW_RECONNECT
        };
        let connection = tokio::time::timeout(timeout, self.store.dedicated())
            .await
            .map_err(|_| Error::Silent)??;
        self.follow(connection, true).await
    }

    /// After a failover or a restore, revisions may stand for other changes. So what the bookmark does not vouch for is
    /// read again, and without `trusts_bookmark` every node.
    fn begin_epoch(&mut self, trusts_bookmark: bool) {
        let cache = &self.mirror.answers;
        self.epoch += 1;
        cache.bookmark.begin_epoch(self.epoch);
        let resumed = trusts_bookmark.then(|| cache.resume(self.epoch)).flatten();
        if resumed.is_none() {
            cache.bookmark.forget_feed();
            tracing::info!("reading every node");
        }
        (self.cursor, self.doubted) = resumed.unwrap_or_default();
        (self.revision, self.access_stamp) = (None, None);
    }

    /// Whether the database still has the replica's kept mark. A new one counts once the same connection has shown it.
    async fn check_bookmark(
        &self,
        connection: &mut Connection,
        is_new: bool,
    ) -> Result<bool, Error> {
        let bookmark = &self.mirror.answers.bookmark;
        if !is_new {
            if let Some(mark) = bookmark.written() {
                bookmark.note_sought(connection.has_mark(mark).await?);
            }
            return Ok(true);
        }
        match bookmark.kept(|it| it.number) {
            Some(mark) => connection.has_mark(mark).await,
            None => Ok(false),
        }
    }

    /// Keeps the connection only if all goes well, and it leads to the primary.
    async fn follow(&mut self, mut connection: Connection, is_new: bool) -> Result<View, Error> {
        let FeedState {
            head,
            is_standby,
            generation,
        } = connection.feed_state().await?;
        if !is_standby {
            if is_new {
                self.store.replace_pools();
            }
            let is_same_past = self.check_bookmark(&mut connection, is_new).await?
                && (is_new || self.revision <= Some(head.revision));
            if !is_same_past {
                self.mirror.answers.bookmark.forget();
            }
            let has_lost_rows = std::mem::replace(&mut self.generation, generation) != generation;
            if is_new || has_lost_rows || !is_same_past {
                self.begin_epoch(!has_lost_rows);
            }
        }
        // A standby that lags would bring back revoked credentials. Of nodes, only newer revisions are taken anyway.
        if self.access_stamp != Some(head.access_stamp) && !(is_standby && self.epoch > 0) {
            let credentials = connection.credentials().await?;
            let rotated = connection.rotated_tokens().await?;
            let principals = Principals::new(credentials, &rotated, &self.mirror.principals.read());
            *self.mirror.principals.write() = principals;
            self.access_stamp = Some(head.access_stamp);
        }
        let mut is_caught_up = self.revision >= Some(head.revision)
            || self.apply_changes(&mut connection, head).await?;
        while is_standby && !is_caught_up {
            is_caught_up = self.apply_changes(&mut connection, head).await?;
        }
        self.connection = (!is_standby).then_some(connection);
        Ok(View {
            is_up: !is_standby,
            is_caught_up: is_caught_up && !is_standby,
            rules_stamp: head.rules_stamp,
            epoch: self.epoch,
            now: head.now,
            waited: Duration::ZERO,
        })
    }

    /// Applies one batch of changed nodes, and says whether it was the last.
    async fn apply_changes(
        &mut self,
        connection: &mut Connection,
        head: Head,
    ) -> Result<bool, Error> {
        let drop_unused = |node: &mut Node| {
            (node.assignment, node.trusted) = (None, None);
            node.frozen.clear();
        };
        if !self.doubted.is_empty() {
            let rest = self.doubted.len().saturating_sub(REREADS_A_ROUND);
            let reading = connection.records_of(&self.doubted[rest..], drop_unused);
            self.store_nodes(&reading.await?, connection).await?;
            self.doubted.truncate(rest);
            if rest > 0 {
                return Ok(false);
            }
        }
        let changed = connection.changes(&self.cursor, drop_unused).await?;
        self.store_nodes(&changed, connection).await?;
        let (cache, is_complete) = (&self.mirror.answers, self.cursor.advance(&changed));
        if is_complete {
            if self.revision.replace(head.revision).is_none() {
                cache.drop_older_than(self.epoch);
            }
            cache.bookmark.note_feed(&self.cursor);
        }
        Ok(is_complete)
    }

    async fn store_nodes(
        &self,
        changed: &[ChangedNode],
        connection: &mut Connection,
    ) -> Result<(), Error> {
        let cache = &self.mirror.answers;
        let (mut answers, missing) = cache.answers_for(changed.iter().map(|change| &change.node));
        if !missing.is_empty() {
            // A node whose answer cannot be packed has none in memory, and so asks the database.
            let pack = |id, json: String| answers.extend(cache.pack(id, &json).ok());
            connection.each_answer(&missing, pack).await?;
        }
        for change in changed {
            cache.update(&change.name, &change.node, (self.epoch, change.revision));
        }
        // Until here, these references kept the sweep from dropping the answers.
        drop(answers);
        Ok(())
    }
}
