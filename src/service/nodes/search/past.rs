//! Searching what nodes were served at a past time.

use chrono::{DateTime, Utc};

use super::query::Query;
use crate::engine::names::NodeName;
use crate::engine::status::Status;
use crate::kernel::scan::Scanned;
use crate::kernel::{Kernel, scan};
use crate::service::{Caller, Redacted, Result, inputs};
use crate::store::{Projection, StoredNode};
use crate::wire::Page;
use crate::wire::nodes::{HistoryEntry, NodeSummary};

const PAST_NODES_AT_ONCE: usize = 1000;

/// Goes on while `visit` returns true.
pub(crate) async fn walk_past(
    kernel: &Kernel,
    at: DateTime<Utc>,
    after: &str,
    mut visit: impl FnMut(HistoryEntry) -> Result<bool>,
) -> Result<()> {
    let mut after = after.to_owned();
    loop {
        let mut connection = kernel.read().await?;
        let entries = connection.fleet_at(at, &after, PAST_NODES_AT_ONCE).await?;
        let Some(last) = entries.last() else {
            return Ok(());
        };
        after = last.name.to_string();
        for entry in entries {
            if !visit(entry)? {
                return Ok(());
            }
        }
    }
}

pub(crate) async fn search_past(
    caller: &Caller,
    query: &Query,
    at: DateTime<Utc>,
    after: &str,
    size: usize,
) -> Result<Redacted<Page<NodeSummary>>> {
    query.check_past()?;
    let mut entries = Vec::new();
    let collect = |entry: HistoryEntry| {
        if query.matches(&query.examine_past(&entry)) {
            entries.push(entry);
        }
        Ok(entries.len() <= size)
    };
    walk_past(&caller.kernel, at, after, collect).await?;
    let names: Vec<NodeName> = entries.iter().map(|entry| entry.name.clone()).collect();
    let today = scan::named(&caller.kernel, &names, &Projection::default()).await?;
    let past = |(entry, node): (HistoryEntry, Scanned)| {
        let mut stored = node.unwrap_or_else(|name| StoredNode {
            exists: true,
            ..StoredNode::unknown(name)
        });
        caller.kernel.check_ins.overlay(&mut stored);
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
    let items = entries.into_iter().zip(today).filter_map(past).collect();
    let page = inputs::page(items, size, |item| item.name.to_string());
    caller.redact_records(page).await
}
