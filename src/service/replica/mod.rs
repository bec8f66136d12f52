//! What one `serve` process keeps in memory, and how it knows that this is current.
//!
//! Every request waits for a read of the database's head that began after the request arrived. All waiting
//! requests share one such read, so an answer from memory is never outdated, and costs no query of its own.

mod follower;
mod mirror;
mod packed;
mod principals;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::RwLock;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

pub use mirror::{Known, Mirror};
pub use packed::PackedAnswer;
pub use principals::Principal;

use super::Result;
use crate::store::Store;

/// In an outage, a request waits this long to learn that the database is back.
const RECOVERY_TIMEOUT: Duration = Duration::from_millis(250);

/// The state of the database, as of one read.
#[derive(Debug, Clone, Copy, Default)]
pub struct View {
    pub is_up: bool,
    /// Whether the mirror has every change up to that read.
    pub is_caught_up: bool,
    pub rules_stamp: i64,
    /// Rises with each new connection, which may lead to a database with another past.
    pub epoch: u64,
    /// The database's clock. In an outage, its last reading plus the time since.
    pub now: DateTime<Utc>,
}

#[derive(Debug, Clone, Copy)]
struct Round {
    number: u64,
    view: View,
    read_at: Instant,
}

pub struct Replica {
    pub mirror: Mirror,
    principals: RwLock<principals::Principals>,
    rounds_begun: AtomicU64,
    round_wanted: Notify,
    last_round: watch::Sender<Round>,
    /// Apart from `last_round`, so that long requests are not woken by every round.
    outages: watch::Sender<()>,
}

impl Replica {
    pub async fn start(store: Arc<Store>) -> Result<(Arc<Self>, AbortOnDropHandle<()>)> {
        let replica = Arc::new(Self {
            mirror: Mirror::default(),
            principals: RwLock::default(),
            rounds_begun: AtomicU64::new(0),
            round_wanted: Notify::new(),
            last_round: watch::Sender::new(Round {
                number: 0,
                view: View::default(),
                read_at: Instant::now(),
            }),
            outages: watch::Sender::new(()),
        });
        let mut follower = follower::Follower::new(replica.clone(), store);
        while !follower.round().await?.is_caught_up {}
        Ok((
            replica,
            AbortOnDropHandle::new(tokio::spawn(follower.run())),
        ))
    }

    /// Waits for a read of the database that begins after this call.
    pub async fn sync(&self) -> View {
        let needed = self.rounds_begun.load(Ordering::SeqCst) + 1;
        let mut rounds = self.last_round.subscribe();
        let was_up = rounds.borrow().view.is_up;
        self.round_wanted.notify_one();
        let round = if was_up {
            rounds
                .wait_for(|round| round.number >= needed || !round.view.is_up)
                .await
                .ok()
                .map(|round| *round)
        } else {
            let waiting = tokio::time::timeout(
                RECOVERY_TIMEOUT,
                rounds.wait_for(|round| round.number >= needed),
            );
            waiting
                .await
                .ok()
                .and_then(|round| round.ok().map(|round| *round))
        };
        match round {
            Some(round) if round.view.is_up => round.view,
            _ => {
                let Round { view, read_at, .. } = *self.last_round.borrow();
                View {
                    is_up: false,
                    is_caught_up: false,
                    now: view.now + read_at.elapsed(),
                    ..view
                }
            }
        }
    }

    /// Resolves when an attempt to reach the database next fails.
    pub async fn outage(&self) {
        // The sender lives as long as `self`, so this cannot end in an error.
        let _ = self.outages.subscribe().changed().await;
    }
}
