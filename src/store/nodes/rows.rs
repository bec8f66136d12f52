//! Reads and locks node records.

use chrono::{DateTime, Utc};
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, FromRow, Postgres, query, query_scalar};

use super::projection::CLIP;
use super::record;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{Node, PerTool, Reported, Tool};
use crate::engine::transitions::NodeState;
use crate::engine::weight;
use crate::store::connection::{column, legal, limit, take_within};
use crate::store::error::{LOCK_TIMEOUT, unless_code};
use crate::store::{CheckIn, Connection, Projection, Result};

#[derive(Debug, Clone)]
pub struct StoredNode {
    /// Blank if the node does not exist.
    pub state: NodeState,
    pub exists: bool,
    pub revision: i64,
    pub forgotten_at: Option<DateTime<Utc>>,
    pub check_ins: PerTool<Option<CheckIn>>,
}

impl StoredNode {
    pub fn unknown(name: NodeName) -> Self {
        let state = NodeState {
            name,
            node: Node::default(),
            reported: Reported::default(),
        };
        Self {
            state,
            exists: false,
            revision: 0,
            forgotten_at: None,
            check_ins: PerTool::default(),
        }
    }

    /// Check-ins from before a name returned belong to the destroyed machine, and do not count.
    pub fn last_seen(&self) -> Option<DateTime<Utc>> {
        let node = &self.state.node;
        let check_ins = Tool::BOTH
            .into_iter()
            .filter_map(|tool| Some(self.check_ins[tool].as_ref()?.at));
        check_ins.chain(node.seen_at).max().filter(|seen| {
            Some(*seen)
                >= node
                    .machine
                    .as_ref()
                    .and_then(|machine| machine.returned_at)
        })
    }
}

/// A fetched node that is not decoded yet, so that one that is unreadable fails no other.
#[derive(Default, sqlx::FromRow)]
pub struct NodeRow {
    name: String,
    pub(crate) record: Option<String>,
    revision: i64,
    forgotten_at: Option<DateTime<Utc>>,
    facts: Option<Vec<Option<String>>>,
    grains: Option<Vec<Option<String>>>,
    puppet_at: Option<DateTime<Utc>>,
    puppet_caller: Option<String>,
    salt_at: Option<DateTime<Utc>>,
    salt_caller: Option<String>,
    pub(super) runs: Option<Vec<String>>,
}

impl NodeRow {
    pub fn name(&self) -> Result<String> {
        Ok(self.name.clone())
    }

    /// The memory that it takes once it is decoded.
    pub(crate) fn weight(&self) -> usize {
        let texts = self.clippable().chain(self.runs.iter().flatten());
        texts.map(|text| weight::of_text(text)).sum()
    }

    fn clippable(&self) -> impl Iterator<Item = &String> {
        let pieces = self.facts.iter().chain(&self.grains).flatten().flatten();
        pieces.chain(&self.record)
    }

    /// Whether a clipped projection has surely cut nothing off.
    pub(crate) fn is_whole(&self) -> bool {
        self.clippable().all(|text| text.len() < CLIP)
    }

    /// The text of each piece of the projection.
    pub(crate) fn pieces(&self, tool: Tool) -> &[Option<String>] {
        let pieces = match tool {
            Tool::Puppet => &self.facts,
            Tool::Salt => &self.grains,
        };
        pieces.as_deref().unwrap_or_default()
    }

    /// The node without its record and facts.
    pub(crate) fn blank(&self) -> Result<StoredNode> {
        let check_in = |at: Option<_>, caller: &Option<String>| {
            let at = at.filter(|_| at > self.forgotten_at)?;
            let caller = caller.as_deref()?.into();
            Some(CheckIn { at, caller })
        };
        Ok(StoredNode {
            exists: self.record.is_some(),
            revision: self.revision,
            forgotten_at: self.forgotten_at,
            check_ins: PerTool {
                puppet: check_in(self.puppet_at, &self.puppet_caller),
                salt: check_in(self.salt_at, &self.salt_caller),
            },
            ..StoredNode::unknown(self.name.parse()?)
        })
    }

    pub(crate) fn decode_record(&self) -> Result<StoredNode> {
        let mut stored = self.blank()?;
        if let Some(text) = &self.record {
            stored.state.node = record::decode(text).map_err(|error| error.about(&self.name))?;
        }
        Ok(stored)
    }

    pub fn decode(&self, projection: &Projection) -> Result<StoredNode> {
        let mut stored = self.decode_record()?;
        for tool in Tool::BOTH {
            if stored.state.node.contact[tool].report.is_some() {
                let values = projection.assemble(tool, Some(self.pieces(tool)));
                stored.state.reported[tool] =
                    Some(values.map_err(|error| error.about(&self.name))?);
            }
        }
        Ok(stored)
    }
}

/// Selects from the rows of `nodes` that `chosen` yields. The caller binds that query's parameters, which come last.
fn select_nodes(
    projection: &Projection,
    chosen: impl FnOnce(usize) -> String,
) -> Query<'static, Postgres, PgArguments> {
    let pieces = |tool: Tool, first| match projection.sql(tool, first) {
        Some(pieces) => format!(
            "(SELECT {pieces} FROM facts WHERE node = n.name AND tool = '{}')",
            tool.as_str()
        ),
        None => "NULL::text[]".to_owned(),
    };
    let runs = match projection.has_runs {
        true => {
            "ARRAY(SELECT health::text FROM runs WHERE node = n.name AND at > coalesce(n.forgotten_at, '-infinity') ORDER BY tool)"
        }
        false => "NULL::text[]",
    };
    let record = match projection.is_clipped {
        true => format!("left(n.record::text, {CLIP}) AS record"),
        false => "n.record::text".to_owned(),
    };
    let first_salt = 1 + projection.count(Tool::Puppet);
    let sql = format!(
        "SELECT n.name, {record}, n.revision, n.forgotten_at, {} AS facts, c.puppet_at, c.puppet_caller, {} AS grains, c.salt_at, c.salt_caller, {runs} AS runs
         FROM ({}) n LEFT JOIN LATERAL (SELECT * FROM check_ins WHERE node = n.name OFFSET 0) c ON true ORDER BY n.name",
        pieces(Tool::Puppet, 1),
        pieces(Tool::Salt, first_salt),
        chosen(first_salt + projection.count(Tool::Salt)),
    );
    // Only numbers and fixed words are formatted into the text.
    projection.bind(
        Tool::Salt,
        projection.bind(Tool::Puppet, sqlx::query(AssertSqlSafe(sql))),
    )
}

/// A locked node, with the state of the database once the lock was granted.
pub struct LockedNode {
    /// Without its facts or check-ins.
    pub stored: StoredNode,
    pub now: DateTime<Utc>,
    pub rules_stamp: i64,
}

impl Connection {
    /// Stops early once the rows weigh `room`.
    async fn rows(
        &mut self,
        query: Query<'_, Postgres, PgArguments>,
        mut room: usize,
    ) -> Result<Vec<NodeRow>> {
        let rows = query.try_map(|row| NodeRow::from_row(&row));
        take_within(rows.fetch(self.raw()), &mut room, NodeRow::weight).await
    }

    /// The node, or a blank one.
    pub async fn node(&mut self, name: &NodeName, projection: &Projection) -> Result<StoredNode> {
        self.row(name, projection).await?.decode(projection)
    }

    pub(crate) async fn row(
        &mut self,
        name: &NodeName,
        projection: &Projection,
    ) -> Result<NodeRow> {
        let chosen = |first| format!("SELECT * FROM nodes WHERE name = ${first}");
        let query = select_nodes(projection, chosen).bind(name.as_str());
        let found = self.rows(query, usize::MAX).await?.pop();
        Ok(found.unwrap_or_else(|| NodeRow {
            name: name.to_string(),
            ..NodeRow::default()
        }))
    }

    /// Existing nodes in order of name, up to a count or a weight.
    pub(crate) async fn rows_after(
        &mut self,
        after: &str,
        (count, room): (usize, usize),
        projection: &Projection,
    ) -> Result<Vec<NodeRow>> {
        let chosen = |first| {
            let second = first + 1;
            format!(
                "SELECT * FROM nodes WHERE name > ${first} AND record IS NOT NULL ORDER BY name LIMIT ${second}"
            )
        };
        let query = select_nodes(projection, chosen).bind(after);
        self.rows(query.bind(limit(count)), room).await
    }

    /// A row for each name, in order of name, up to a weight. An unknown node's is blank.
    pub(crate) async fn rows_named(
        &mut self,
        names: &[NodeName],
        room: usize,
        projection: &Projection,
    ) -> Result<Vec<NodeRow>> {
        let chosen = |first| {
            format!(
                r#"SELECT wanted COLLATE "C" AS name, record, coalesce(revision, 0) AS revision, forgotten_at
                FROM unnest(${first}::text[]) wanted LEFT JOIN nodes ON name = wanted ORDER BY 1 OFFSET 0"#
            )
        };
        let query = select_nodes(projection, chosen).bind(column(names, NodeName::as_str));
        self.rows(query, room).await
    }

    /// Locks the nodes until the transaction ends, making rows for new ones.
    pub(crate) async fn lock_rows(&mut self, names: &[NodeName]) -> Result<()> {
        // A conflicting row is locked even though the condition leaves it as it is.
        let lock = query!(
            "INSERT INTO nodes (name) SELECT DISTINCT unnest($1::text[]) ON CONFLICT (name) DO UPDATE SET revision = 0 WHERE false",
            &column(names, NodeName::to_string)
        );
        lock.execute(self.raw()).await?;
        Ok(())
    }

    /// Locks one node, in one round trip unless it is new. Its row has no facts, and comes with the time and the rules' stamp.
    /// If another transaction has the node, this gives nothing at once, and its own transaction must be rolled back.
    pub(crate) async fn lock_row(
        &mut self,
        name: &NodeName,
    ) -> Result<Option<(NodeRow, DateTime<Utc>, i64)>> {
        loop {
            let lock = query!(
                r#"SELECT name, record::text, revision, forgotten_at, clock_timestamp() AS "now!", (SELECT rules_stamp FROM head) AS "stamp!"
                FROM nodes WHERE name = $1 FOR NO KEY UPDATE SKIP LOCKED"#,
                name.as_str()
            );
            if let Some(found) = lock.fetch_optional(self.raw()).await? {
                let row = NodeRow {
                    name: found.name,
                    record: found.record,
                    revision: found.revision,
                    forgotten_at: found.forgotten_at,
                    ..NodeRow::default()
                };
                return Ok(Some((row, found.now, found.stamp)));
            }
            // An insert cannot skip a row that another transaction is making, so it waits for only a moment.
            let create = query!(
                "INSERT INTO nodes (name) SELECT $1::text FROM set_config('lock_timeout', '10ms', true)
                WHERE NOT EXISTS (SELECT FROM nodes WHERE name = $1) ON CONFLICT DO NOTHING
                RETURNING set_config('lock_timeout', '3s', true)",
                name.as_str()
            );
            let created = unless_code(LOCK_TIMEOUT, create.fetch_optional(self.raw()).await)?;
            if created.flatten().is_none() {
                return Ok(None);
            }
        }
    }

    /// Keeps the expiry job from coming back to a node that this release cannot read.
    pub(crate) async fn skip_expiry(&mut self, name: &NodeName) -> Result<()> {
        let query = query!(
            "UPDATE nodes SET pin_expires_at = NULL, due_at = NULL WHERE name = $1",
            name.as_str()
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub async fn held_nodes(&mut self) -> Result<Vec<NodeName>> {
        let query = query_scalar!("SELECT name FROM nodes WHERE held ORDER BY name");
        Ok(legal(query.fetch_all(self.raw()).await?))
    }

    pub async fn count_holds_and_pins(&mut self) -> Result<(i64, i64)> {
        let query = query!(
            r#"SELECT (SELECT count(*) FROM nodes WHERE held) AS "held!", (SELECT count(*) FROM nodes WHERE pinned) AS "pinned!""#
        );
        let counts = query.fetch_one(self.raw()).await?;
        Ok((counts.held, counts.pinned))
    }

    /// Nodes whose pin or freeze should have begun or ended by now.
    pub(crate) async fn overdue_nodes(&mut self, count: usize) -> Result<Vec<NodeName>> {
        let query = query_scalar!(
            "SELECT name FROM nodes WHERE (pinned AND pin_expires_at <= now()) OR due_at <= now() LIMIT $1",
            limit(count)
        );
        Ok(legal(query.fetch_all(self.raw()).await?))
    }

    pub async fn chosen_environments(&mut self) -> Result<Vec<EnvName>> {
        let query = query_scalar!(
            r#"SELECT DISTINCT chosen_environment AS "name!" FROM nodes WHERE chosen_environment IS NOT NULL"#
        );
        Ok(legal(query.fetch_all(self.raw()).await?))
    }

    /// Known nodes whose name is `short` followed by a domain.
    pub async fn longer_names(&mut self, short: &NodeName) -> Result<Vec<NodeName>> {
        // `/` is the character after `.`.
        let query = query_scalar!(
            "SELECT name FROM nodes WHERE name > $1 || '.' AND name < $1 || '/' AND record IS NOT NULL ORDER BY name LIMIT 3",
            short.as_str()
        );
        Ok(legal(query.fetch_all(self.raw()).await?))
    }
}
