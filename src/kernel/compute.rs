//! Work that keeps a core busy.

use super::memory::Turn;
use super::{Error, Result};

/// Runs heavy computing off the threads that answer requests.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::internal)
}

/// As [`compute`], keeping a turn until the work ends.
pub(crate) async fn compute_in<T: Send + 'static>(
    turn: &Turn,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let turn = turn.clone();
    compute(move || (work(), turn).0).await
}
