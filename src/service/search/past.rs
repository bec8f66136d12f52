//! Searching what nodes were served at a past time.

use std::ops::ControlFlow;

use chrono::{DateTime, Utc};

use super::query::Query;
use crate::engine::names::NodeName;
use crate::engine::status::Status;
use crate::service::{Caller, Result, Service, inputs};
use crate::store::{Projection, StoredNode};
use crate::wire::Page;
use crate::wire::nodes::{HistoryEntry, NodeSummary};

const PAST_NODES_AT_ONCE: usize = 1000;

impl Service {
    pub(super) async fn walk_past(
        &self,
        at: DateTime<Utc>,
        after: &str,
        mut visit: impl FnMut(HistoryEntry) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut after = after.to_owned();
        loop {
            let entries = self
                .read()
                .await?
                .fleet_at(at, &after, PAST_NODES_AT_ONCE)
                .await?;
            let Some(last) = entries.last() else {
                return Ok(());
            };
            after = last.name.to_string();
            for entry in entries {
                if visit(entry)?.is_break() {
                    return Ok(());
                }
            }
        }
    }

    pub(super) async fn search_past(
        &self,
        caller: &Caller,
        query: &Query,
        at: DateTime<Utc>,
        after: &str,
        size: usize,
    ) -> Result<Page<NodeSummary>> {
        query.check_past()?;
        let mut entries = Vec::new();
        let collect = |entry: HistoryEntry| {
            if query.matches(&query.examine_past(&entry)) {
                entries.push(entry);
            }
            Ok(if entries.len() > size {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        };
        self.walk_past(at, after, collect).await?;
        self.redact_history(caller, &mut entries).await?;
        let names: Vec<NodeName> = entries.iter().map(|entry| entry.name.clone()).collect();
        let today = self
            .read()
            .await?
            .nodes_named(&names, &Projection::default())
            .await?;
        let past = |(entry, mut stored): (HistoryEntry, StoredNode)| {
            self.check_ins.overlay(&mut stored);
            let values = query.columns(&query.examine_past(&entry));
            Some(NodeSummary {
                name: entry.name,
                served: entry.placement.environment.clone(),
                environment: entry.placement.environment,
                source: entry.placement.source?,
                group: entry.placement.group,
                status: if stored.exists {
                    stored.state.node.status(stored.last_seen(), caller.now())
                } else {
                    Status::Destroyed
                },
                last_seen: stored.last_seen(),
                pin: None,
                warnings: Vec::new(),
                values,
                placed_by: Some(entry.placement.placed_by),
            })
        };
        Ok(inputs::page(
            entries.into_iter().zip(today).filter_map(past).collect(),
            size,
            |item| item.name.to_string(),
        ))
    }
}
