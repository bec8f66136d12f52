//! Which nodes have been written to, and how far each replica has read.

use sqlx::query;

use super::connection::{limit, unless_silent};
use super::{Connection, Result};
use crate::engine::names::NodeName;

/// The transactions that had committed at one moment, as Postgres writes a `pg_snapshot`.
#[derive(Debug, Clone)]
pub(crate) struct LogCursor(String);

pub(crate) struct LoggedNode {
    pub name: NodeName,
    pub has_new_facts: bool,
}

impl Connection {
    /// The moment that this transaction sees, and the rules' stamp. There is none if the bookmark is gone, since the log may then have gaps.
    pub(crate) async fn log_cursor(&mut self, bookmark: i64) -> Result<Option<(LogCursor, i64)>> {
        let query = query!(
            r#"SELECT pg_current_snapshot()::text AS "snapshot!", rules_stamp
            FROM head, bookmarks b WHERE id = $1 AND b.xmin = written_by::xid"#,
            bookmark
        );
        let row = query.fetch_optional(self.raw()).await?;
        Ok(row.map(|it| (LogCursor(it.snapshot), it.rules_stamp)))
    }

    /// The nodes written to since `after`, in no order, and at most `count` of them.
    pub(crate) async fn logged_nodes(
        &mut self,
        after: &LogCursor,
        count: usize,
    ) -> Result<Vec<LoggedNode>> {
        // The table's size swings too quickly for its statistics, so the planner is left no choice.
        sqlx::raw_sql("SET LOCAL enable_seqscan = off")
            .execute(self.raw())
            .await?;
        let query = query!(
            r#"SELECT node, bool_or(of_facts) AS "has_new_facts!" FROM change_log
            WHERE (xid >= pg_snapshot_xmax($1::text::pg_snapshot) AND xid < pg_snapshot_xmax(pg_current_snapshot()))
                OR xid = ANY(ARRAY(SELECT pg_snapshot_xip($1::text::pg_snapshot)))
            GROUP BY node LIMIT $2"#,
            after.0,
            limit(count)
        );
        let rows = query.fetch_all(self.raw()).await?.into_iter();
        let logged = rows.filter_map(|row| {
            Some(LoggedNode {
                name: row.node.parse().ok()?,
                has_new_facts: row.has_new_facts,
            })
        });
        Ok(logged.collect())
    }

    pub(crate) async fn add_bookmark(&mut self, id: i64) -> Result<()> {
        let query = query!("INSERT INTO bookmarks (id) VALUES ($1)", id);
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub(crate) async fn delete_bookmark(&mut self, id: i64) -> Result<()> {
        let query = query!("DELETE FROM bookmarks WHERE id = $1", id);
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Writes a new mark beside the `kept` one, unless the database has lost that.
    pub(crate) async fn move_bookmark(
        &mut self,
        id: i64,
        (kept, new): (Option<i64>, i64),
        needs_from: &LogCursor,
    ) -> Result<()> {
        let query = query!(
            "UPDATE bookmarks SET marks = ARRAY[$2::bigint, $3], needs_from = pg_snapshot_xmin($4::text::pg_snapshot),
                written_by = DEFAULT, written_at = DEFAULT
            WHERE id = $1 AND xmin = written_by::xid AND ($2::bigint IS NULL OR $2 = ANY(marks))",
            id,
            kept,
            new,
            needs_from.0
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub(crate) async fn has_mark(&mut self, mark: i64) -> Result<bool> {
        let query = query!(
            "SELECT id FROM bookmarks WHERE $1 = ANY(marks) AND xmin = written_by::xid",
            mark
        );
        Ok(!unless_silent(query.fetch(self.raw())).await?.is_empty())
    }

    /// Deletes the bookmarks of replicas that are gone, and a batch of what no other needs. Ids from the future are a dump's.
    pub(crate) async fn trim_log(&mut self) -> Result<()> {
        // PostgreSQL 14 has no `min` for this type.
        let query = query!(
            "WITH turn AS (SELECT pg_try_advisory_xact_lock(8144, 4) AS is_ours), expired AS (
                DELETE FROM bookmarks WHERE (SELECT is_ours FROM turn) AND written_at < now() - interval '5 minutes'
            ) DELETE FROM change_log WHERE ctid = ANY(ARRAY(
                SELECT ctid FROM change_log WHERE (SELECT is_ours FROM turn)
                    AND (xid < (SELECT needs_from FROM bookmarks ORDER BY 1 LIMIT 1) OR xid >= pg_snapshot_xmax(pg_current_snapshot()))
                LIMIT 500000))"
        );
        query.execute(self.raw()).await?;
        Ok(())
    }
}
