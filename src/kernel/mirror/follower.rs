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
use crate::store::{Connection, Error, FeedCursor, Head, Store};

/// With no requests, the mirror still follows this closely, to be fresh when an outage begins.
const IDLE_INTERVAL: Duration = Duration::from_millis(200);
/// In an outage, requests cause attempts to connect no more often than this.
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// For replacing a connection that failed at once; requests are waiting meanwhile.
const QUICK_RECONNECT: Duration = Duration::from_millis(1200);
const SLOW_RECONNECT: Duration = Duration::from_secs(3);
const MOST_TURNS_TO_JOIN: usize = 8;

struct Follower {
    mirror: Arc<Mirror>,
    store: Arc<Store>,
    connection: Option<Connection>,
    epoch: u64,
    /// The head when the mirror was last complete.
    revision: Option<i64>,
    cursor: FeedCursor,
    access_stamp: Option<i64>,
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
        access_stamp: None,
        fault: None,
    };
    while !follower.round().await?.is_caught_up {}
    Ok((mirror, AbortOnDropHandle::new(tokio::spawn(follower.run()))))
}

impl Follower {
    async fn run(mut self) {
        loop {
            match self.round().await {
                Ok(view) if !view.is_caught_up => continue,
                Ok(_) => {}
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
            // Without a request, the next round begins after the idle interval.
            let _ = tokio::time::timeout(IDLE_INTERVAL, self.mirror.round_wanted.notified()).await;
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
        let fault = outcome.as_ref().err().map(Error::to_string);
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
            match self.follow(connection).await {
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
        self.store.replace_pools();
        self.start_over();
        self.follow(connection).await
    }

    /// After a failover or a restore, revisions may stand for other changes, so every node is read again.
    fn start_over(&mut self) {
        self.epoch += 1;
        (self.revision, self.cursor, self.access_stamp) = (None, FeedCursor::default(), None);
    }

    /// Keeps the connection only if all goes well.
    async fn follow(&mut self, mut connection: Connection) -> Result<View, Error> {
        let head = connection.head().await?;
        if self.revision > Some(head.revision) {
            self.start_over();
        }
        if self.access_stamp != Some(head.access_stamp) {
            let principals = Principals::new(
                connection.credentials().await?,
                &self.mirror.principals.read(),
            );
            *self.mirror.principals.write() = principals;
            self.access_stamp = Some(head.access_stamp);
        }
        let is_caught_up = self.revision == Some(head.revision)
            || self.apply_changes(&mut connection, head).await?;
        self.connection = Some(connection);
        Ok(View {
            is_up: true,
            is_caught_up,
            rules_stamp: head.rules_stamp,
            epoch: self.epoch,
            now: head.now,
        })
    }

    /// Applies one batch of changed nodes, and says whether it was the last.
    async fn apply_changes(
        &mut self,
        connection: &mut Connection,
        head: Head,
    ) -> Result<bool, Error> {
        let cache = &self.mirror.answers;
        let changed = connection.changed_nodes(&self.cursor).await?;
        let (mut answers, missing) = cache.answers_for(changed.iter().map(|change| &change.node));
        if !missing.is_empty() {
            for (id, json) in connection.answers(&missing).await? {
                // A node whose answer cannot be packed has none in memory, and so asks the database.
                answers.extend(cache.pack(id, &json).ok());
            }
        }
        for change in &changed {
            cache.update(&change.name, &change.node, (self.epoch, change.revision));
        }
        // Until here, these references kept the sweep from dropping the answers.
        drop(answers);
        let is_complete = self.cursor.advance(&changed);
        if is_complete && self.revision.replace(head.revision).is_none() {
            cache.drop_older_than(self.epoch);
        }
        Ok(is_complete)
    }
}
