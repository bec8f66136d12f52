//! The task that reads the database's head, and applies what has changed.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::principals::Principals;
use super::{Replica, Round, View};
use crate::store::{Error, FeedCursor, Head, Session, Store};

/// With no requests, the mirror still follows this closely, to be fresh when an outage begins.
const IDLE_INTERVAL: Duration = Duration::from_millis(200);
/// In an outage, requests cause attempts to connect no more often than this.
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// For replacing a connection that failed at once; requests are waiting meanwhile.
const QUICK_RECONNECT: Duration = Duration::from_millis(1200);
const SLOW_RECONNECT: Duration = Duration::from_secs(3);
const MOST_TURNS_TO_JOIN: usize = 8;

pub(super) struct Follower {
    replica: Arc<Replica>,
    store: Arc<Store>,
    session: Option<Session>,
    epoch: u64,
    /// The head when the mirror was last complete.
    revision: Option<i64>,
    cursor: FeedCursor,
    access_stamp: Option<i64>,
}

impl Follower {
    pub fn new(replica: Arc<Replica>, store: Arc<Store>) -> Self {
        Self {
            replica,
            store,
            session: None,
            epoch: 0,
            revision: None,
            cursor: FeedCursor::default(),
            access_stamp: None,
        }
    }

    pub async fn run(mut self) {
        loop {
            match self.round().await {
                Ok(view) if !view.is_caught_up => continue,
                Ok(_) => {}
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
            // Running out of time is the idle tick.
            let _ = tokio::time::timeout(IDLE_INTERVAL, self.replica.round_wanted.notified()).await;
            self.let_requests_join().await;
        }
    }

    /// Requests that are ready to run then share the coming round, instead of needing the next.
    async fn let_requests_join(&self) {
        let waiting = || self.replica.last_round.receiver_count();
        for _ in 0..MOST_TURNS_TO_JOIN {
            let before = waiting();
            tokio::task::yield_now().await;
            if waiting() == before {
                return;
            }
        }
    }

    pub async fn round(&mut self) -> Result<View, Error> {
        let number = self.replica.rounds_begun.fetch_add(1, Ordering::SeqCst) + 1;
        let last = *self.replica.last_round.borrow();
        let outcome = self.read(last.view.is_up).await;
        let round = match &outcome {
            Ok(view) => Round {
                number,
                view: *view,
                read_at: Instant::now(),
            },
            Err(_) => Round {
                number,
                view: View {
                    is_up: false,
                    ..last.view
                },
                ..last
            },
        };
        self.replica.last_round.send_replace(round);
        match (&outcome, last.view.is_up) {
            (Ok(_), false) if last.number > 0 => tracing::info!("the database is back"),
            (Ok(_), _) => {}
            (Err(error), was_up) => {
                self.replica.outages.send_replace(());
                if was_up {
                    tracing::error!(%error, "lost the database; serving the last answers, marked stale");
                }
            }
        }
        outcome
    }

    async fn read(&mut self, was_up: bool) -> Result<View, Error> {
        if let Some(session) = self.session.take() {
            match self.follow(session).await {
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
        let session = tokio::time::timeout(timeout, self.store.dedicated())
            .await
            .map_err(|_| Error::Silent)??;
        self.store.replace_pools();
        self.start_over();
        self.follow(session).await
    }

    /// After a failover or a restore, revisions may stand for other changes, so every node is read again.
    fn start_over(&mut self) {
        self.epoch += 1;
        (self.revision, self.cursor, self.access_stamp) = (None, FeedCursor::default(), None);
    }

    /// Keeps the session only if all goes well.
    async fn follow(&mut self, mut session: Session) -> Result<View, Error> {
        let head = session.head().await?;
        if self.revision > Some(head.revision) {
            self.start_over();
        }
        if self.access_stamp != Some(head.access_stamp) {
            let principals = Principals::new(
                session.credentials().await?,
                &self.replica.principals.read(),
            );
            *self.replica.principals.write() = principals;
            self.access_stamp = Some(head.access_stamp);
        }
        let is_caught_up =
            self.revision == Some(head.revision) || self.apply_changes(&mut session, head).await?;
        self.session = Some(session);
        Ok(View {
            is_up: true,
            is_caught_up,
            rules_stamp: head.rules_stamp,
            epoch: self.epoch,
            now: head.now,
        })
    }

    /// Whether that was all of them.
    async fn apply_changes(&mut self, session: &mut Session, head: Head) -> Result<bool, Error> {
        let mirror = &self.replica.mirror;
        let changed = session.changed_nodes(&self.cursor).await?;
        let (mut answers, missing) = mirror.answers_for(changed.iter().map(|change| &change.node));
        if !missing.is_empty() {
            for (id, json) in session.answers(&missing).await? {
                answers.push(mirror.pack(id, &json)?);
            }
        }
        for change in &changed {
            mirror.update(&change.name, &change.node, (self.epoch, change.revision));
        }
        // Until here, these references kept the sweep from dropping the answers.
        drop(answers);
        let is_complete = self.cursor.advance(&changed);
        if is_complete && self.revision.replace(head.revision).is_none() {
            mirror.drop_older_than(self.epoch);
        }
        Ok(is_complete)
    }
}
