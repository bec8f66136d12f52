//! When each node was last asked about.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use sqlx::AssertSqlSafe;

use super::{Result, Session, column};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;

/// When a tool last asked about a node, and through whom.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckIn {
    pub at: DateTime<Utc>,
    pub caller: Arc<str>,
}

impl Session {
    pub async fn save_check_ins(
        &mut self,
        tool: Tool,
        check_ins: &[(NodeName, CheckIn)],
    ) -> Result<()> {
        let tool = tool.as_str();
        // In order of name, so that two replicas' batches cannot deadlock.
        let sql = format!(
            "INSERT INTO check_ins (node, {tool}_at, {tool}_caller) SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::text[]) ORDER BY 1
             ON CONFLICT (node) DO UPDATE SET {tool}_at = excluded.{tool}_at, {tool}_caller = excluded.{tool}_caller
             WHERE check_ins.{tool}_at IS NULL OR check_ins.{tool}_at < excluded.{tool}_at"
        );
        sqlx::query(AssertSqlSafe(sql))
            .bind(column(check_ins, |(name, _)| name.as_str()))
            .bind(column(check_ins, |(_, check_in)| check_in.at))
            .bind(column(check_ins, |(_, check_in)| &*check_in.caller))
            .execute(self.connection())
            .await?;
        Ok(())
    }
}
