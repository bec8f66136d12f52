//! The queries of imports and exports.

use std::collections::HashMap;

use serde_json::Value;
use sqlx::{AssertSqlSafe, Row};

use super::{Projection, Result, Session};
use crate::engine::names::NodeName;
use crate::engine::node::{Node, Tool};

impl Session {
    /// Replaces the Puppet facts of locked nodes, unless it is a dry run, and returns the wanted parts of the new ones.
    pub async fn import_facts(
        &mut self,
        reports: &[(&NodeName, &str)],
        projection: &Projection,
        dry_run: bool,
    ) -> Result<HashMap<String, Value>> {
        // In the select list `unnest` streams; in `FROM` it would spill the documents to a temporary file.
        const ROWS: &str =
            "SELECT unnest($1::text[]) AS node, 'puppet', unnest($2::text[])::jsonb AS body";
        let pieces = projection
            .sql(Tool::Puppet, 3)
            .unwrap_or_else(|| "NULL::text[]".to_owned());
        let sql = if dry_run {
            format!("SELECT node, {pieces} FROM ({ROWS}) report")
        } else {
            format!(
                "INSERT INTO facts (node, tool, body) {ROWS}
                 ON CONFLICT (node, tool) DO UPDATE SET body = excluded.body RETURNING node, {pieces}"
            )
        };
        let (names, documents): (Vec<&str>, Vec<&str>) = reports
            .iter()
            .map(|(name, json)| (name.as_str(), *json))
            .unzip();
        let query = sqlx::query(AssertSqlSafe(sql)).bind(names).bind(documents);
        let rows = projection
            .bind(Tool::Puppet, query)
            .fetch_all(self.connection())
            .await?;
        rows.iter()
            .map(|row| {
                let values = projection.assemble(Tool::Puppet, row.try_get(1)?)?;
                Ok((row.try_get(0)?, values))
            })
            .collect()
    }

    /// At least every node with a pin or an assignment, as of one moment.
    pub async fn nodes_with_choices(&mut self) -> Result<ChoiceRows> {
        // Searching the text is cheaper than parsing it, and a false hit does no harm.
        const SQL: &str = r#"SELECT name, record::text FROM nodes WHERE pinned OR record::text LIKE '%"assignment":%'"#;
        let rows = sqlx::query_as(SQL).fetch_all(self.connection()).await?;
        Ok(ChoiceRows(rows))
    }
}

/// Fetched records that are not decoded yet, so that they can be decoded off the async threads.
pub struct ChoiceRows(Vec<(String, String)>);

impl ChoiceRows {
    pub fn names(self) -> Result<Vec<NodeName>> {
        let names = self.0.into_iter().map(|(name, _)| Ok(name.try_into()?));
        names.collect()
    }

    pub fn decode(self) -> impl Iterator<Item = Result<(NodeName, Node)>> {
        let rows = self.0.into_iter();
        rows.map(|(name, record)| Ok((name.try_into()?, serde_json::from_str(&record)?)))
    }
}
