//! Whether the database takes writes. One that can only be read is in an outage too (promise 5).

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use super::mirror::Mirror;
use super::{Error, Result};
use crate::store::{self, Connection, Store};

const BEAT_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);
const BEAT_TIMEOUT: Duration = Duration::from_secs(2);
/// A request that the database failed makes the replica unready for this long, even if beats succeed.
const FAILURE_MEMORY: Duration = Duration::from_secs(5);
/// Writes that are under way are given up after this many failed beats in a row. One may be a slow disk.
const BEATS_TO_GIVE_UP: u32 = 2;

#[derive(Default)]
pub(crate) struct Health {
    verdict: watch::Sender<Verdict>,
    /// The last time that the database failed a request, and why.
    failure: Mutex<Option<(Instant, String)>>,
    doubt: Notify,
}

#[derive(Default)]
struct Verdict {
    fault: Option<String>,
    failed_beats: u32,
}

impl Health {
    /// Whether a write would fail or hang, so that none should be tried.
    pub fn is_blocked(&self) -> bool {
        self.verdict.borrow().failed_beats > 0
    }

    /// What is wrong with a database that can be read.
    pub fn fault(&self) -> Option<String> {
        let failure = self.failure.lock().clone();
        let recent = failure.filter(|(at, _)| at.elapsed() < FAILURE_MEMORY);
        (self.verdict.borrow().fault.clone()).or(recent.map(|(_, cause)| cause))
    }

    /// Has the database checked at once, and on a new connection.
    pub fn doubt(&self) {
        self.doubt.notify_one();
    }

    pub fn note_failure(&self, error: &Error) {
        *self.failure.lock() = Some((Instant::now(), error.detail.clone()));
        self.doubt();
    }

    /// Runs work that writes, but gives up once the database is found to take no writes.
    /// `work` is boxed, since each future that wraps another doubles its size.
    pub async fn unless_blocked<T>(
        &self,
        work: Pin<Box<impl Future<Output = Result<T>>>>,
    ) -> Result<T> {
        let mut verdicts = self.verdict.subscribe();
        let blocked = async {
            let verdict = verdicts
                .wait_for(|it| it.failed_beats >= BEATS_TO_GIVE_UP)
                .await;
            verdict.ok().and_then(|verdict| verdict.fault.clone())
        };
        tokio::select! {
            biased;
            cause = blocked => {
                let detail = format!("the database is unavailable for writes: {}", cause.unwrap_or_default());
                Err(Error { detail, ..Error::outage() })
            }
            done = work => done,
        }
    }
}

/// Tries a write once a second, on a connection of its own.
pub(super) struct Monitor {
    pub store: Arc<Store>,
    pub mirror: Arc<Mirror>,
    pub health: Arc<Health>,
    pub connection: Option<Connection>,
    pub pools_replaced: Instant,
}

/// Why a check failed.
enum Trouble {
    /// Connections that are open may still work.
    CannotConnect(store::Error),
    CannotWrite(store::Error),
}

async fn in_time<T>(work: impl Future<Output = store::Result<T>>) -> store::Result<T> {
    let outcome = timeout(BEAT_TIMEOUT, work).await;
    outcome.map_err(|_| store::Error::Silent)?
}

impl Monitor {
    pub async fn run(mut self) {
        loop {
            tokio::time::sleep(SHORTEST_INTERVAL).await;
            let has_fault = self.health.verdict.borrow().fault.is_some();
            let rest = BEAT_INTERVAL - SHORTEST_INTERVAL;
            let is_doubted = has_fault || timeout(rest, self.health.doubt.notified()).await.is_ok();
            self.check(is_doubted).await;
        }
    }

    pub async fn check(&mut self, is_doubted: bool) {
        let mirror = self.mirror.clone();
        let mut outcome = None;
        if mirror.sync().await.is_up {
            tokio::select! {
                checked = self.examine(is_doubted) => outcome = Some(checked),
                () = mirror.outage() => {}
            }
        }
        let had_fault = self.health.verdict.borrow().fault.is_some();
        match outcome {
            // The mirror reports an outage of reads, and its end must not wait for a beat.
            None => self.connection = None,
            Some(Err(trouble)) => return self.report(trouble, had_fault),
            // Pooled connections may be stuck, or may have kept a read-only setting.
            Some(Ok(()))
                if had_fault || (is_doubted && self.pools_replaced.elapsed() > FAILURE_MEMORY) =>
            {
                self.store.replace_pools();
                self.pools_replaced = Instant::now();
            }
            Some(Ok(())) => {}
        }
        if had_fault {
            self.health.verdict.send_replace(Verdict::default());
            if self.connection.is_some() {
                tracing::info!("the database takes writes again");
            }
        }
    }

    fn report(&self, trouble: Trouble, had_fault: bool) {
        let (error, failed_beats) = match trouble {
            Trouble::CannotConnect(error) => (error.cause(), 0),
            Trouble::CannotWrite(error) => {
                (error.cause(), self.health.verdict.borrow().failed_beats + 1)
            }
        };
        if !had_fault {
            tracing::error!(
                error,
                "the database takes no writes; serving the last answers, marked stale"
            );
            // Another host may have become the primary.
            let may_have_moved = failed_beats > 0 && self.store.target.has_several_hosts();
            self.mirror
                .must_reconnect
                .fetch_or(may_have_moved, Ordering::Relaxed);
        }
        let fault = Some(error);
        self.health.verdict.send_replace(Verdict {
            fault,
            failed_beats,
        });
    }

    /// The connection is kept only if it worked.
    async fn examine(&mut self, is_doubted: bool) -> std::result::Result<(), Trouble> {
        if let Some(mut connection) = self.connection.take().filter(|_| !is_doubted) {
            match in_time(self.beat(&mut connection)).await {
                Ok(()) => self.connection = Some(connection),
                Err(store::Error::Silent) => return Err(Trouble::CannotWrite(hung())),
                // It may only have been closed.
                Err(_) => {}
            }
        }
        if self.connection.is_none() {
            let mut connection = in_time(self.store.another())
                .await
                .map_err(Trouble::CannotConnect)?;
            let checks = async {
                connection.require_disk_space().await?;
                self.beat(&mut connection).await
            };
            match in_time(checks).await {
                Ok(()) => self.connection = Some(connection),
                Err(store::Error::Silent) => return Err(Trouble::CannotWrite(hung())),
                Err(error) => return Err(Trouble::CannotWrite(error)),
            }
        }
        Ok(())
    }

    async fn beat(&self, connection: &mut Connection) -> store::Result<()> {
        connection.beat().await?;
        // A pooled connection that is dead says nothing of the database.
        let checking = timeout(SHORTEST_INTERVAL, self.store.check_pooler(connection));
        if let Ok(Err(store::Error::Unsuitable(_))) = checking.await {
            self.mirror.must_reconnect.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

fn hung() -> store::Error {
    let cause = "a commit takes over 2 seconds; is a synchronous standby away?";
    store::Error::Unavailable(cause.to_owned())
}
