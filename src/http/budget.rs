//! Bounds the memory of all large request bodies together.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::Limits;
use crate::service::{Error, ErrorKind, Result};

/// A body is copied as it is decoded and parsed.
const COPIES: usize = 3;
const RESERVE_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Budget {
    kibibytes: Arc<Semaphore>,
    capacity: usize,
    pub timeout: Duration,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let capacity = (limits.max_body_memory >> 10).clamp(1, u32::MAX as usize >> 3);
        Self {
            kibibytes: Arc::new(Semaphore::new(capacity)),
            capacity,
            timeout: limits.body_timeout,
        }
    }

    pub async fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        let wanted = u32::try_from(((bytes * COPIES) >> 10).min(self.capacity)).unwrap_or(u32::MAX);
        let memory = tokio::time::timeout(
            RESERVE_TIMEOUT,
            self.kibibytes.clone().acquire_many_owned(wanted),
        )
        .await;
        memory.ok().and_then(|memory| memory.ok()).ok_or_else(|| {
            Error::new(
                ErrorKind::Overloaded,
                "large requests have used up the limit `max_body_memory`",
            )
            .remedy("try again shortly")
        })
    }
}
