//! The only way to change nodes, rules and credentials. It locks nodes, has them edited, works out what replicas must
//! hear, and commits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use tokio::sync::MutexGuard;

use super::edit::new_event;
use super::memory::{BATCH_WEIGHT, Pace};
use super::{ActiveRules, Error, Kernel, NodeEdit, Result};
use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::node::{PerTool, Tool};
use crate::store::{Batch, Connection, Lock, NodeRow, Pool, StoredNode, record};
use crate::wire::events::kinds::{EventData, EventKind};

const LOCK_TIMEOUT: Duration = Duration::from_secs(25);
/// Between tries for a node that is locked, the pause grows up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// Between tries for the lock on all nodes, since each try holds up reports for a moment.
const EXCLUSION_PAUSE: Duration = Duration::from_millis(400);

/// Dropping it rolls back.
pub(crate) struct Transaction<'a> {
    kernel: &'a Kernel,
    /// For reading, and for writes other than to nodes. Each of those needs its event.
    pub connection: Connection,
    /// What nodes are judged by. The lock keeps them in force.
    pub rules: Arc<ActiveRules>,
    pub now: DateTime<Utc>,
    /// Whether each edit comes with the node's last answers.
    pub loads_answers: bool,
    reach: Reach<'a>,
    batch: Batch,
    forgotten: Vec<NodeName>,
    must_publish: bool,
    /// Whether a record gains what the first release would ignore.
    needs_second_format: bool,
    /// Whether there is something to commit even without a record or an event.
    pub(super) has_written: bool,
    review: Option<HoldReview>,
    event_counts: BTreeMap<&'static str, u64>,
}

enum Reach<'a> {
    /// Locks nothing and writes nothing (promise 8).
    DryRun,
    /// One node, or none.
    Narrow,
    /// Any nodes, and the rules. It writes as it goes, under revisions that it has reserved.
    Bulk {
        _turn: MutexGuard<'a, ()>,
        reserved: Vec<i64>,
    },
}

/// The holds that new rules may end.
struct HoldReview {
    previous: Arc<ActiveRules>,
    cause: EventKind,
    by: Signature,
    done: BTreeSet<NodeName>,
}

/// A locked node, ready to be opened.
pub(super) struct Locked {
    pub stored: StoredNode,
    /// The record as it is stored, with any fields that this release does not know.
    pub text: Option<String>,
}

fn stayed_locked(what: &str) -> Error {
    let detail = format!(
        "{what} stayed locked by another transaction for 25 seconds, so nothing was changed"
    );
    Error {
        detail,
        ..Error::outage()
    }
    .remedy("try again; `pg_stat_activity` shows who holds locks")
}

impl<'a> Transaction<'a> {
    /// For changing the rules or any number of nodes. One such transaction runs at a time.
    pub async fn bulk(kernel: &'a Kernel, dry_run: bool) -> Result<Self> {
        let (mut connection, reach) = if dry_run {
            (kernel.read().await?, Reach::DryRun)
        } else {
            let _turn = kernel.bulk.lock().await;
            let mut connection = Self::connect(kernel, Pool::Administration, Lock::Nodes).await?;
            let reserved = connection.reserve_revisions().await?;
            (connection, Reach::Bulk { _turn, reserved })
        };
        let (stamp, now) = connection.rules_stamp().await?;
        let rules = kernel.rules.load(&mut connection, stamp).await?;
        Ok(Self::new(kernel, connection, rules, now, reach))
    }

    /// For changing these nodes.
    pub async fn for_nodes(
        kernel: &'a Kernel,
        pool: Pool,
        names: &[NodeName],
        dry_run: bool,
    ) -> Result<Self> {
        match names {
            [name] if !dry_run => Ok(Self::lock_one(kernel, pool, name).await?.0),
            _ => Self::bulk(kernel, dry_run).await,
        }
    }

    /// For a change that concerns neither nodes nor rules.
    pub async fn without_rules(kernel: &'a Kernel, lock: Lock) -> Result<Self> {
        let mut connection = Self::connect(kernel, Pool::Administration, lock).await?;
        let (_, now) = connection.rules_stamp().await?;
        let rules = ActiveRules::none(now)?.into();
        Ok(Self::new(kernel, connection, rules, now, Reach::Narrow))
    }

    /// Begins and locks one node, in the fewest round trips. Its facts are not loaded.
    pub(super) async fn on_node(
        kernel: &'a Kernel,
        pool: Pool,
        name: &NodeName,
    ) -> Result<(Self, Locked)> {
        let (transaction, row) = Self::lock_one(kernel, pool, name).await?;
        let (stored, text) = (row.decode_record()?, row.record);
        Ok((transaction, Locked { stored, text }))
    }

    /// While it waits for the node, it holds no connection and no lock that other nodes need.
    async fn lock_one(kernel: &'a Kernel, pool: Pool, name: &NodeName) -> Result<(Self, NodeRow)> {
        let began = Instant::now();
        while began.elapsed() < LOCK_TIMEOUT {
            let mut connection = Self::connect(kernel, pool, Lock::Node).await?;
            if let Some((row, now, stamp)) = connection.lock_row(name).await? {
                let rules = kernel.rules.load(&mut connection, stamp).await?;
                return Ok((
                    Self::new(kernel, connection, rules, now, Reach::Narrow),
                    row,
                ));
            }
            drop(connection);
            tokio::time::sleep(began.elapsed().mul_f32(rand::random()).min(LONGEST_PAUSE)).await;
        }
        Err(stayed_locked(&format!("`{name}`")))
    }

    async fn connect(kernel: &Kernel, pool: Pool, lock: Lock) -> Result<Connection> {
        let beginning = async { Ok(kernel.store.begin(pool, lock).await?) };
        kernel.health.unless_blocked(Box::pin(beginning)).await
    }

    fn new(
        kernel: &'a Kernel,
        connection: Connection,
        rules: Arc<ActiveRules>,
        now: DateTime<Utc>,
        reach: Reach<'a>,
    ) -> Self {
        Self {
            kernel,
            connection,
            rules,
            now,
            reach,
            batch: Batch::default(),
            forgotten: Vec::new(),
            loads_answers: false,
            must_publish: false,
            needs_second_format: false,
            has_written: false,
            review: None,
            event_counts: BTreeMap::new(),
        }
    }

    pub fn is_dry_run(&self) -> bool {
        matches!(self.reach, Reach::DryRun)
    }

    /// Locks the nodes, and has `step` edit each. The edit of a step that fails is dropped. `names` must be sorted and distinct.
    pub async fn edit<T>(
        &mut self,
        mut names: &[NodeName],
        mut step: impl FnMut(&mut NodeEdit) -> Result<T>,
    ) -> Result<Vec<(NodeName, Result<T>)>> {
        let (mut outcomes, mut pace) = (Vec::with_capacity(names.len()), Pace::new());
        while !names.is_empty() {
            let rows = self.lock(pace.front(names)).await?;
            pace.took(rows.len());
            for (row, name) in rows.iter().zip(names) {
                let answers = match self.loads_answers {
                    true => self.last_answers(row).await?,
                    false => PerTool::default(),
                };
                let outcome = self.edit_row(row, |edit| {
                    edit.last_answers = answers;
                    step(edit)
                });
                outcomes.push((name.clone(), outcome));
                self.write_if_full().await?;
            }
            names = &names[rows.len()..];
        }
        Ok(outcomes)
    }

    async fn last_answers(&mut self, row: &NodeRow) -> Result<PerTool<Option<String>>> {
        let mut answers = PerTool::<Option<String>>::default();
        // The edit refuses a record that is unreadable.
        let node = row
            .decode_record()
            .map(|it| it.state.node)
            .unwrap_or_default();
        for tool in Tool::BOTH {
            let Some(id) = node.served(tool).map(|it| it.answer) else {
                continue;
            };
            let answer = &mut answers[tool];
            *answer = self.kernel.mirror.answers.json_of(id);
            if answer.is_none() {
                let keep = |_, json| *answer = Some(json);
                self.connection.each_answer(&[id], keep).await?;
            }
        }
        Ok(answers)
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

    /// The rows of as many of the nodes as fit a batch, with this transaction's earlier edits.
    pub(super) async fn lock(&mut self, names: &[NodeName]) -> Result<Vec<NodeRow>> {
        if matches!(self.reach, Reach::Bulk { .. }) {
            self.connection.lock_rows(names).await?;
        }
        // A second statement, whose snapshot has what the lock's previous holder wrote.
        let reading = self
            .connection
            .rows_named(names, BATCH_WEIGHT, &self.rules.projection);
        let mut rows = reading.await?;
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
        self.needs_second_format |=
            !node.fits_first_format() && edit.original.state.node.fits_first_format();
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
        self.batch.rules_changed |= matches!(kind, PolicyApplied | EnvironmentsSynced)
            || kind.family() == RolloutStarted.family();
        self.batch.access_changed |= matches!(
            kind,
            TokenCreated | TokenRotated | TokenRevoked | CertificateGranted | CertificateRevoked
        );
        Ok(self.batch.record(new_event(event, by, node)?)?)
    }

    /// Ends the holds that the rules which replace `previous` concern, and returns their nodes. The commit sees to later holds.
    pub async fn review_holds(
        &mut self,
        previous: Arc<ActiveRules>,
        cause: EventKind,
        by: &Signature,
    ) -> Result<Vec<NodeName>> {
        let (by, done) = (by.clone(), BTreeSet::new());
        self.review = Some(HoldReview {
            previous,
            cause,
            by,
            done,
        });
        self.review_new_holds().await
    }

    async fn review_new_holds(&mut self) -> Result<Vec<NodeName>> {
        let Some(mut review) = self.review.take() else {
            return Ok(Vec::new());
        };
        let mut held = self.connection.held_nodes().await?;
        held.retain(|name| review.done.insert(name.clone()));
        let step =
            |edit: &mut NodeEdit| edit.review_hold(&review.previous, review.cause, &review.by);
        let outcomes = self.edit(&held, step).await?.into_iter();
        self.review = Some(review);
        // A node that is unreadable stays held.
        Ok(outcomes
            .filter_map(|(name, ended)| matches!(ended, Ok(true)).then_some(name))
            .collect())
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

    /// Waits until no node's transaction runs, and keeps new ones out. What follows must be brief.
    pub(super) async fn exclude_nodes(&mut self) -> Result<()> {
        let began = Instant::now();
        while !self.connection.try_exclude_nodes().await? {
            if began.elapsed() > LOCK_TIMEOUT {
                return Err(stayed_locked("a node"));
            }
            tokio::time::sleep(EXCLUSION_PAUSE).await;
        }
        Ok(())
    }

    /// Keeps the memory of a change of many nodes from growing with their number.
    pub(super) async fn write_if_full(&mut self) -> Result<()> {
        tokio::task::consume_budget().await;
        if self.batch.bytes() > BATCH_WEIGHT / 2 && !matches!(self.reach, Reach::Narrow) {
            self.write(false).await?;
        }
        Ok(())
    }

    /// Only the last write replaces the stamps. Returns the new revision of a single node.
    async fn write(&mut self, is_last: bool) -> Result<i64> {
        let (mut batch, forgotten) = (
            std::mem::take(&mut self.batch),
            std::mem::take(&mut self.forgotten),
        );
        if !is_last {
            std::mem::swap(&mut batch.rules_changed, &mut self.batch.rules_changed);
            std::mem::swap(&mut batch.access_changed, &mut self.batch.access_changed);
        }
        let reserved = match &self.reach {
            Reach::DryRun => return Ok(0),
            Reach::Narrow => None,
            Reach::Bulk { reserved, .. } => Some(reserved.as_slice()),
        };
        if !forgotten.is_empty() {
            self.connection.delete_facts(&forgotten).await?;
            self.connection.delete_runs(&forgotten).await?;
        }
        for kind in batch.event_kinds() {
            *self.event_counts.entry(kind).or_default() += 1;
        }
        Ok(self.connection.write(&batch, reserved).await?)
    }

    /// Writes nothing if nothing changed. If replicas were told, returns the new revision of a single node.
    pub async fn commit(self) -> Result<Option<i64>> {
        let health = &self.kernel.health;
        health.unless_blocked(Box::pin(self.finish())).await
    }

    async fn finish(mut self) -> Result<Option<i64>> {
        if self.needs_second_format {
            let feature = "freezes, scheduled pins, `until_deleted`, or what is new in assignments";
            self.require_format(2, feature).await?;
        }
        let is_idle = !self.must_publish && !self.has_written && self.batch.is_empty();
        match self.reach {
            Reach::DryRun => return Ok(None),
            _ if is_idle => return Ok(None),
            Reach::Narrow if !self.must_publish => {
                return Ok(self
                    .connection
                    .commit_records(&self.batch)
                    .await
                    .map(|()| None)?);
            }
            _ => {}
        }
        if self.batch.rules_changed {
            // The bulk is written first, so that reports wait only for the last statements.
            self.write(false).await?;
            self.exclude_nodes().await?;
            self.review_new_holds().await?;
        }
        let revision = self.write(true).await?;
        if let Reach::Bulk { reserved, .. } = &self.reach {
            self.connection.raise_stripes(reserved).await?;
        }
        self.connection.commit().await?;
        let metrics = &self.kernel.metrics;
        for (kind, count) in self.event_counts {
            (0..count).for_each(|_| metrics.recorded(kind));
            metrics
                .holds
                .inc_by(count * u64::from(kind == EventKind::NodeHeld.as_str()));
        }
        Ok(Some(revision))
    }
}
