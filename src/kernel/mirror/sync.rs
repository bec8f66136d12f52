//! Makes each request wait for a read of the database that began after it arrived.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use tokio::sync::{Notify, watch};

use super::answers::AnswerCache;
use super::principals::Principals;
use super::view::View;

/// Leaves time to answer stale within 2 s, however slowly the database reads.
const READ_TIMEOUT: Duration = Duration::from_millis(1600);
/// In an outage, a request waits this long to learn that the database is back.
const RECOVERY_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Copy)]
pub(super) struct Round {
    pub number: u64,
    pub view: View,
    pub read_at: Instant,
}

impl Default for Round {
    fn default() -> Self {
        Self {
            number: 0,
            view: View::default(),
            read_at: Instant::now(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Mirror {
    pub answers: AnswerCache,
    pub principals: RwLock<Principals>,
    /// Set to make the follower connect anew, which checks the database again.
    pub must_reconnect: AtomicBool,
    pub(super) rounds_begun: AtomicU64,
    pub(super) round_wanted: Notify,
    pub(super) last_round: watch::Sender<Round>,
    /// A separate channel from `last_round`, so that long requests are not woken by every round.
    pub(super) outages: watch::Sender<()>,
}

impl Mirror {
    /// Waits for a read of the database that begins after this call.
    pub async fn sync(&self) -> View {
        let needed = self.rounds_begun.load(Ordering::SeqCst) + 1;
        let mut rounds = self.last_round.subscribe();
        let was_up = rounds.borrow().view.is_up;
        self.round_wanted.notify_one();
        let began = Instant::now();
        let next = rounds.wait_for(|round| round.number >= needed || (was_up && !round.view.is_up));
        let round = tokio::time::timeout(
            if was_up {
                READ_TIMEOUT
            } else {
                RECOVERY_TIMEOUT
            },
            next,
        )
        .await;
        let (round, waited) = (
            round.ok().and_then(|round| Some(*round.ok()?)),
            began.elapsed(),
        );
        match round {
            Some(round) if round.view.is_up => View {
                waited,
                ..round.view
            },
            _ => {
                let Round { view, read_at, .. } = *self.last_round.borrow();
                View {
                    is_up: false,
                    is_caught_up: false,
                    now: view.now + read_at.elapsed(),
                    waited,
                    ..view
                }
            }
        }
    }

    pub fn epoch(&self) -> u64 {
        self.last_round.borrow().view.epoch
    }

    /// Resolves when an attempt to reach the database next fails.
    pub async fn outage(&self) {
        // The sender lives as long as `self`, so this cannot end in an error.
        let _ = self.outages.subscribe().changed().await;
    }
}
