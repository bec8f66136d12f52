//! Bounds the memory of all large requests and replies together.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::Limits;
use crate::service::{Error, ErrorKind, Result};

const RESERVE_TIMEOUT: Duration = Duration::from_millis(500);
const SMALL_REPLY: u64 = 256 << 10;

pub struct Budgets {
    /// The bodies of compilers and masters, which no administration can use up.
    pub reports: Budget,
    pub documents: Budget,
    /// What documents take once they are parsed.
    pub trees: Budget,
    replies: Budget,
    pub body_timeout: Duration,
}

/// A response extension: the request changed nothing, so its reply may be refused.
#[derive(Clone, Copy)]
pub struct Repeatable;

impl Budgets {
    pub fn new(limits: &Limits) -> Self {
        let budget = |bytes: usize, timeout| {
            let capacity = (bytes >> 10).clamp(1, u32::MAX as usize >> 3);
            let kibibytes = Arc::new(Semaphore::new(capacity));
            Budget {
                kibibytes,
                capacity,
                timeout,
            }
        };
        let (all, half) = (limits.max_body_memory, limits.max_body_memory / 2);
        Self {
            reports: budget(all, RESERVE_TIMEOUT),
            documents: budget(all, RESERVE_TIMEOUT),
            trees: budget(half, limits.body_timeout),
            replies: budget(half, RESERVE_TIMEOUT),
            body_timeout: limits.body_timeout,
        }
    }

    /// Counts a large reply until its caller has read it, since slow readers could otherwise pile up any number.
    pub async fn hold_reply(&self, response: Response, is_safe: bool) -> Response {
        let Some(size) = response
            .body()
            .size_hint()
            .exact()
            .filter(|size| *size > SMALL_REPLY)
        else {
            return response;
        };
        let may_refuse = is_safe || response.extensions().get::<Repeatable>().is_some();
        let share = match self.replies.reserve(size as usize).await {
            Err(refusal) if may_refuse => return refusal.into_response(),
            share => share.ok(),
        };
        let (parts, body) = response.into_parts();
        match axum::body::to_bytes(body, usize::MAX).await {
            Ok(bytes) => Response::from_parts(
                parts,
                Body::from(Bytes::from_owner(Held {
                    bytes,
                    _share: share,
                })),
            ),
            Err(error) => Error::internal(error).into_response(),
        }
    }
}

struct Held {
    bytes: Bytes,
    _share: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub struct Budget {
    kibibytes: Arc<Semaphore>,
    capacity: usize,
    timeout: Duration,
}

impl Budget {
    /// What is larger than the whole budget takes all of it.
    pub async fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        let wanted = u32::try_from((bytes >> 10).min(self.capacity)).unwrap_or(u32::MAX);
        let acquiring = self.kibibytes.clone().acquire_many_owned(wanted);
        let share = tokio::time::timeout(self.timeout, acquiring).await;
        share.ok().and_then(|share| share.ok()).ok_or_else(|| {
            let detail = "large requests have used up the limit `max_body_memory`";
            Error::new(ErrorKind::Overloaded, detail).remedy("try again shortly")
        })
    }
}
