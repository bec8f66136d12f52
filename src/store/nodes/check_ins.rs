//! When each node was last asked about.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::store::connection::column;
use crate::store::{Connection, Result};

/// When a tool last asked about a node, and through whom.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckIn {
    pub at: DateTime<Utc>,
    pub caller: Arc<str>,
}

impl Connection {
    pub async fn save_check_ins(
        &mut self,
        tool: Tool,
        check_ins: &[(NodeName, CheckIn)],
    ) -> Result<()> {
        // In order of name, so that two replicas' batches cannot deadlock.
        let query = sqlx::query!(
            "INSERT INTO check_ins AS old (node, puppet_at, puppet_caller, salt_at, salt_caller)
            SELECT node, CASE WHEN $1 THEN at END, CASE WHEN $1 THEN caller END, CASE WHEN NOT $1 THEN at END, CASE WHEN NOT $1 THEN caller END
            FROM unnest($2::text[], $3::timestamptz[], $4::text[]) AS new (node, at, caller) ORDER BY node
            ON CONFLICT (node) DO UPDATE SET
                puppet_at = coalesce(excluded.puppet_at, old.puppet_at), puppet_caller = coalesce(excluded.puppet_caller, old.puppet_caller),
                salt_at = coalesce(excluded.salt_at, old.salt_at), salt_caller = coalesce(excluded.salt_caller, old.salt_caller)
            WHERE excluded.puppet_at > coalesce(old.puppet_at, '-infinity') OR excluded.salt_at > coalesce(old.salt_at, '-infinity')",
            tool == Tool::Puppet,
            &column(check_ins, |(name, _)| name.to_string()),
            &column(check_ins, |(_, check_in)| check_in.at),
            &column(check_ins, |(_, check_in)| check_in.caller.to_string()),
        );
        query.execute(self.raw()).await?;
        Ok(())
    }
}
