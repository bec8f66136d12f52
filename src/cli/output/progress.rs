//! A spinner on a terminal, for work that takes long enough to notice.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, timeout_at};

const QUIET_AT_FIRST: Duration = Duration::from_millis(400);

/// One job, which may be several requests.
pub struct Progress {
    started: Instant,
}

impl Progress {
    pub fn start() -> Self {
        Self {
            started: Instant::now(),
        }
    }

    /// The spinner is gone when this returns, so that it never mixes with output.
    pub async fn step<T>(&self, message: String, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if !io::stderr().is_terminal() {
            return work.await;
        }
        if let Ok(outcome) = timeout_at(self.started + QUIET_AT_FIRST, &mut work).await {
            return outcome;
        }
        let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let spinner = ProgressBar::new_spinner()
            .with_style(style)
            .with_message(message)
            .with_elapsed(self.started.elapsed());
        spinner.enable_steady_tick(Duration::from_millis(100));
        let outcome = work.await;
        spinner.finish_and_clear();
        outcome
    }
}

/// A job of one step.
pub async fn during<T>(message: &str, work: impl Future<Output = T>) -> T {
    Progress::start().step(message.to_owned(), work).await
}
