//! Reading the audit trail. Events are written with their change, in `commit`.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sqlx::postgres::PgRow;
use sqlx::{Postgres, QueryBuilder, Row, query_scalar};

use super::connection::{limit, take_within};
use super::{Connection, Error, Result};
use crate::engine::names::{EnvName, NodeName};
use crate::engine::weight;
use crate::wire::events::{Event, EventDetail, Order};

const WRITER_TIMEOUT: Duration = Duration::from_secs(25);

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

/// A name that a node had until it was renamed.
pub(crate) struct FormerName {
    pub name: NodeName,
    pub event: i64,
    pub until: DateTime<Utc>,
}

/// The events that take a node from one environment to another. A first answer does not.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Any,
    /// Into the query's environment.
    In,
    Out,
}

/// What narrows an [`EventQuery`] further.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bounds<'a> {
    /// The highest id.
    pub last: i64,
    /// The query's node had these names, whose events count as its own.
    pub former: &'a [FormerName],
    pub ignores_case: bool,
    pub direction: Option<Direction>,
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

fn select(columns: &str, query: &EventQuery<'_>, bounds: Bounds<'_>) -> QueryBuilder<Postgres> {
    let mut sql = QueryBuilder::new(format!("SELECT {columns} FROM events WHERE id <= "));
    sql.push_bind(bounds.last);
    let fold = if bounds.ignores_case { "lower" } else { "" };
    if let Some(node) = query.node {
        sql.push(" AND (node = ").push_bind(node.as_str());
        for FormerName { name, event, .. } in bounds.former {
            sql.push(" OR node = ").push_bind(name.as_str());
            sql.push(" AND id < ").push_bind(event);
        }
        sql.push(")");
    }
    if let Some(actor) = query.actor {
        sql.push(format!(" AND {fold}(actor) = {fold}("))
            .push_bind(actor)
            .push(")");
    }
    if query.kinds.iter().any(|kind| !kind.contains('.')) {
        sql.push(" AND ARRAY[kind, split_part(kind, '.', 1)] && ")
            .push_bind(&query.kinds);
    } else if !query.kinds.is_empty() {
        sql.push(" AND kind = ANY(")
            .push_bind(&query.kinds)
            .push(")");
    }
    if bounds.direction.is_some() {
        sql.push(" AND from_environment IS NOT NULL AND (kind = 'node.moved' OR from_environment <> to_environment)");
    }
    if let Some(environment) = query.environment {
        let sides = match bounds.direction {
            Some(Direction::In) => format!("{fold}(to_environment)"),
            Some(Direction::Out) => format!("{fold}(from_environment)"),
            _ => format!("{fold}(from_environment), {fold}(to_environment)"),
        };
        sql.push(format!(" AND {fold}("))
            .push_bind(environment.as_str())
            .push(format!(") IN ({sides})"));
    }
    if let Some(since) = query.since {
        sql.push(" AND at >= ").push_bind(since);
    }
    if let Some(until) = query.until {
        sql.push(" AND at <= ").push_bind(until);
    }
    sql
}

impl Connection {
    /// The highest id, once every writer that has taken one up to it has finished. No event can later appear below it.
    /// Writers hold a shared lock. Waiting for that lock would make new writers queue, so this watches it instead.
    pub(crate) async fn last_settled_event(&mut self) -> Result<i64> {
        let last = query_scalar!("SELECT pg_sequence_last_value('events_id_seq')");
        let (last, mut writers) = (last.fetch_one(self.raw()).await?, None::<Vec<String>>);
        let began = Instant::now();
        while began.elapsed() < WRITER_TIMEOUT {
            let holders = query_scalar!(
                r#"SELECT virtualtransaction AS "writer!" FROM pg_locks WHERE locktype = 'advisory' AND classid = 8144 AND objid = 3
                AND granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                AND pid <> pg_backend_pid() AND ($1::text[] IS NULL OR virtualtransaction = ANY($1))"#,
                writers.as_deref()
            );
            if writers
                .insert(holders.fetch_all(self.raw()).await?)
                .is_empty()
            {
                return Ok(last.unwrap_or(0));
            }
            tokio::time::sleep(began.elapsed().min(Duration::from_millis(100))).await;
        }
        Err(Error::Unavailable(
            "a change that has written events has not committed yet".to_owned(),
        ))
    }

    /// The latest first, and at most 20.
    pub(crate) async fn former_names(&mut self, name: &NodeName) -> Result<Vec<FormerName>> {
        let query = sqlx::query!(
            r#"WITH RECURSIVE chain (name, id, at) AS (
                SELECT $1::text COLLATE "C", 9223372036854775807, now()
                UNION ALL SELECT (found.detail -> 'before' ->> 'name') COLLATE "C", found.id, found.at FROM chain, LATERAL (
                    SELECT * FROM events WHERE node = chain.name AND id < chain.id AND kind = 'node.renamed'
                    AND CASE WHEN kind = 'node.renamed' THEN detail -> 'after' ->> 'name' = node END ORDER BY id DESC LIMIT 1
                ) found
            ) SELECT name AS "name!", id AS "id!", at AS "at!" FROM chain OFFSET 1 LIMIT 20"#,
            name.as_str()
        );
        let rows = query.fetch_all(self.raw()).await?.into_iter();
        rows.map(|row| {
            Ok(FormerName {
                name: row.name.parse()?,
                event: row.id,
                until: row.at,
            })
        })
        .collect()
    }

    pub(crate) async fn count_events(
        &mut self,
        query: &EventQuery<'_>,
        bounds: Bounds<'_>,
    ) -> Result<u64> {
        let mut sql = select("count(*)", query, bounds);
        Ok(sql
            .build_query_scalar::<i64>()
            .fetch_one(self.raw())
            .await?
            .unsigned_abs())
    }

    /// The events that match, until their weight has used up `room`.
    pub(crate) async fn events_within(
        &mut self,
        query: &EventQuery<'_>,
        bounds: Bounds<'_>,
        room: &mut usize,
    ) -> Result<Vec<Event>> {
        let mut sql = select(
            "id, at, kind, actor, node, policy_version, detail::text",
            query,
            bounds,
        );
        let (beyond, ordering) = match query.order {
            Order::Newest => (" AND id < ", " ORDER BY id DESC LIMIT "),
            Order::Oldest => (" AND id > ", " ORDER BY id LIMIT "),
        };
        if let Some(id) = query.after {
            sql.push(beyond).push_bind(id);
        }
        sql.push(ordering).push_bind(limit(query.count));
        let weigh = |row: &PgRow| weight::of_text(row.try_get(6).unwrap_or_default());
        let rows = take_within(sql.build().fetch(self.raw()), room, weigh).await?;
        rows.iter().map(decode).collect()
    }
}
