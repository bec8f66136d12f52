//! Another store of facts, such as PuppetDB.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use crate::engine::names::NodeName;
use crate::wire::transfer::ImportedReport;

/// After a failure the source is not asked for this long, so that its outage slows few requests.
const BACK_OFF: Duration = Duration::from_secs(30);

/// It must answer or fail within a short time.
pub trait FactSource: Send + Sync + 'static {
    fn facts_of<'a>(
        &'a self,
        name: &'a NodeName,
    ) -> BoxFuture<'a, Result<Option<ImportedReport>, String>>;
}

/// The source to ask about nodes that have no cached facts.
pub(crate) struct Fallback {
    source: Box<dyn FactSource>,
    failed_at: Mutex<Option<Instant>>,
}

/// Notes the outcome when it is dropped, so that a look-up which is given up counts as a failure.
struct Attempt<'a> {
    failed_at: &'a Mutex<Option<Instant>>,
    has_failed: bool,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        *self.failed_at.lock() = self.has_failed.then(Instant::now);
    }
}

impl Fallback {
    pub fn new(source: impl FactSource) -> Self {
        Self {
            source: Box::new(source),
            failed_at: Mutex::default(),
        }
    }

    pub async fn facts_of(&self, name: &NodeName) -> Option<ImportedReport> {
        match &mut *self.failed_at.lock() {
            Some(at) if at.elapsed() < BACK_OFF => return None,
            // Only this request retries; others keep backing off until it succeeds.
            Some(at) => *at = Instant::now(),
            None => {}
        }
        let mut attempt = Attempt {
            failed_at: &self.failed_at,
            has_failed: true,
        };
        let found = self.source.facts_of(name).await;
        attempt.has_failed = found.is_err();
        found.unwrap_or_else(|error| {
            tracing::warn!(node = %name, error, "no answer from PuppetDB, which is left alone for 30 seconds");
            None
        })
    }
}
