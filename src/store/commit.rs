//! Writes a transaction's changes together with their events.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::overview::Standing;
use super::{Connection, Result, Session, column};
use crate::engine::answer_id::AnswerId;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{Node, Tool};
use crate::engine::status::Source;
use crate::wire::events::EventDetail;
use crate::wire::nodes::Placement;

#[derive(Debug, Clone)]
pub struct NewEvent {
    pub kind: &'static str,
    pub actor: String,
    pub node: Option<NodeName>,
    pub detail: EventDetail,
}

struct NodeWrite {
    name: NodeName,
    record: Option<String>,
    pinned: bool,
    pin_expires_at: Option<DateTime<Utc>>,
    held: bool,
    chosen_environment: Option<String>,
    standing: Standing,
}

struct EventWrite {
    kind: &'static str,
    actor: String,
    node: Option<NodeName>,
    from: Option<EnvName>,
    to: Option<EnvName>,
    detail: String,
}

struct HistoryWrite {
    name: NodeName,
    tool: Tool,
    answer: Option<AnswerId>,
    placement: String,
}

/// What a transaction writes when it commits. The nodes must be locked.
#[derive(Default)]
pub struct Batch {
    nodes: Vec<NodeWrite>,
    events: Vec<EventWrite>,
    history: Vec<HistoryWrite>,
    answers: HashMap<AnswerId, String>,
    pub rules_changed: bool,
    pub access_changed: bool,
}

impl Batch {
    /// Saves a node's record, or forgets the node if there is none.
    pub fn save(&mut self, name: &NodeName, node: Option<&Node>) -> Result<()> {
        let pin = node.and_then(|node| node.pin.as_ref());
        let chosen = pin
            .map(|pin| &pin.environment)
            .or(node.and_then(Node::assigned_environment));
        self.nodes.push(NodeWrite {
            name: name.clone(),
            record: node.map(serde_json::to_string).transpose()?,
            pinned: pin.is_some(),
            pin_expires_at: pin.and_then(|pin| pin.expires_at),
            held: node.and_then(Node::hold).is_some(),
            chosen_environment: chosen.map(EnvName::to_string),
            standing: node.map(Standing::of).unwrap_or_default(),
        });
        Ok(())
    }

    /// Takes back the records saved so far, so that they can be changed further and saved again.
    pub fn take_saved(&mut self) -> Result<HashMap<NodeName, Node>> {
        let saved = self.nodes.extract_if(.., |write| write.record.is_some());
        saved
            .map(|write| {
                Ok((
                    write.name,
                    serde_json::from_str(&write.record.unwrap_or_default())?,
                ))
            })
            .collect()
    }

    pub fn record(&mut self, event: NewEvent) -> Result<()> {
        let NewEvent {
            kind,
            actor,
            node,
            detail,
        } = event;
        self.events.push(EventWrite {
            kind,
            actor,
            node,
            detail: serde_json::to_string(&detail)?,
            from: detail.from,
            to: detail.to,
        });
        Ok(())
    }

    /// Adds to a node's history. `answer` is the id and the JSON of what it is served from now on.
    pub fn remember(
        &mut self,
        name: &NodeName,
        tool: Tool,
        answer: Option<(AnswerId, &str)>,
        placement: &Placement,
    ) -> Result<()> {
        self.answers
            .extend(answer.map(|(id, json)| (id, json.to_owned())));
        let placement = serde_json::to_string(placement)?;
        self.history.push(HistoryWrite {
            name: name.clone(),
            tool,
            answer: answer.map(|(id, _)| id),
            placement,
        });
        Ok(())
    }

    pub fn event_kinds(&self) -> impl Iterator<Item = &'static str> {
        self.events.iter().map(|event| event.kind)
    }
}

/// One statement, to hold its locks briefly. Every part reads from `moment`, so no event gets its id
/// before the shared lock is granted, which [`Session::events`] relies on.
const PUBLISH: &str = "
    WITH moment AS MATERIALIZED (
        SELECT policy_version, clock_timestamp() AS at FROM head, pg_advisory_xact_lock_shared(8144, 3)
    ), stamped AS (
        UPDATE head SET rules_stamp = CASE WHEN $1 THEN (random() * 9e18)::bigint ELSE rules_stamp END,
            access_stamp = CASE WHEN $2 THEN (random() * 9e18)::bigint ELSE access_stamp END
        FROM moment WHERE $1 OR $2
    ), bump AS (
        UPDATE stripes SET revision = revision + 1 FROM moment
        WHERE stripe IN (SELECT stripe FROM nodes WHERE name = ANY($3::text[])) RETURNING stripe, revision
    ), saved AS (
        INSERT INTO nodes AS n (name, record, pinned, pin_expires_at, held, chosen_environment, revision, forgotten_at,
            pinned_at, main_tool, served_environment, served_source, lacks_facts, destroyed, seen_at)
        SELECT w.name, w.record::json, w.pinned, w.expires, w.held, w.chosen,
            (SELECT revision FROM bump WHERE stripe = (SELECT stripe FROM nodes WHERE name = w.name)),
            CASE WHEN w.record IS NULL THEN moment.at END,
            w.pinned_at, w.tool, w.served, w.source, w.lacks_facts, w.destroyed, w.seen_at
        FROM moment, unnest($3::text[], $4::text[], $5::bool[], $6::timestamptz[], $7::bool[], $8::text[],
                $21::timestamptz[], $22::text[], $23::text[], $24::text[], $25::bool[], $26::bool[], $27::timestamptz[])
            AS w (name, record, pinned, expires, held, chosen, pinned_at, tool, served, source, lacks_facts, destroyed, seen_at)
        ON CONFLICT (name) DO UPDATE SET record = excluded.record, pinned = excluded.pinned, pin_expires_at = excluded.pin_expires_at,
            held = excluded.held, chosen_environment = excluded.chosen_environment, revision = excluded.revision,
            forgotten_at = coalesce(excluded.forgotten_at, n.forgotten_at), pinned_at = excluded.pinned_at, main_tool = excluded.main_tool,
            served_environment = excluded.served_environment, served_source = excluded.served_source,
            lacks_facts = excluded.lacks_facts, destroyed = excluded.destroyed, seen_at = excluded.seen_at
    ), recorded AS (
        INSERT INTO events (at, policy_version, kind, actor, node, from_environment, to_environment, detail)
        SELECT moment.at, moment.policy_version, e.kind, e.actor, e.node, e.was, e.becomes, e.detail::json
        FROM moment, unnest($9::text[], $10::text[], $11::text[], $12::text[], $13::text[], $14::text[])
            AS e (kind, actor, node, was, becomes, detail)
    ), remembered AS (
        INSERT INTO history (since, policy_version, node, tool, answer, placement)
        SELECT moment.at, moment.policy_version, h.node, h.tool, h.answer, h.placement::json
        FROM moment, unnest($15::text[], $16::text[], $17::bytea[], $18::text[]) AS h (node, tool, answer, placement)
    ), kept AS (
        INSERT INTO answers (id, body) SELECT a.id, a.body::json FROM moment, unnest($19::bytea[], $20::text[]) AS a (id, body)
        ON CONFLICT DO NOTHING
    )
    SELECT coalesce(max(revision), 0) FROM bump";

impl Session {
    /// Writes the batch so that every replica sees it before its next answer, and commits.
    /// For a batch of one node, returns that node's new revision.
    pub async fn publish(mut self, batch: &Batch) -> Result<i64> {
        let Batch {
            nodes,
            events,
            history,
            answers,
            ..
        } = batch;
        let answers: Vec<_> = answers.iter().collect();
        let revision = sqlx::query_scalar(PUBLISH)
            .bind(batch.rules_changed)
            .bind(batch.access_changed)
            .bind(column(nodes, |node| node.name.as_str()))
            .bind(column(nodes, |node| node.record.as_deref()))
            .bind(column(nodes, |node| node.pinned))
            .bind(column(nodes, |node| node.pin_expires_at))
            .bind(column(nodes, |node| node.held))
            .bind(column(nodes, |node| node.chosen_environment.as_deref()))
            .bind(column(events, |event| event.kind))
            .bind(column(events, |event| event.actor.as_str()))
            .bind(column(events, |event| {
                event.node.as_ref().map(NodeName::as_str)
            }))
            .bind(column(events, |event| {
                event.from.as_ref().map(EnvName::as_str)
            }))
            .bind(column(events, |event| {
                event.to.as_ref().map(EnvName::as_str)
            }))
            .bind(column(events, |event| event.detail.as_str()))
            .bind(column(history, |entry| entry.name.as_str()))
            .bind(column(history, |entry| entry.tool.as_str()))
            .bind(column(history, |entry| {
                entry.answer.as_ref().map(|id| id.0.as_slice())
            }))
            .bind(column(history, |entry| entry.placement.as_str()))
            .bind(column(&answers, |(id, _)| id.0.as_slice()))
            .bind(column(&answers, |(_, json)| json.as_str()))
            .bind(column(nodes, |node| node.standing.pinned_at))
            .bind(column(nodes, |node| {
                node.standing.main_tool.unwrap_or(Tool::Puppet).as_str()
            }))
            .bind(column(nodes, |node| {
                node.standing.environment.as_ref().map(EnvName::as_str)
            }))
            .bind(column(nodes, |node| {
                node.standing.source.map(Source::as_str)
            }))
            .bind(column(nodes, |node| node.standing.lacks_facts))
            .bind(column(nodes, |node| node.standing.destroyed))
            .bind(column(nodes, |node| node.standing.seen_at))
            .fetch_one(self.connection())
            .await?;
        self.commit().await?;
        Ok(revision)
    }

    /// Saves a record in which nothing changed that replicas keep, and commits. Routine reports thus never queue for a stripe.
    pub async fn commit_quietly(mut self, name: &NodeName, node: &Node) -> Result<()> {
        let sql = "UPDATE nodes SET record = $2::text::json, lacks_facts = $3, seen_at = $4 WHERE name = $1";
        sqlx::query(sql)
            .bind(name.as_str())
            .bind(serde_json::to_string(node)?)
            .bind(node.lacks_report())
            .bind(node.seen_at)
            .execute(self.connection())
            .await?;
        self.commit().await
    }

    pub async fn commit(self) -> Result<()> {
        if let Connection::Transaction(transaction) = self.0 {
            transaction.commit().await?;
        }
        Ok(())
    }
}
