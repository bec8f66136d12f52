//! Work that keeps a core busy.

use super::{Error, Result};

/// Runs heavy computing off the threads that answer requests.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::internal)
}
