//! Writes a transaction's changes together with their events.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use sqlx::{query, query_scalar};

use super::answers::LARGE_ANSWER;
use super::connection::column;
use super::{Connection, Error, Result, record};
use crate::engine::answer_id::AnswerId;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{Node, Tool};
use crate::wire::events::EventDetail;
use crate::wire::nodes::Placement;

#[derive(Debug, Clone)]
pub struct NewEvent {
    pub kind: &'static str,
    pub actor: String,
    pub node: Option<NodeName>,
    pub detail: EventDetail,
}

/// A record, and the columns that are copied from it so that queries need not read it.
struct NodeWrite {
    record: Option<String>,
    pinned_at: Option<DateTime<Utc>>,
    pin_expires_at: Option<DateTime<Utc>>,
    due_at: Option<DateTime<Utc>>,
    held: bool,
    chosen_environment: Option<String>,
    main_tool: &'static str,
    environment: Option<String>,
    source: Option<&'static str>,
    lacks_facts: bool,
    destroyed: bool,
    seen_at: Option<DateTime<Utc>>,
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
    nodes: BTreeMap<NodeName, NodeWrite>,
    events: Vec<EventWrite>,
    history: Vec<HistoryWrite>,
    answers: HashMap<AnswerId, String>,
    /// Roughly the memory that it takes.
    bytes: usize,
    pub rules_changed: bool,
    pub access_changed: bool,
}

impl Batch {
    /// Saves a node as `record`, or forgets it if there is none.
    pub(crate) fn stage(&mut self, name: NodeName, node: &Node, record: Option<String>) {
        let (pin, tool) = (node.pin.as_ref(), node.main_tool());
        self.bytes += size_of::<NodeWrite>() + record.as_ref().map_or(0, String::len);
        let write = NodeWrite {
            record,
            pinned_at: pin.map(|pin| pin.created_at),
            pin_expires_at: pin.and_then(|pin| pin.expires_at),
            due_at: node.next_deadline(),
            held: node.hold().is_some(),
            chosen_environment: node.chosen_environment().map(EnvName::to_string),
            main_tool: tool.as_str(),
            environment: node.served_environment(tool).map(EnvName::to_string),
            source: node.served(tool).map(|served| served.source.as_str()),
            lacks_facts: node.lacks_report(),
            destroyed: node.is_destroyed(),
            seen_at: node.seen_at,
        };
        self.nodes.insert(name, write);
    }

    /// The record that the node will have, if this batch writes it.
    pub(crate) fn staged(&self, name: &str) -> Option<&Option<String>> {
        self.nodes.get(name).map(|write| &write.record)
    }

    /// Takes back the records saved so far.
    #[doc(hidden)]
    pub fn take_saved(&mut self) -> Result<HashMap<NodeName, Node>> {
        let saved = self.nodes.extract_if(.., |_, write| write.record.is_some());
        let decoded = |write: NodeWrite| record::decode(&write.record.unwrap_or_default());
        saved
            .map(|(name, write)| Ok((name, decoded(write)?)))
            .collect()
    }

    /// Takes over another batch's events and history.
    pub(crate) fn append(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.events.extend(other.events);
        self.history.extend(other.history);
        self.answers.extend(other.answers);
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.events.is_empty() && self.history.is_empty()
    }

    pub fn record(&mut self, event: NewEvent) -> Result<()> {
        let detail = serde_json::to_string(&event.detail)?;
        self.bytes += size_of::<EventWrite>() + detail.len();
        self.events.push(EventWrite {
            kind: event.kind,
            actor: event.actor,
            node: event.node,
            detail,
            from: event.detail.from,
            to: event.detail.to,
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

impl Connection {
    /// Writes the batch so that every replica sees it before its next answer, and commits.
    /// For a batch of one node, returns that node's new revision.
    pub async fn publish(mut self, batch: &Batch) -> Result<i64> {
        let revision = self.write(batch, None).await?;
        self.commit().await?;
        Ok(revision)
    }

    /// Revisions far ahead of each stripe's. A long transaction writes its nodes with these, and raises the stripes
    /// only as it commits, so that it holds up no other writer. Needs the lock of [`super::Lock::Nodes`].
    pub(crate) async fn reserve_revisions(&mut self) -> Result<Vec<i64>> {
        let query = query_scalar!(
            r#"SELECT revision + 1000000 AS "revision!" FROM stripes ORDER BY stripe"#
        );
        Ok(query.fetch_all(self.raw()).await?)
    }

    pub(crate) async fn raise_stripes(&mut self, reserved: &[i64]) -> Result<()> {
        let query = query!(
            "UPDATE stripes SET revision = ($1::bigint[])[stripe + 1] WHERE revision < ($1::bigint[])[stripe + 1]",
            reserved
        );
        if query.execute(self.raw()).await?.rows_affected() != reserved.len() as u64 {
            return Err(Error::Unavailable(
                "too many other writes overtook this one".to_owned(),
            ));
        }
        Ok(())
    }

    /// Without `reserved` revisions, it raises the nodes' stripes, and so holds them until the commit.
    pub(crate) async fn write(&mut self, batch: &Batch, reserved: Option<&[i64]>) -> Result<i64> {
        let nodes = Vec::from_iter(batch.nodes.values());
        let mut answers = Vec::from_iter(&batch.answers);
        let is_large = |(_, json): &mut (_, &String)| json.len() > LARGE_ANSWER;
        if answers.iter_mut().any(is_large) && self.oldest_format().await? >= 2 {
            for (id, json) in answers.extract_if(.., is_large) {
                self.keep_in_parts(*id, json).await?;
            }
        }
        let (events, history) = (&batch.events, &batch.history);
        // One statement, to hold its locks briefly. Every part reads from `moment`, so no event gets its id
        // before the shared lock is granted, which `Connection::events` relies on.
        let query = query_scalar!(
            r#"WITH moment AS MATERIALIZED (
                SELECT policy_version, clock_timestamp() AS at FROM head, pg_advisory_xact_lock_shared(8144, 3)
            ), stamped AS (
                UPDATE head SET rules_stamp = CASE WHEN $1 THEN (random() * 9e18)::bigint ELSE rules_stamp END,
                    access_stamp = CASE WHEN $2 THEN (random() * 9e18)::bigint ELSE access_stamp END
                FROM moment WHERE $1 OR $2
            ), bump AS (
                UPDATE stripes SET revision = revision + 1 FROM moment
                WHERE $28::bigint[] IS NULL AND stripe IN (SELECT stripe FROM nodes WHERE name = ANY($3::text[])) RETURNING stripe, revision
            ), saved AS (
                INSERT INTO nodes AS n (name, record, pinned, pin_expires_at, held, chosen_environment, revision, forgotten_at,
                    pinned_at, main_tool, served_environment, served_source, lacks_facts, destroyed, seen_at, due_at)
                SELECT w.name, w.record::json, w.pinned, w.expires, w.held, w.chosen,
                    (SELECT coalesce($28[stripe + 1], (SELECT revision FROM bump WHERE bump.stripe = nodes.stripe)) FROM nodes WHERE name = w.name),
                    CASE WHEN w.record IS NULL THEN moment.at END,
                    w.pinned_at, w.tool, w.served, w.source, w.lacks_facts, w.destroyed, w.seen_at, w.due_at
                FROM moment, unnest($3::text[], $4::text[], $5::bool[], $6::timestamptz[], $7::bool[], $8::text[],
                        $9::timestamptz[], $10::text[], $11::text[], $12::text[], $13::bool[], $14::bool[], $15::timestamptz[], $29::timestamptz[])
                    AS w (name, record, pinned, expires, held, chosen, pinned_at, tool, served, source, lacks_facts, destroyed, seen_at, due_at)
                ON CONFLICT (name) DO UPDATE SET record = excluded.record, pinned = excluded.pinned, pin_expires_at = excluded.pin_expires_at,
                    held = excluded.held, chosen_environment = excluded.chosen_environment, revision = excluded.revision,
                    forgotten_at = coalesce(excluded.forgotten_at, n.forgotten_at), pinned_at = excluded.pinned_at, main_tool = excluded.main_tool,
                    served_environment = excluded.served_environment, served_source = excluded.served_source,
                    lacks_facts = excluded.lacks_facts, destroyed = excluded.destroyed, seen_at = excluded.seen_at, due_at = excluded.due_at
            ), recorded AS (
                INSERT INTO events (at, policy_version, kind, actor, node, from_environment, to_environment, detail)
                SELECT moment.at, moment.policy_version, e.kind, e.actor, e.node, e.was, e.becomes, e.detail::json
                FROM moment, unnest($16::text[], $17::text[], $18::text[], $19::text[], $20::text[], $21::text[])
                    AS e (kind, actor, node, was, becomes, detail)
            ), remembered AS (
                INSERT INTO history (since, policy_version, node, tool, answer, placement)
                SELECT moment.at, moment.policy_version, h.node, h.tool, h.answer, h.placement::json
                FROM moment, unnest($22::text[], $23::text[], $24::bytea[], $25::text[]) AS h (node, tool, answer, placement)
            ), kept AS (
                INSERT INTO answers (id, body) SELECT a.id, a.body::json FROM moment, unnest($26::bytea[], $27::text[]) AS a (id, body)
                ON CONFLICT DO NOTHING
            )
            SELECT coalesce(max(revision), 0) AS "revision!" FROM bump"#,
            batch.rules_changed,
            batch.access_changed,
            Vec::from_iter(batch.nodes.keys().map(NodeName::as_str)) as _,
            column(&nodes, |it| it.record.as_deref()) as _,
            &column(&nodes, |it| it.pinned_at.is_some()),
            column(&nodes, |it| it.pin_expires_at) as _,
            &column(&nodes, |it| it.held),
            column(&nodes, |it| it.chosen_environment.as_deref()) as _,
            column(&nodes, |it| it.pinned_at) as _,
            column(&nodes, |it| it.main_tool) as _,
            column(&nodes, |it| it.environment.as_deref()) as _,
            column(&nodes, |it| it.source) as _,
            &column(&nodes, |it| it.lacks_facts),
            &column(&nodes, |it| it.destroyed),
            column(&nodes, |it| it.seen_at) as _,
            column(events, |it| it.kind) as _,
            column(events, |it| &it.actor) as _,
            column(events, |it| it.node.as_ref().map(NodeName::as_str)) as _,
            column(events, |it| it.from.as_ref().map(EnvName::as_str)) as _,
            column(events, |it| it.to.as_ref().map(EnvName::as_str)) as _,
            column(events, |it| &it.detail) as _,
            column(history, |it| it.name.as_str()) as _,
            column(history, |it| it.tool.as_str()) as _,
            column(history, |it| it.answer.map(|id| id.0)) as _,
            column(history, |it| &it.placement) as _,
            column(&answers, |(id, _)| id.0) as _,
            column(&answers, |(_, json)| *json) as _,
            reserved,
            column(&nodes, |it| it.due_at) as _,
        );
        Ok(query.fetch_one(self.raw()).await?)
    }

    /// Writes only the batch's records, without telling replicas, and commits. Routine reports thus never queue for a stripe.
    pub(crate) async fn commit_records(mut self, batch: &Batch) -> Result<()> {
        for (name, node) in &batch.nodes {
            let query = query!(
                "UPDATE nodes SET record = $2::text::json, lacks_facts = $3, seen_at = $4 WHERE name = $1",
                name.as_str(),
                node.record,
                node.lacks_facts,
                node.seen_at
            );
            query.execute(self.raw()).await?;
        }
        self.commit().await
    }
}
