//! Reads and locks node records.

use chrono::{DateTime, Utc};
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Postgres, Row};

use super::{CheckIn, Projection, Result, Session, column, limit};
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{Node, PerTool, Reported, Tool};
use crate::engine::transitions::NodeState;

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

    /// A name that has returned is a new machine, which the old one's check-ins say nothing about.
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

    /// Reads the first four columns, leaving the facts out.
    fn from_row(row: &PgRow) -> Result<Self> {
        let mut stored = Self::unknown(row.try_get::<String, _>(0)?.try_into()?);
        if let Some(record) = row.try_get(1)? {
            (stored.state.node, stored.exists) = (serde_json::from_str(record)?, true);
        }
        (stored.revision, stored.forgotten_at) = (row.try_get(2)?, row.try_get(3)?);
        Ok(stored)
    }
}

/// A fetched node that is not decoded yet, so that a scan can decode it off the async threads.
pub struct NodeRow(PgRow);

impl NodeRow {
    pub fn name(&self) -> Result<String> {
        Ok(self.0.try_get(0)?)
    }

    pub fn decode(&self, projection: &Projection) -> Result<StoredNode> {
        let row = &self.0;
        let mut stored = StoredNode::from_row(row)?;
        for (tool, column) in [(Tool::Puppet, 4), (Tool::Salt, 7)] {
            if stored.state.node.contact[tool].report.is_some() {
                stored.state.reported[tool] =
                    Some(projection.assemble(tool, row.try_get(column)?)?);
            }
            let at = row
                .try_get::<Option<DateTime<Utc>>, _>(column + 1)?
                .filter(|at| Some(*at) > stored.forgotten_at);
            stored.check_ins[tool] =
                at.zip(row.try_get::<Option<&str>, _>(column + 2)?)
                    .map(|(at, caller)| CheckIn {
                        at,
                        caller: caller.into(),
                    });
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
    let first_salt = 1 + projection.count(Tool::Puppet);
    let sql = format!(
        "SELECT n.name, n.record::text, n.revision, n.forgotten_at, {}, c.puppet_at, c.puppet_caller, {}, c.salt_at, c.salt_caller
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

fn parse_names<T: TryFrom<String, Error = crate::engine::names::NameError>>(
    names: Vec<String>,
) -> Result<Vec<T>> {
    names.into_iter().map(|name| Ok(name.try_into()?)).collect()
}

/// A locked node, with the state of the database once the lock was granted.
pub struct LockedNode {
    /// Without its facts or check-ins.
    pub stored: StoredNode,
    pub now: DateTime<Utc>,
    pub rules_stamp: i64,
}

impl Session {
    /// The node, or a blank one.
    pub async fn node(&mut self, name: &NodeName, projection: &Projection) -> Result<StoredNode> {
        let query = select_nodes(projection, |first| {
            format!("SELECT * FROM nodes WHERE name = ${first}")
        })
        .bind(name.as_str());
        match query.fetch_optional(self.connection()).await? {
            Some(row) => NodeRow(row).decode(projection),
            None => Ok(StoredNode::unknown(name.clone())),
        }
    }

    /// Existing nodes in order of name.
    pub async fn nodes_after(
        &mut self,
        after: &str,
        count: usize,
        projection: &Projection,
    ) -> Result<Vec<NodeRow>> {
        let chosen = |first| {
            format!(
                "SELECT * FROM nodes WHERE name > ${first} AND record IS NOT NULL ORDER BY name LIMIT ${}",
                first + 1
            )
        };
        let rows = select_nodes(projection, chosen)
            .bind(after)
            .bind(limit(count))
            .fetch_all(self.connection())
            .await?;
        Ok(rows.into_iter().map(NodeRow).collect())
    }

    /// Locks the nodes until the transaction ends, making rows for new ones, and returns them in order of name.
    pub async fn lock_nodes(
        &mut self,
        names: &[NodeName],
        projection: &Projection,
    ) -> Result<Vec<StoredNode>> {
        // A conflicting row is locked even though the condition leaves it as it is.
        sqlx::query("INSERT INTO nodes (name) SELECT DISTINCT unnest($1::text[]) ON CONFLICT (name) DO UPDATE SET revision = 0 WHERE false")
            .bind(column(names, NodeName::as_str))
            .execute(self.connection())
            .await?;
        // A second statement, whose snapshot has what the lock's previous holder wrote.
        self.nodes_named(names, projection).await
    }

    /// Those of the nodes that have a row, in order of name.
    pub async fn nodes_named(
        &mut self,
        names: &[NodeName],
        projection: &Projection,
    ) -> Result<Vec<StoredNode>> {
        let query = select_nodes(projection, |first| {
            format!("SELECT * FROM nodes WHERE name = ANY(${first})")
        })
        .bind(column(names, NodeName::as_str));
        query
            .fetch_all(self.connection())
            .await?
            .into_iter()
            .map(|row| NodeRow(row).decode(projection))
            .collect()
    }

    /// As [`Self::lock_nodes`] for one node, in one round trip unless it is new.
    pub async fn lock_node(&mut self, name: &NodeName) -> Result<LockedNode> {
        const LOCK: &str = "SELECT name, record::text, revision, forgotten_at, clock_timestamp(), (SELECT rules_stamp FROM head)
            FROM nodes WHERE name = $1 FOR NO KEY UPDATE";
        const CREATE: &str = "INSERT INTO nodes (name) VALUES ($1) ON CONFLICT (name) DO UPDATE SET revision = nodes.revision
            RETURNING name, record::text, revision, forgotten_at, clock_timestamp(), (SELECT rules_stamp FROM head)";
        let row = match sqlx::query(LOCK)
            .bind(name.as_str())
            .fetch_optional(self.connection())
            .await?
        {
            Some(row) => row,
            None => {
                sqlx::query(CREATE)
                    .bind(name.as_str())
                    .fetch_one(self.connection())
                    .await?
            }
        };
        Ok(LockedNode {
            stored: StoredNode::from_row(&row)?,
            now: row.try_get(4)?,
            rules_stamp: row.try_get(5)?,
        })
    }

    pub async fn held_nodes(&mut self) -> Result<Vec<NodeName>> {
        parse_names(
            sqlx::query_scalar("SELECT name FROM nodes WHERE held ORDER BY name")
                .fetch_all(self.connection())
                .await?,
        )
    }

    pub async fn count_holds_and_pins(&mut self) -> Result<(i64, i64)> {
        let sql = "SELECT (SELECT count(*) FROM nodes WHERE held), (SELECT count(*) FROM nodes WHERE pinned)";
        Ok(sqlx::query_as(sql).fetch_one(self.connection()).await?)
    }

    pub async fn nodes_with_expired_pins(&mut self, count: usize) -> Result<Vec<NodeName>> {
        let sql = "SELECT name FROM nodes WHERE pinned AND pin_expires_at <= now() LIMIT $1";
        parse_names(
            sqlx::query_scalar(sql)
                .bind(limit(count))
                .fetch_all(self.connection())
                .await?,
        )
    }

    pub async fn chosen_environments(&mut self) -> Result<Vec<EnvName>> {
        let sql =
            "SELECT DISTINCT chosen_environment FROM nodes WHERE chosen_environment IS NOT NULL";
        parse_names(sqlx::query_scalar(sql).fetch_all(self.connection()).await?)
    }

    /// Known nodes whose name is `short` followed by a domain.
    pub async fn longer_names(&mut self, short: &NodeName) -> Result<Vec<NodeName>> {
        // `/` is the character after `.`.
        let sql = "SELECT name FROM nodes WHERE name > $1 || '.' AND name < $1 || '/' AND record IS NOT NULL ORDER BY name LIMIT 3";
        parse_names(
            sqlx::query_scalar(sql)
                .bind(short.as_str())
                .fetch_all(self.connection())
                .await?,
        )
    }
}
