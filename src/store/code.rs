//! The lists of each environment's classes or states.

use std::collections::BTreeSet;

use sqlx::{query, query_scalar};

use super::connection::word;
use super::{Connection, Result};
use crate::engine::names::EnvName;
use crate::engine::node::Tool;

impl Connection {
    /// Differs whenever any list does.
    pub(crate) async fn code_stamp(&mut self) -> Result<i64> {
        let query = query_scalar!("SELECT sum(stamp)::bigint FROM code_lists");
        Ok(query.fetch_one(self.raw()).await?.unwrap_or(0))
    }

    pub(crate) async fn code_list_stamps(&mut self) -> Result<Vec<(Tool, EnvName, i64)>> {
        let query = query!("SELECT tool, environment, stamp FROM code_lists");
        let rows = query.fetch_all(self.raw()).await?.into_iter();
        rows.map(|row| Ok((word(&row.tool)?, row.environment.parse()?, row.stamp)))
            .collect()
    }

    /// The entries, whether they are complete, and their stamp.
    pub(crate) async fn code_list(
        &mut self,
        tool: Tool,
        name: &EnvName,
    ) -> Result<Option<(Vec<String>, bool, i64)>> {
        let query = query!(
            "SELECT entries, complete, stamp FROM code_lists WHERE tool = $1 AND environment = $2",
            tool.as_str(),
            name.as_str()
        );
        let query = query.map(|row| (row.entries, row.complete, row.stamp));
        Ok(query.fetch_optional(self.raw()).await?)
    }

    pub(crate) async fn replace_code_list(
        &mut self,
        (tool, name): (Tool, &EnvName),
        entries: &[String],
        is_complete: bool,
    ) -> Result<()> {
        let query = query!(
            "INSERT INTO code_lists (tool, environment, entries, complete) VALUES ($1, $2, $3, $4)
            ON CONFLICT (tool, environment) DO UPDATE SET entries = $3, complete = $4, stamp = excluded.stamp",
            tool.as_str(),
            name.as_str(),
            entries,
            is_complete
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Drops the lists of all other environments, and says whether there were any.
    pub(crate) async fn keep_code_lists(
        &mut self,
        tool: Tool,
        kept: Option<&BTreeSet<EnvName>>,
    ) -> Result<bool> {
        let query = query!(
            "DELETE FROM code_lists WHERE tool = $1 AND environment <> ALL($2)",
            tool.as_str(),
            &Vec::from_iter(kept.into_iter().flatten().map(EnvName::to_string))
        );
        Ok(query.execute(self.raw()).await?.rows_affected() > 0)
    }
}
