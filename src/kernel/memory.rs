//! Bounds the memory of administration by how much of it runs at once.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// What one batch of rows may weigh; see `engine::weight`.
pub(crate) const BATCH_WEIGHT: usize = 8 << 20;
/// What one page of a list may weigh. It ends early, with a cursor to the rest.
pub(crate) const PAGE_WEIGHT: usize = 16 << 20;
/// Work on more than this waits for a [`Memory::heavy`] turn.
pub(crate) const LIGHT_WEIGHT: usize = 8 << 20;
const READS_AT_ONCE: usize = 4;

/// Work that needs both kinds of turn takes the heavy one first.
pub(crate) struct Memory {
    heavy: Arc<Semaphore>,
    reads: Arc<Semaphore>,
}

/// Keep it until the memory is freed. Work on another thread needs a copy, since it goes on if its caller leaves.
pub(crate) type Turn = Option<Arc<OwnedSemaphorePermit>>;

impl Default for Memory {
    fn default() -> Self {
        let (heavy, reads) = (
            Semaphore::new(1).into(),
            Semaphore::new(READS_AT_ONCE).into(),
        );
        Self { heavy, reads }
    }
}

impl Memory {
    /// For work that holds a whole policy, a whole report, or something of each node.
    pub async fn heavy(&self) -> Turn {
        let turn = self.heavy.clone().acquire_owned().await.ok().map(Arc::new);
        give_back();
        turn
    }

    pub async fn heavy_if(&self, is_heavy: bool) -> Turn {
        if is_heavy { self.heavy().await } else { None }
    }

    /// For work that holds a few batches or a page.
    pub async fn read(&self) -> Turn {
        self.reads.clone().acquire_owned().await.ok().map(Arc::new)
    }
}

/// How many rows to ask for. Those past a batch's weight are fetched in vain, so it falls with heavy rows, and recovers.
pub(crate) struct Pace(usize);

impl Pace {
    const MOST: usize = 250;

    pub fn new() -> Self {
        Self(Self::MOST)
    }

    pub fn count(&self) -> usize {
        self.0
    }

    /// The first of `rest`, for the next batch.
    pub fn front<'a, T>(&self, rest: &'a [T]) -> &'a [T] {
        &rest[..self.0.min(rest.len())]
    }

    pub fn took(&mut self, count: usize) {
        self.0 = (count * 2).clamp(1, Self::MOST);
    }
}

/// glibc keeps freed memory for the thread that used it, so each thread would come to hold its own peak.
pub(crate) fn give_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        #[expect(
            unsafe_code,
            reason = "no safe wrapper exists, and any argument is valid"
        )]
        unsafe extern "C" {
            safe fn malloc_trim(keep: usize) -> i32;
        }
        malloc_trim(0);
    }
}
