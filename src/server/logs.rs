//! Structured logs on stderr. Lines are gathered and written in batches, so no request waits for them.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{mem, thread};

use parking_lot::{Condvar, Mutex};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use super::json_line::JsonLine;
use crate::config::{Log, LogFormat};

/// Beyond this, lines are dropped and counted: a stuck log reader must not stop classification.
const MOST_WAITING_BYTES: usize = 16 << 20;
const BATCH_TIME: Duration = Duration::from_millis(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Dropping it writes out the lines that still wait.
pub struct Logs(Arc<Queue>);

impl Logs {
    pub fn start(settings: Log) -> Self {
        let queue = Arc::new(Queue::default());
        let terminal = io::stderr().is_terminal();
        let layer = fmt::layer().with_writer(Arc::clone(&queue));
        let layer = match (settings.format, terminal) {
            (LogFormat::Json, _) | (LogFormat::Auto, false) => layer.event_format(JsonLine).boxed(),
            (_, true) => layer.with_target(false).boxed(),
            (_, false) => layer.with_target(false).with_ansi(false).boxed(),
        };
        // Libraries' chatter can quote statements and headers.
        let filter = Targets::new()
            .with_default(settings.level.min(Level::WARN))
            .with_target("holdfast", settings.level)
            .with_target("postgres", settings.level);
        let _ = tracing_subscriber::registry()
            .with(layer)
            .with(filter)
            .try_init();
        let writer = Arc::clone(&queue);
        thread::spawn(move || writer.drain_to(io::stderr()));
        Self(queue)
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        let busy = |state: &mut State| state.writing || !state.waiting.is_empty();
        (self.0.written).wait_while_for(&mut self.0.state.lock(), busy, FLUSH_TIMEOUT);
    }
}

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    filled: Condvar,
    written: Condvar,
}

#[derive(Default)]
struct State {
    waiting: Vec<u8>,
    dropped: u64,
    writing: bool,
}

impl Queue {
    fn drain_to(&self, mut output: impl Write) {
        let mut batch = Vec::new();
        loop {
            let dropped = {
                let mut state = self.state.lock();
                state.writing = false;
                self.written.notify_all();
                self.filled
                    .wait_while(&mut state, |state| state.waiting.is_empty());
                state.writing = true;
                mem::swap(&mut state.waiting, &mut batch);
                mem::take(&mut state.dropped)
            };
            let _ = output.write_all(&batch);
            batch.clear();
            if dropped > 0 {
                tracing::warn!(
                    dropped,
                    "log lines were dropped because stderr was not being read"
                );
            }
            thread::sleep(BATCH_TIME);
        }
    }
}

/// The formatter writes each line with one call.
impl Write for &Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut state = self.state.lock();
        if state.waiting.len() + line.len() > MOST_WAITING_BYTES {
            state.dropped += 1;
        } else {
            state.waiting.extend_from_slice(line);
            self.filled.notify_one();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_nobody_reads_are_dropped_whole_and_counted() {
        let queue = Queue::default();
        let line = vec![b'x'; 3 << 20];
        for _ in 0..7 {
            (&queue).write_all(&line).unwrap();
        }
        let state = queue.state.lock();
        assert_eq!((state.waiting.len(), state.dropped), (5 * line.len(), 2));
    }
}
