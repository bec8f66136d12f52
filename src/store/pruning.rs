//! Deleting old events and history, in steps that are each short and safe to repeat.

use chrono::{DateTime, Utc};
use sqlx::{query, query_as, query_scalar};

use super::{Connection, Result};
use crate::engine::cause::Signature;

const ROWS_AT_ONCE: i64 = 5000;
const NODES_AT_ONCE: i64 = 1000;
/// At 16 bytes an id. If there are more, the search is repeated.
const MOST_CANDIDATES: i64 = 200_000;

/// A pruning that is under way.
pub(crate) struct Pruning {
    pub id: i64,
    pub before: DateTime<Utc>,
    pub actor: String,
    pub reason: Option<String>,
}

impl Connection {
    pub async fn count_events_before(&mut self, before: DateTime<Utc>) -> Result<i64> {
        let query = query_scalar!(
            r#"SELECT count(*) AS "count!" FROM events WHERE at < $1"#,
            before
        );
        Ok(query.fetch_one(self.raw()).await?)
    }

    /// The time before which events and history may have been deleted.
    pub async fn pruned_before(&mut self) -> Result<Option<DateTime<Utc>>> {
        let query = query_scalar!("SELECT pruned_before FROM head");
        Ok(query.fetch_one(self.raw()).await?)
    }

    /// Lets events that are older than `before` be deleted.
    pub async fn allow_pruning(&mut self, before: DateTime<Utc>) -> Result<()> {
        let query = query!(
            "UPDATE head SET pruned_before = greatest(pruned_before, $1)",
            before
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// How many seconds events are kept. The row stays locked.
    pub(crate) async fn lock_retention(&mut self) -> Result<Option<i64>> {
        let query = query_scalar!("SELECT seconds FROM retention FOR UPDATE");
        Ok(query.fetch_one(self.raw()).await?)
    }

    pub(crate) async fn retention(&mut self) -> Result<Option<i64>> {
        let query = query_scalar!("SELECT seconds FROM retention");
        Ok(query.fetch_one(self.raw()).await?)
    }

    pub(crate) async fn set_retention(&mut self, seconds: Option<i64>) -> Result<()> {
        let query = query!("UPDATE retention SET seconds = $1", seconds);
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// The time before which the retention wants events deleted, once the oldest is a tenth or a day past it.
    pub(crate) async fn overdue_before(&mut self) -> Result<Option<DateTime<Utc>>> {
        let query = query_scalar!(
            r#"SELECT now() - make_interval(secs => seconds) AS "before!" FROM retention
            WHERE (SELECT min(at) FROM events) < now() - make_interval(secs => seconds + least(seconds / 10, 86400))
            AND NOT EXISTS (SELECT FROM prunings)"#
        );
        Ok(query.fetch_optional(self.raw()).await?)
    }

    pub(crate) async fn add_pruning(
        &mut self,
        before: DateTime<Utc>,
        by: &Signature,
    ) -> Result<()> {
        self.allow_pruning(before).await?;
        let query = query!(
            "INSERT INTO prunings (before, actor, reason) VALUES ($1, $2, $3)",
            before,
            by.actor,
            by.reason
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub(crate) async fn next_pruning(&mut self) -> Result<Option<Pruning>> {
        let query = query_as!(
            Pruning,
            "SELECT id, before, actor, reason FROM prunings ORDER BY id LIMIT 1"
        );
        Ok(query.fetch_optional(self.raw()).await?)
    }

    /// Returns how many events it deleted, unless it has been ended before.
    pub(crate) async fn end_pruning(&mut self, id: i64) -> Result<Option<i64>> {
        let query = query_scalar!("DELETE FROM prunings WHERE id = $1 RETURNING events", id);
        Ok(query.fetch_optional(self.raw()).await?)
    }

    /// Deletes and counts some of the events from `start` on. Returns where to go on, if any were left.
    pub(crate) async fn delete_events(
        &mut self,
        pruning: &Pruning,
        start: DateTime<Utc>,
    ) -> Result<Option<DateTime<Utc>>> {
        let query = query_scalar!(
            "WITH deleted AS (
                DELETE FROM events WHERE id = ANY(ARRAY(SELECT id FROM events WHERE at >= $2 AND at < $3 ORDER BY at LIMIT $4)) RETURNING at
            ), counted AS (UPDATE prunings SET events = events + (SELECT count(*) FROM deleted) WHERE id = $1)
            SELECT max(at) FROM deleted",
            pruning.id,
            start,
            pruning.before,
            ROWS_AT_ONCE
        );
        Ok(query.fetch_one(self.raw()).await?)
    }

    /// For some nodes after a name, deletes the history that had been superseded or closed by then. Returns the last name.
    pub(crate) async fn delete_history(
        &mut self,
        before: DateTime<Utc>,
        after: &str,
    ) -> Result<Option<String>> {
        let query = query_scalar!(
            "WITH last AS (SELECT max(name) AS name FROM (SELECT name FROM nodes WHERE name > $2 ORDER BY name LIMIT $3) batch),
            deleted AS (
                DELETE FROM history WHERE id = ANY(ARRAY(
                    SELECT id FROM (
                        SELECT id, answer, max(id) FILTER (WHERE since < $1) OVER (PARTITION BY node, tool) AS in_force
                        FROM history WHERE node > $2 AND node <= (SELECT name FROM last)
                    ) entry WHERE id < in_force OR (id = in_force AND answer IS NULL)
                ))
            ) SELECT name FROM last",
            before,
            after,
            NODES_AT_ONCE
        );
        Ok(query.fetch_one(self.raw()).await?)
    }

    /// Deletes what is left of the nodes that were forgotten by then, and of names that never got a record.
    pub(crate) async fn delete_forgotten(&mut self, before: DateTime<Utc>) -> Result<()> {
        let query = query!(
            "WITH deleted AS (
                DELETE FROM nodes WHERE name IN (
                    SELECT name FROM nodes WHERE record IS NULL AND coalesce(forgotten_at, '-infinity') < $1
                    AND NOT EXISTS (SELECT FROM history WHERE node = name) AND NOT EXISTS (SELECT FROM facts WHERE node = name)
                    FOR UPDATE SKIP LOCKED
                ) RETURNING revision
            ) UPDATE retention SET generation = generation + 1 WHERE EXISTS (SELECT FROM deleted WHERE revision > 0)",
            before
        );
        query.execute(self.raw()).await?;
        let query = query!(
            "WITH ran AS (DELETE FROM runs WHERE NOT EXISTS (SELECT FROM nodes WHERE name = node))
            DELETE FROM check_ins WHERE NOT EXISTS (SELECT FROM nodes WHERE name = node)"
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub(crate) async fn last_history_id(&mut self) -> Result<i64> {
        let query = query_scalar!("SELECT max(id) FROM history");
        Ok(query.fetch_one(self.raw()).await?.unwrap_or(0))
    }

    /// Answers that no history refers to, or else parts that no answer does.
    pub(crate) async fn unused_answers(&mut self) -> Result<Vec<Vec<u8>>> {
        let answers = query_scalar!(
            r#"SELECT id AS "id!" FROM (SELECT id FROM answers UNION ALL SELECT id FROM split_answers) kept
            WHERE NOT EXISTS (SELECT FROM history WHERE answer = kept.id) LIMIT $1"#,
            MOST_CANDIDATES
        );
        let parts = query_scalar!(
            r#"SELECT id AS "id!" FROM answer_parts EXCEPT SELECT unnest(parts) FROM split_answers LIMIT $1"#,
            MOST_CANDIDATES
        );
        match answers.fetch_all(self.raw()).await? {
            none if none.is_empty() => Ok(parts.fetch_all(self.raw()).await?),
            found => Ok(found),
        }
    }

    /// Deletes those answers and parts that no history after `since` has taken up. No node's transaction may be running.
    pub(crate) async fn delete_answers(&mut self, ids: &[Vec<u8>], since: i64) -> Result<()> {
        let query = query!(
            "WITH recent AS (SELECT answer FROM history WHERE id > $2),
            unused AS (
                SELECT unnest($1::bytea[]) AS id EXCEPT SELECT answer FROM recent
                EXCEPT SELECT unnest(parts) FROM split_answers WHERE id = ANY(ARRAY(SELECT answer FROM recent))
            ), whole AS (DELETE FROM answers WHERE id = ANY(ARRAY(SELECT id FROM unused))),
            split AS (DELETE FROM split_answers WHERE id = ANY(ARRAY(SELECT id FROM unused)))
            DELETE FROM answer_parts WHERE id = ANY(ARRAY(SELECT id FROM unused))",
            ids,
            since
        );
        query.execute(self.raw()).await?;
        Ok(())
    }
}
