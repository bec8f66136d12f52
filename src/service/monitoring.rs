//! The figures that monitoring reads.

use std::time::Duration;

use super::{Error, ErrorKind, Monitor, NoSecrets, Permit, Redacted, Result};
use crate::kernel::Kernel;
use crate::store::Pool;

/// A scrape must not hang on a busy pool.
const COUNT_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct MetricsText(pub String);

impl NoSecrets for MetricsText {}

pub(crate) async fn metrics(permit: &Permit<Monitor>) -> Result<Redacted<MetricsText>> {
    let metrics = &permit.kernel.metrics;
    let is_writable = permit.view.is_up && permit.kernel.health.fault().is_none();
    metrics.database_up.set(is_writable.into());
    metrics.database_readable.set(permit.view.is_up.into());
    for (pool, name) in [
        (Pool::Classification, "classification"),
        (Pool::Administration, "administration"),
    ] {
        let (open, idle) = permit.kernel.store.pool_state(pool);
        metrics.pool(name, open, idle);
    }
    let counting = async {
        let mut connection = permit.read().await?;
        let (held, pinned) = connection.count_holds_and_pins().await?;
        metrics.held_nodes.set(held);
        metrics.pinned_nodes.set(pinned);
        metrics.oldest_format.set(connection.oldest_format().await?);
        Ok::<_, Error>(())
    };
    if permit.view.is_up {
        // On a failure the gauges keep their last values.
        let _ = tokio::time::timeout(COUNT_TIMEOUT, counting).await;
    }
    Ok(MetricsText(metrics.encode().map_err(Error::internal)?).into())
}

pub(crate) async fn require_ready(kernel: &Kernel) -> Result<()> {
    let state = match kernel.mirror.sync().await.is_up {
        true if kernel.health.fault().is_none() => return Ok(()),
        true => "unavailable for writes",
        false => "unavailable",
    };
    let detail = format!("the database is {state}; known nodes still get their last answers");
    Err(Error::new(ErrorKind::Unavailable, detail))
}
