//! Two runtimes, so that no amount of administration takes a thread from Puppet and Salt.

use std::io;
use std::num::NonZero;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

const STOP_PATIENCE: Duration = Duration::from_secs(1);

pub struct Threads {
    /// Keeps the connections, and classifies.
    pub answers: Runtime,
    /// Serves the API and the console, and does the upkeep.
    pub administration: Runtime,
}

impl Threads {
    pub fn start() -> io::Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let runtime = |name: &str, threads: usize| {
            let mut builder = Builder::new_multi_thread();
            builder.thread_name(name).worker_threads(threads);
            builder.enable_all().build()
        };
        Ok(Self {
            // One core is left to Postgres and the kernel. Threads that compete with them spend
            // more on handing requests to each other than they gain.
            answers: runtime("answers", (cores - 1).max(1))?,
            administration: runtime("administration", cores.max(2))?,
        })
    }

    pub fn stop(self) {
        self.answers.shutdown_timeout(STOP_PATIENCE);
        self.administration.shutdown_timeout(STOP_PATIENCE);
    }
}
