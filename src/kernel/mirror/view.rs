//! The state of the database, as of one read.

use std::time::Duration;

use chrono::{DateTime, Utc};

#[derive(Debug, Clone, Copy, Default)]
pub struct View {
    pub is_up: bool,
    /// Whether the mirror has every change up to that read.
    pub is_caught_up: bool,
    pub rules_stamp: i64,
    /// Rises with each reconnection, since a failover or a restore may have replaced some data.
    pub epoch: u64,
    /// The database's clock. In an outage, its last reading plus the time since.
    pub now: DateTime<Utc>,
    /// How long the request waited for that read.
    pub waited: Duration,
}
