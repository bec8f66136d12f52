//! The lists of deployed environments.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use sqlx::{query, query_as};

use super::{Connection, Result};
use crate::engine::cause::Signature;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;

impl Connection {
    pub async fn replace_environment_list(
        &mut self,
        tool: Tool,
        names: Option<&BTreeSet<EnvName>>,
    ) -> Result<()> {
        let names = names.map(|names| Vec::from_iter(names.iter().map(EnvName::to_string)));
        let query = match names {
            None => query!(
                "DELETE FROM environment_lists WHERE tool = $1",
                tool.as_str()
            ),
            Some(names) => query!(
                "INSERT INTO environment_lists (tool, names) VALUES ($1, $2) ON CONFLICT (tool) DO UPDATE SET names = $2",
                tool.as_str(),
                &names
            ),
        };
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Who last changed a list, if anyone has after `time`.
    pub async fn last_sync_after(&mut self, time: DateTime<Utc>) -> Result<Option<Signature>> {
        let query = query_as!(
            Signature,
            "SELECT actor, at, detail->>'reason' AS reason FROM events WHERE kind = 'environments.synced' ORDER BY id DESC LIMIT 1"
        );
        let last = query.fetch_optional(self.raw()).await?;
        Ok(last.filter(|by| by.at > time))
    }
}
