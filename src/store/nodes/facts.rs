//! Cached facts and grains.

use std::borrow::Cow;
use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde_json::Value;
use serde_json::value::RawValue;
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Row, query};

use super::projection::defused;
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::store::connection::column;
use crate::store::{Connection, NodeRow, Projection, Result};

/// sqlx copies a parameter several times without yielding, so a larger report is sent in parts.
pub(crate) const PART_BYTES: usize = 1 << 20;

fn assemble(projection: &Projection, tool: Tool, row: &PgRow, column: usize) -> Result<Value> {
    let pieces: Option<Vec<_>> = row.try_get(column)?;
    projection.assemble(tool, pieces.as_deref())
}

/// A report that was judged on the guess that the wanted parts of its facts are as before.
pub(crate) struct RoutineReport<'a> {
    /// The node as it was read, with the projection of the rules.
    pub before: &'a NodeRow,
    pub rules_stamp: i64,
    pub tool: Tool,
    pub facts: &'a RawValue,
    pub run: Option<&'a str>,
    pub record: String,
    pub seen_at: DateTime<Utc>,
}

impl Connection {
    /// Stores the facts and the record in one statement, outside a transaction. Says false, and writes nothing, if the
    /// guess was wrong, or if the node or the rules have changed or are locked.
    pub(crate) async fn store_routine_report(
        &mut self,
        report: RoutineReport<'_>,
        projection: &Projection,
    ) -> Result<bool> {
        let RoutineReport { before, tool, .. } = report;
        let pieces = projection.sql(tool, 10);
        let pieces = pieces.unwrap_or_else(|| "'{}'::text[]".to_owned());
        let sql = format!(
            "WITH saved AS (
                UPDATE nodes SET record = $5::json, seen_at = $6
                WHERE name = (SELECT name FROM nodes WHERE name = $1 AND lock_rules($7) FOR NO KEY UPDATE SKIP LOCKED)
                    AND record::text = $8 AND $9 = (SELECT {pieces} FROM (SELECT $3 AS body) report) RETURNING name
            ) UPDATE facts SET body = $3, run_ids = $4 || run_ids[:3], run_times = now() || run_times[:3]
            FROM saved WHERE node = $1 AND tool = $2"
        );
        let query = sqlx::query(AssertSqlSafe(sql))
            .bind(before.name()?)
            .bind(tool.as_str())
            .bind(Json(report.facts))
            .bind(report.run.unwrap_or_default())
            .bind(report.record)
            .bind(report.seen_at)
            .bind(report.rules_stamp)
            .bind(&before.record)
            .bind(before.pieces(tool));
        let done = projection.bind(tool, query).execute(self.raw()).await?;
        Ok(done.rows_affected() == 1)
    }

    /// The wanted parts of a locked node's cached report.
    pub async fn facts(
        &mut self,
        name: &NodeName,
        tool: Tool,
        projection: &Projection,
    ) -> Result<Value> {
        let Some(pieces) = projection.sql(tool, 3) else {
            return projection.assemble(tool, None);
        };
        let sql = format!("SELECT {pieces} FROM facts WHERE node = $1 AND tool = $2");
        let query = projection.bind(
            tool,
            sqlx::query(AssertSqlSafe(sql))
                .bind(name.as_str())
                .bind(tool.as_str()),
        );
        assemble(projection, tool, &query.fetch_one(self.raw()).await?, 0)
    }

    /// Replaces a locked node's report, and returns the wanted parts of the old and the new one.
    ///
    /// Rules see the new facts as Postgres gives them back, so they decide just as they will from the cache.
    pub async fn replace_facts(
        &mut self,
        name: &NodeName,
        tool: Tool,
        json: &str,
        projection: &Projection,
    ) -> Result<(Value, Value)> {
        self.store_report(name, tool, (json, None), projection)
            .await
    }

    /// As [`Self::replace_facts`], noting the run that sent them. A run's restarts each send a report.
    pub(crate) async fn store_report(
        &mut self,
        name: &NodeName,
        tool: Tool,
        (json, run): (&str, Option<&str>),
        projection: &Projection,
    ) -> Result<(Value, Value)> {
        let pieces = projection.sql_or_null(tool, 5);
        let (start, rest) = self.send_ahead(json).await?;
        // The inner select sees the table as it was before the statement.
        let sql = format!(
            "INSERT INTO facts (node, tool, body, run_ids, run_times) VALUES ($1, $2, ({start} $3::text)::jsonb, ARRAY[$4::text], ARRAY[now()])
             ON CONFLICT (node, tool) DO UPDATE SET body = excluded.body,
                run_ids = excluded.run_ids || facts.run_ids[:3], run_times = excluded.run_times || facts.run_times[:3]
             RETURNING (SELECT {pieces} FROM facts WHERE node = $1 AND tool = $2), {pieces}"
        );
        let query = sqlx::query(AssertSqlSafe(sql))
            .bind(name.as_str())
            .bind(tool.as_str())
            .bind(rest)
            .bind(run.unwrap_or_default());
        let row = projection.bind(tool, query).fetch_one(self.raw()).await?;
        Ok((
            assemble(projection, tool, &row, 0)?,
            assemble(projection, tool, &row, 1)?,
        ))
    }

    /// Replaces the facts or grains of locked nodes, unless it is a dry run, and returns the wanted parts of the new ones.
    pub async fn import_facts(
        &mut self,
        tool: Tool,
        reports: &[(&NodeName, &str)],
        projection: &Projection,
        dry_run: bool,
    ) -> Result<HashMap<String, Value>> {
        let (pieces, word) = (projection.sql_or_null(tool, 3), tool.as_str());
        let mut values = HashMap::new();
        // A report that must be sent in parts gets a statement of its own.
        for group in reports.chunk_by(|one, next| one.1.len().max(next.1.len()) <= PART_BYTES) {
            let mut documents = column(group, |(_, json)| *json);
            let mut start = String::new();
            if let [only] = documents.as_mut_slice() {
                (start, *only) = self.send_ahead(only).await?;
            }
            // In the select list `unnest` streams; in `FROM` it would spill the documents to a temporary file.
            let rows = format!(
                "SELECT unnest($1::text[]) AS node, '{word}', ({start} unnest($2::text[]))::jsonb AS body"
            );
            let sql = if dry_run {
                format!("SELECT node, {pieces} FROM ({rows}) report")
            } else {
                format!(
                    "INSERT INTO facts (node, tool, body) {rows}
                     ON CONFLICT (node, tool) DO UPDATE SET body = excluded.body RETURNING node, {pieces}"
                )
            };
            let query = sqlx::query(AssertSqlSafe(sql))
                .bind(column(group, |(name, _)| name.as_str()))
                .bind(documents);
            let query = projection.bind(tool, query);
            for row in query.fetch_all(self.raw()).await? {
                let wanted = assemble(projection, tool, &row, 1)?;
                values.insert(row.try_get(0)?, wanted);
            }
        }
        Ok(values)
    }

    /// Parks the start of a large text in settings that end with the transaction.
    /// Returns SQL to write before the rest, which joins them, and that rest.
    ///
    /// `COPY` would do too, but sqlx loses count of a connection's replies if one is cancelled.
    async fn send_ahead<'a>(&mut self, mut text: &'a str) -> Result<(String, &'a str)> {
        let mut parked = Vec::new();
        while text.len() > PART_BYTES {
            let setting = format!("holdfast.part_{}", parked.len());
            let part;
            (part, text) = text.split_at(text.floor_char_boundary(PART_BYTES));
            let park = query!(
                "SELECT set_config($1, $2, true) IS NULL AS done",
                setting,
                part
            );
            park.fetch_one(self.raw()).await?;
            parked.push(format!("current_setting('{setting}')"));
        }
        if parked.is_empty() {
            return Ok((String::new(), text));
        }
        Ok((
            format!("array_to_string(ARRAY[{}], '') ||", parked.join(", ")),
            text,
        ))
    }

    pub(crate) async fn has_large_facts(&mut self, name: &NodeName) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM facts WHERE node = $1 AND pg_column_size(body #> '{}') > 1000000) AS "found!""#,
            name.as_str()
        );
        Ok(query.fetch_one(self.raw()).await?)
    }

    /// The JSON of a whole cached report.
    pub(crate) async fn facts_text(
        &mut self,
        name: &NodeName,
        tool: Tool,
    ) -> Result<Option<String>> {
        let query = sqlx::query_scalar!(
            r#"SELECT body::text AS "body!" FROM facts WHERE node = $1 AND tool = $2"#,
            name.as_str(),
            tool.as_str()
        );
        Ok(query
            .fetch_optional(self.raw())
            .await?
            .map(|text| match defused(&text) {
                Cow::Owned(changed) => changed,
                Cow::Borrowed(_) => text,
            }))
    }

    pub async fn delete_facts(&mut self, names: &[NodeName]) -> Result<()> {
        let names = column(names, NodeName::to_string);
        let query = query!("DELETE FROM facts WHERE node = ANY($1)", &names);
        query.execute(self.raw()).await?;
        Ok(())
    }
}
