//! Structured logs on stderr. Lines are gathered and written in batches, so no request waits for them.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tracing::Level;
use tracing_appender::non_blocking::{ErrorCounter, NonBlocking, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use super::json_line::JsonLine;
use crate::config::{Log, LogFormat};

/// Beyond this, lines are dropped and counted: a stuck log reader must not stop classification.
const MOST_WAITING_LINES: usize = 50_000;
const BATCH_TIME: Duration = Duration::from_millis(10);

/// Dropping the result writes out the lines that still wait.
pub fn start(settings: Log) -> WorkerGuard {
    let (queue, guard) = queue_for(io::stderr());
    let terminal = io::stderr().is_terminal();
    let layer = fmt::layer().with_writer(queue);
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
    guard
}

fn queue_for(output: impl Write + Send + 'static) -> (NonBlocking, WorkerGuard) {
    let dropped = Arc::<OnceLock<_>>::default();
    let batches = Batches {
        output: BufWriter::with_capacity(1 << 18, output),
        dropped: dropped.clone(),
        reported: 0,
    };
    let builder = NonBlockingBuilder::default().buffered_lines_limit(MOST_WAITING_LINES);
    let (queue, guard) = builder.finish(batches);
    dropped.get_or_init(|| queue.error_counter());
    (queue, guard)
}

struct Batches<W: Write> {
    output: BufWriter<W>,
    dropped: Arc<OnceLock<ErrorCounter>>,
    reported: usize,
}

impl<W: Write> Write for Batches<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.output.write(line)
    }

    /// Called whenever the queue is empty. The pause saves waking this thread for every request.
    fn flush(&mut self) -> io::Result<()> {
        let total = self.dropped.get().map_or(0, ErrorCounter::dropped_lines);
        if let dropped @ 1.. = total - std::mem::replace(&mut self.reported, total) {
            tracing::warn!(
                dropped,
                "log lines were dropped because stderr was not being read"
            );
        }
        self.output.flush().map(|()| std::thread::sleep(BATCH_TIME))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_nobody_reads_are_dropped_whole_and_counted() {
        let (reader, writer) = io::pipe().unwrap();
        let (mut queue, guard) = queue_for(writer);
        let (line, sent) = (format!("{:99}\n", "x"), 2 * MOST_WAITING_LINES);
        (0..sent).for_each(|_| queue.write_all(line.as_bytes()).unwrap());
        let dropped = queue.error_counter().dropped_lines();
        let reading = std::thread::spawn(|| io::read_to_string(reader).unwrap());
        drop((queue, guard));
        assert!(dropped > 0 && reading.join().unwrap() == line.repeat(sent - dropped));
    }
}
