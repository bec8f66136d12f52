//! Methods of the store that have since been given limits, or been split.

use chrono::{DateTime, Utc};

use crate::engine::answer_id::AnswerId;
use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::node::Node;
use crate::engine::policy::Edition;
use crate::store::*;
use crate::wire::events::Event;
use crate::wire::nodes::HistoryEntry;

const ALL: usize = usize::MAX;

pub struct ChoiceRows(Vec<(String, String)>);

impl ChoiceRows {
    pub fn names(self) -> Result<Vec<NodeName>> {
        self.0.iter().map(|(name, _)| Ok(name.parse()?)).collect()
    }

    pub fn decode(self) -> impl Iterator<Item = Result<(NodeName, Node)>> {
        (self.0.into_iter()).map(|(name, text)| decode_choices(&name, &text))
    }
}

#[doc(hidden)]
impl Batch {
    pub fn save(&mut self, name: &NodeName, node: Option<&Node>) -> Result<()> {
        let text = node.map(|node| record::encode(node, None)).transpose()?;
        self.stage(name.clone(), node.unwrap_or(&Node::default()), text);
        Ok(())
    }
}

#[doc(hidden)]
impl Connection {
    pub async fn commit_quietly(self, name: &NodeName, node: &Node) -> Result<()> {
        let mut batch = Batch::default();
        batch.save(name, Some(node))?;
        self.commit_records(&batch).await
    }

    pub async fn add_policy(&mut self, policy: NewPolicy<'_>) -> Result<i64> {
        self.add_version(policy, Edition::First).await
    }

    pub async fn head(&mut self) -> Result<Head> {
        let state = self.feed_state().await?;
        let standby = || Error::Unavailable("the server is a standby".to_owned());
        (!state.is_standby)
            .then_some(state.head)
            .ok_or_else(standby)
    }

    pub async fn changed_nodes(&mut self, after: &FeedCursor) -> Result<Vec<ChangedNode>> {
        self.changes(after, |_| {}).await
    }

    pub async fn answers(&mut self, ids: &[AnswerId]) -> Result<Vec<(AnswerId, String)>> {
        let mut all = Vec::new();
        self.each_answer(ids, |id, json| all.push((id, json)))
            .await?;
        Ok(all)
    }

    pub async fn events(&mut self, query: &EventQuery<'_>) -> Result<Vec<Event>> {
        let last = self.last_settled_event().await?;
        self.events_within(
            query,
            crate::store::Bounds {
                last,
                ..Default::default()
            },
            &mut { ALL },
        )
        .await
    }

    pub async fn history(
        &mut self,
        name: &NodeName,
        before_id: Option<i64>,
        count: usize,
    ) -> Result<Vec<HistoryEntry>> {
        self.history_within((name, &[]), before_id, count, &mut { ALL })
            .await
    }

    pub async fn fleet_at(
        &mut self,
        at: DateTime<Utc>,
        after: &str,
        count: usize,
    ) -> Result<Vec<HistoryEntry>> {
        self.fleet_within(at, after, count, ALL).await
    }

    pub async fn nodes_after(
        &mut self,
        after: &str,
        count: usize,
        projection: &Projection,
    ) -> Result<Vec<NodeRow>> {
        self.rows_after(after, (count, ALL), projection).await
    }

    pub async fn nodes_named(
        &mut self,
        names: &[NodeName],
        projection: &Projection,
    ) -> Result<Vec<StoredNode>> {
        let mut nodes = self.decode_named(names, projection).await?;
        nodes.retain(|node| node.exists || node.forgotten_at.is_some());
        Ok(nodes)
    }

    pub async fn lock_nodes(
        &mut self,
        names: &[NodeName],
        projection: &Projection,
    ) -> Result<Vec<StoredNode>> {
        self.lock_rows(names).await?;
        self.decode_named(names, projection).await
    }

    async fn decode_named(
        &mut self,
        names: &[NodeName],
        projection: &Projection,
    ) -> Result<Vec<StoredNode>> {
        let mut rows = self.rows_named(names, ALL, projection).await?;
        rows.dedup_by_key(|row| row.name().ok());
        rows.iter().map(|row| row.decode(projection)).collect()
    }

    pub async fn lock_node(&mut self, name: &NodeName) -> Result<LockedNode> {
        self.lock_rows(std::slice::from_ref(name)).await?;
        let (row, now, rules_stamp) = self.lock_row(name).await?.ok_or(Error::Silent)?;
        let stored = row.decode_record()?;
        Ok(LockedNode {
            stored,
            now,
            rules_stamp,
        })
    }

    pub async fn nodes_with_expired_pins(&mut self, count: usize) -> Result<Vec<NodeName>> {
        self.overdue_nodes(count).await
    }

    pub async fn version_that_touched(
        &mut self,
        since: i64,
        groups: &[&str],
        environment_only: bool,
    ) -> Result<Option<Signature>> {
        let versions = self.versions_that_touched(since, groups, environment_only, 1);
        Ok(versions.await?.pop().map(|(_, by)| by))
    }

    pub async fn nodes_with_choices(&mut self) -> Result<ChoiceRows> {
        let mut rows = Vec::new();
        let take = |name, text| {
            rows.push((name, text));
            true
        };
        self.each_choice(take).await?;
        Ok(ChoiceRows(rows))
    }

    pub async fn delete_pruned(&mut self) -> Result<()> {
        let before = self.pruned_before().await?.unwrap_or_default();
        let (id, actor, reason) = (0, String::new(), None);
        let pruning = Pruning {
            id,
            before,
            actor,
            reason,
        };
        while self
            .delete_events(&pruning, DateTime::UNIX_EPOCH)
            .await?
            .is_some()
        {}
        let mut after = Some(String::new());
        while let Some(name) = after {
            after = self.delete_history(before, &name).await?;
        }
        Ok(())
    }

    pub async fn delete_unused_answers(&mut self) -> Result<()> {
        while let ids @ [_, ..] = self.unused_answers().await?.as_slice() {
            self.delete_answers(ids, i64::MAX).await?;
        }
        Ok(())
    }
}
