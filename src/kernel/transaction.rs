//! The one way to write. It locks nodes, has them edited, works out what replicas must hear, and commits.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::edit::new_event;
use super::{ActiveRules, Error, Kernel, NodeEdit, Result};
use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::store::{Batch, Connection, Lock, NodeRow, Pool, StoredNode, record};
use crate::wire::events::kinds::{EventData, EventKind};

const NODES_AT_ONCE: usize = 200;

/// Dropping it takes everything back.
pub(crate) struct Transaction<'a> {
    pub(super) kernel: &'a Kernel,
    /// For reading, and for writes other than to nodes. Each of those needs its event.
    pub connection: Connection,
    /// What nodes are judged by. The lock keeps them in force, unless it is [`Lock::Nothing`].
    pub rules: Arc<ActiveRules>,
    pub now: DateTime<Utc>,
    batch: Batch,
    forgotten: Vec<NodeName>,
    must_publish: bool,
}

/// A locked node, ready to be opened.
pub(super) struct Locked {
    pub stored: StoredNode,
    /// The record as it is stored, with any fields that this release does not know.
    pub text: Option<String>,
}

impl<'a> Transaction<'a> {
    pub async fn begin(kernel: &'a Kernel, pool: Pool, lock: Lock) -> Result<Self> {
        let mut connection = kernel.store.begin(pool, lock).await?;
        let (stamp, now) = connection.rules_stamp().await?;
        Self::new(kernel, connection, stamp, now).await
    }

    /// Begins with the lock for changing this many nodes.
    pub async fn for_nodes(kernel: &'a Kernel, pool: Pool, count: usize) -> Result<Self> {
        let lock = if count > 1 { Lock::Nodes } else { Lock::Node };
        Self::begin(kernel, pool, lock).await
    }

    /// Begins and locks one node, in the fewest round trips. Its facts are not loaded.
    pub(super) async fn on_node(kernel: &'a Kernel, name: &NodeName) -> Result<(Self, Locked)> {
        let mut connection = kernel.store.begin(Pool::Classification, Lock::Node).await?;
        let (row, now, stamp) = connection.lock_row(name).await?;
        let (stored, text) = (row.decode_record()?, row.record);
        Ok((
            Self::new(kernel, connection, stamp, now).await?,
            Locked { stored, text },
        ))
    }

    async fn new(
        kernel: &'a Kernel,
        mut connection: Connection,
        stamp: i64,
        now: DateTime<Utc>,
    ) -> Result<Self> {
        Ok(Self {
            kernel,
            rules: kernel.rules.load(&mut connection, stamp).await?,
            connection,
            now,
            batch: Batch::default(),
            forgotten: Vec::new(),
            must_publish: false,
        })
    }

    /// Locks the nodes, and has `step` edit each in order of name. The edit of a step that fails is dropped.
    pub async fn edit<T>(
        &mut self,
        names: &[NodeName],
        mut step: impl FnMut(&mut NodeEdit) -> Result<T>,
    ) -> Result<Vec<(NodeName, Result<T>)>> {
        let mut outcomes = Vec::with_capacity(names.len());
        for chunk in names.chunks(NODES_AT_ONCE) {
            for row in self.lock(chunk).await? {
                outcomes.push((row.name()?.try_into()?, self.edit_row(&row, &mut step)));
                tokio::task::consume_budget().await;
            }
        }
        Ok(outcomes)
    }

    fn edit_row<T>(
        &mut self,
        row: &NodeRow,
        step: impl FnOnce(&mut NodeEdit) -> Result<T>,
    ) -> Result<T> {
        let (stored, unreadable) = match row.decode(&self.rules.projection) {
            Ok(stored) => (stored, None),
            Err(error) => (row.blank()?, Some(error)),
        };
        let mut edit = NodeEdit::open(self.rules.clone(), stored, self.now)?;
        edit.is_unreadable = unreadable.is_some();
        let outcome = step(&mut edit);
        match unreadable {
            Some(error) if !edit.is_forgotten => Err(error.into()),
            _ => outcome.and_then(|value| self.save(edit, row.record.as_deref()).map(|()| value)),
        }
    }

    /// The nodes' rows, with this transaction's earlier edits.
    pub(super) async fn lock(&mut self, names: &[NodeName]) -> Result<Vec<NodeRow>> {
        let mut rows = self
            .connection
            .lock_rows(names, &self.rules.projection)
            .await?;
        for row in &mut rows {
            if let Some(staged) = self.batch.staged(&row.name()?) {
                row.record.clone_from(staged);
            }
        }
        Ok(rows)
    }

    /// `text` is the record from which the edit began.
    pub(super) fn save(&mut self, edit: NodeEdit, text: Option<&str>) -> Result<()> {
        self.must_publish |= edit.must_be_published();
        let (name, node) = (edit.state.name.clone(), &edit.state.node);
        if edit.is_forgotten {
            self.forgotten.push(name.clone());
            self.batch.stage(name, node, None);
        } else if edit.is_changed() {
            let previous = text.map(|text| (text, &edit.original.state.node));
            self.batch
                .stage(name, node, Some(record::encode(node, previous)?));
        }
        self.batch.append(edit.batch);
        Ok(())
    }

    /// Records a change other than a node's edit. Its kind decides what replicas read again.
    pub fn record(
        &mut self,
        event: &EventData,
        by: &Signature,
        node: Option<NodeName>,
    ) -> Result<()> {
        use EventKind::*;
        let kind = event.kind();
        self.must_publish = true;
        self.batch.rules_changed |= matches!(kind, PolicyApplied | EnvironmentsSynced);
        self.batch.access_changed |= matches!(
            kind,
            TokenCreated | TokenRevoked | CertificateGranted | CertificateRevoked
        );
        Ok(self.batch.record(new_event(event, by, node)?)?)
    }

    /// Refuses a feature whose data a connected replica could not read (promise 7).
    pub async fn require_format(&mut self, format: i64, feature: &str) -> Result<()> {
        if self.connection.oldest_format().await? >= format {
            return Ok(());
        }
        let detail = format!(
            "a replica of an earlier release is still connected to the database, and could not read {feature}"
        );
        Err(Error::conflict(detail).remedy("upgrade or stop every replica, then try again"))
    }

    /// Writes nothing if nothing changed. Returns the highest new revision if replicas were told.
    pub async fn commit(mut self) -> Result<Option<i64>> {
        if !self.must_publish {
            if !self.batch.is_empty() {
                self.connection.commit_records(&self.batch).await?;
            }
            return Ok(None);
        }
        if !self.forgotten.is_empty() {
            self.connection.delete_facts(&self.forgotten).await?;
        }
        let revision = self.connection.publish(&self.batch).await?;
        let metrics = &self.kernel.metrics;
        for kind in self.batch.event_kinds() {
            metrics.recorded(kind);
            metrics
                .holds
                .inc_by((kind == EventKind::NodeHeld.as_str()).into());
        }
        Ok(Some(revision))
    }
}
