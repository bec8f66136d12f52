//! A runtime for each kind of work, so that none can take a thread from another.

use std::io;
use std::num::NonZero;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::http::Workers;

const STOP_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Threads {
    /// Keeps the connections, and answers requests without facts.
    pub answers: Runtime,
    reports: Runtime,
    administration: Runtime,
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
            answers: runtime("answers", cores)?,
            reports: runtime("reports", cores)?,
            administration: runtime("administration", cores.max(2))?,
        })
    }

    pub fn workers(&self) -> Workers {
        Workers {
            reports: self.reports.handle().clone(),
            administration: self.administration.handle().clone(),
        }
    }

    pub fn stop(self) {
        for runtime in [self.answers, self.reports, self.administration] {
            runtime.shutdown_timeout(STOP_TIMEOUT);
        }
    }
}
