//! Reading and pruning the audit trail. Events are written with their change, in `commit`.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sqlx::postgres::PgRow;
use sqlx::{QueryBuilder, Row, query, query_scalar};

use super::connection::limit;
use super::{Connection, Result};
use crate::engine::names::{EnvName, NodeName};
use crate::wire::events::{Event, EventDetail, Order};

#[derive(Debug, Default)]
pub struct EventQuery<'a> {
    pub node: Option<&'a NodeName>,
    pub actor: Option<&'a str>,
    /// Kinds, or the families before their dot. Empty allows all.
    pub kinds: Vec<&'a str>,
    pub environment: Option<&'a EnvName>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
    pub order: Order,
    /// The id after which to go on, in that order.
    pub after: Option<i64>,
    pub count: usize,
}

/// Leaves out the fields that hold a word from a later release, so that they hide no event.
fn detail(text: &str) -> serde_json::Result<EventDetail> {
    serde_json::from_str(text).or_else(|_| {
        let mut fields: Map<String, Value> = serde_json::from_str(text)?;
        fields.retain(|name, value| EventDetail::deserialize(json!({name: value})).is_ok());
        serde_json::from_value(fields.into())
    })
}

fn decode(row: &PgRow) -> Result<Event> {
    Ok(Event {
        id: row.try_get(0)?,
        at: row.try_get(1)?,
        kind: row.try_get(2)?,
        actor: row.try_get(3)?,
        node: row
            .try_get::<Option<String>, _>(4)?
            .map(NodeName::try_from)
            .transpose()?,
        policy_version: row.try_get(5)?,
        detail: detail(row.try_get(6)?)?,
    })
}

impl Connection {
    /// Waits for the writers that have taken ids, so that no event can later appear among those returned.
    pub async fn events(&mut self, query: &EventQuery<'_>) -> Result<Vec<Event>> {
        let last = query_scalar!(
            "SELECT pg_sequence_last_value('events_id_seq') FROM pg_advisory_xact_lock(8144, 3)"
        );
        let last = last.fetch_one(self.raw()).await?;
        let mut sql = QueryBuilder::new(
            "SELECT id, at, kind, actor, node, policy_version, detail::text FROM events WHERE id <= ",
        );
        sql.push_bind(last);
        if let Some(node) = query.node {
            sql.push(" AND node = ").push_bind(node.as_str());
        }
        if let Some(actor) = query.actor {
            sql.push(" AND actor = ").push_bind(actor);
        }
        if query.kinds.iter().any(|kind| !kind.contains('.')) {
            sql.push(" AND ARRAY[kind, split_part(kind, '.', 1)] && ")
                .push_bind(&query.kinds);
        } else if !query.kinds.is_empty() {
            sql.push(" AND kind = ANY(")
                .push_bind(&query.kinds)
                .push(")");
        }
        if let Some(environment) = query.environment {
            sql.push(" AND ")
                .push_bind(environment.as_str())
                .push(" IN (from_environment, to_environment)");
        }
        if let Some(since) = query.since {
            sql.push(" AND at >= ").push_bind(since);
        }
        if let Some(until) = query.until {
            sql.push(" AND at <= ").push_bind(until);
        }
        let (beyond, ordering) = match query.order {
            Order::Newest => (" AND id < ", " ORDER BY id DESC LIMIT "),
            Order::Oldest => (" AND id > ", " ORDER BY id LIMIT "),
        };
        if let Some(id) = query.after {
            sql.push(beyond).push_bind(id);
        }
        sql.push(ordering).push_bind(limit(query.count));
        sql.build()
            .fetch_all(self.raw())
            .await?
            .iter()
            .map(decode)
            .collect()
    }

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

    /// Lets [`Self::delete_pruned`] delete what is older than `before`. It commits with the event that records the pruning.
    pub async fn allow_pruning(&mut self, before: DateTime<Utc>) -> Result<()> {
        let query = query!(
            "UPDATE head SET pruned_before = greatest(pruned_before, $1)",
            before
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Deletes the pruned events, and the history that was superseded by then.
    pub async fn delete_pruned(&mut self) -> Result<()> {
        let query = query!(
            "WITH deleted AS (DELETE FROM events WHERE at < (SELECT pruned_before FROM head))
            DELETE FROM history old WHERE EXISTS (
                SELECT FROM history newer WHERE newer.node = old.node AND newer.tool = old.tool AND newer.id > old.id
                AND newer.since < (SELECT pruned_before FROM head))"
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Needs [`super::Lock::Rules`], so that no node takes up an answer while it is deleted.
    pub async fn delete_unused_answers(&mut self) -> Result<()> {
        let query = query!(
            "DELETE FROM answers WHERE NOT EXISTS (SELECT FROM history WHERE answer = answers.id)"
        );
        query.execute(self.raw()).await?;
        Ok(())
    }
}
