//! Lets replicas of neighbouring releases share a database.

use super::{Connection, Result};

/// The version of all that this release stores. Its migrations are numbered from a hundred times this.
const FORMAT: u32 = 2;
/// The first migration of the release after next, which may drop what this release needs.
pub(super) const FIRST_UNUSABLE_MIGRATION: i64 = (FORMAT as i64 + 2) * 100;

/// How a replica announces its format. The first release's name is `holdfast` alone.
pub(super) fn application_name() -> String {
    format!("holdfast/{FORMAT}")
}

impl Connection {
    /// The oldest format among the replicas that are connected now.
    pub(crate) async fn oldest_format(&mut self) -> Result<i64> {
        let query = sqlx::query_scalar!(
            "SELECT min(coalesce(substring(application_name FROM '[0-9]+')::bigint, 1)) FROM pg_stat_activity
            WHERE datname = current_database() AND application_name ~ '^holdfast(/[0-9]{1,9})?$'"
        );
        Ok(query.fetch_one(self.raw()).await?.unwrap_or(FORMAT.into()))
    }
}
