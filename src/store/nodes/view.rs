//! A node as searches and explanations see it.

use std::ops::Deref;

use chrono::{DateTime, Utc};

use super::{NodeRow, Projection, StoredNode};
use crate::engine::names::NodeName;
use crate::engine::runs::{Run, RunHealth};
use crate::engine::status::Status;
use crate::store::{Connection, Result};

pub(crate) struct NodeView {
    pub stored: StoredNode,
    /// One for each tool that has run it, if the projection asks for runs.
    pub runs: Vec<RunHealth>,
}

impl Deref for NodeView {
    type Target = StoredNode;

    fn deref(&self) -> &StoredNode {
        &self.stored
    }
}

impl NodeView {
    pub fn last_run(&self) -> Option<&Run> {
        self.runs.iter().map(|it| &it.last).max_by_key(|it| it.at)
    }

    /// A run counts too: the node may use another classifier, or a cached catalog.
    pub fn last_seen(&self) -> Option<DateTime<Utc>> {
        let machine = self.state.node.machine.as_ref();
        let returned_at = machine.and_then(|it| it.returned_at);
        let ran = self.last_run().map(|it| it.at);
        self.stored
            .last_seen()
            .max(ran.filter(|_| ran >= returned_at))
    }

    pub fn status(&self, now: DateTime<Utc>) -> Status {
        self.state.node.status(self.last_seen(), now)
    }
}

impl NodeRow {
    pub(crate) fn view(&self, projection: &Projection) -> Result<NodeView> {
        Ok(self.with_runs(self.decode(projection)?))
    }

    pub(crate) fn view_without_facts(&self) -> Result<NodeView> {
        Ok(self.with_runs(self.decode_record()?))
    }

    /// Runs that only a later release can read are left out.
    fn with_runs(&self, stored: StoredNode) -> NodeView {
        let runs = self.runs.iter().flatten();
        let runs = runs.flat_map(|text| serde_json::from_str(text)).collect();
        NodeView { stored, runs }
    }
}

impl Connection {
    /// The node, or a blank one.
    pub(crate) async fn view(
        &mut self,
        name: &NodeName,
        projection: &Projection,
    ) -> Result<NodeView> {
        self.row(name, projection).await?.view(projection)
    }
}
