//! Background jobs, and the leases on them.

use std::time::Duration;

use sqlx::{query, query_scalar};

use super::{Connection, Result};

impl Connection {
    pub(crate) async fn queue_job(&mut self, kind: &str) -> Result<()> {
        let query = query!(
            "INSERT INTO jobs (kind) VALUES ($1) ON CONFLICT (kind) DO UPDATE SET requests = jobs.requests + 1",
            kind
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub(crate) async fn is_queued(&mut self, kind: &str) -> Result<bool> {
        let query = query_scalar!("SELECT kind FROM jobs WHERE kind = $1", kind);
        Ok(query.fetch_optional(self.raw()).await?.is_some())
    }

    /// Takes or renews the lease on a queued job, unless another holder has it. Returns the number of requests so far.
    pub(crate) async fn lease_job(
        &mut self,
        kind: &str,
        holder: i64,
        length: Duration,
    ) -> Result<Option<i64>> {
        let query = query_scalar!(
            "UPDATE jobs SET holder = $2, leased_until = clock_timestamp() + make_interval(secs => $3)
            WHERE kind = $1 AND (holder = $2 OR leased_until <= clock_timestamp()) RETURNING requests",
            kind,
            holder,
            length.as_secs_f64()
        );
        Ok(query.fetch_optional(self.raw()).await?)
    }

    /// Removes the job, or only ends the lease if more than `requests` have come.
    pub(crate) async fn finish_job(
        &mut self,
        kind: &str,
        holder: i64,
        requests: i64,
    ) -> Result<()> {
        let query = query!(
            "WITH done AS (DELETE FROM jobs WHERE kind = $1 AND holder = $2 AND requests = $3)
            UPDATE jobs SET leased_until = '-infinity' WHERE kind = $1 AND holder = $2 AND requests <> $3",
            kind,
            holder,
            requests
        );
        query.execute(self.raw()).await?;
        Ok(())
    }
}
