//! Finds out whether the database takes writes.

use sqlx::{Executor, query};

use super::{Connection, Error, Result};

impl Connection {
    /// Commits a write, with the table locks that classification needs. As one message, it leaves no lock to a frozen replica.
    pub(crate) async fn beat(&mut self) -> Result<()> {
        let write = "SET LOCAL lock_timeout = '1500ms';
            LOCK TABLE head, stripes, nodes, facts, events, history, answers IN ROW EXCLUSIVE MODE;
            UPDATE heartbeat SET at = now()";
        self.raw().execute(write).await?;
        Ok(())
    }

    /// Makes a small temporary file. A beat reuses its page, and so works on a full disk.
    pub(crate) async fn require_disk_space(&mut self) -> Result<()> {
        let spill = "SET LOCAL work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 10000)";
        match self.raw().execute(spill).await {
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some("53100") => {
                Err(Error::Unavailable(error.message().to_owned()))
            }
            _ => Ok(()),
        }
    }

    /// Ends the connections of replicas that froze in the middle of a message, and so keep their locks.
    /// `tcp_user_timeout` does the same, but not for a Unix socket or a message that is being received.
    pub(crate) async fn end_frozen_connections(&mut self) -> Result<()> {
        let query = query!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = current_user AND application_name ~ '^holdfast(/[0-9]+)?$'
            AND state = 'active' AND wait_event IN ('ClientWrite', 'ClientRead') AND query_start < now() - interval '15 seconds'"
        );
        query.fetch_all(self.raw()).await?;
        Ok(())
    }
}
