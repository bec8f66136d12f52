//! Searching what nodes were served at a past time.

use chrono::{DateTime, Utc};

use super::query::Query;
use crate::engine::names::NodeName;
use crate::engine::status::Status;
use crate::engine::weight;
use crate::kernel::memory::{BATCH_WEIGHT, PAGE_WEIGHT};
use crate::kernel::scan::Scanned;
use crate::kernel::{Kernel, scan};
use crate::service::{Caller, Redacted, Result};
use crate::store::Projection;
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
    let (_turn, mut after) = (kernel.memory.read().await, after.to_owned());
    loop {
        let mut connection = kernel.read().await?;
        let entries = connection
            .fleet_within(at, &after, PAST_NODES_AT_ONCE, BATCH_WEIGHT)
            .await?;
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
    let (mut items, mut room, mut has_more) = (Vec::new(), PAGE_WEIGHT, false);
    let collect = |entry: HistoryEntry| {
        let found = query.examine_past(&entry);
        let Some(source) = entry.placement.source.filter(|_| query.matches(&found)) else {
            return Ok(true);
        };
        has_more = items.len() == size || room == 0;
        if !has_more {
            let (values, cause) = (query.columns(&found), entry.placement.placed_by);
            let facts = cause.facts.iter().flat_map(|it| [&it.old, &it.new]);
            room = room.saturating_sub(values.values().chain(facts).map(weight::of).sum());
            items.push(NodeSummary {
                name: entry.name,
                served: entry.placement.environment.clone(),
                environment: entry.placement.environment,
                source,
                group: entry.placement.group,
                status: Status::Expected,
                last_seen: None,
                pin: None,
                overrides: Default::default(),
                warnings: Vec::new(),
                values,
                placed_by: Some(cause),
            });
        }
        Ok(!has_more)
    };
    walk_past(&caller.kernel, at, after, collect).await?;
    let names = Vec::from_iter(items.iter().map(|item| item.name.clone()));
    let mut unseen = items.iter_mut();
    let add_present = |node: Scanned| {
        if let (Some(item), Ok(mut view)) = (unseen.next(), node) {
            caller.kernel.check_ins.overlay(&mut view.stored);
            item.last_seen = view.last_seen();
            item.status = match view.exists {
                true => view.status(caller.now()),
                false => Status::Destroyed,
            };
        }
        Ok(true)
    };
    let projection = Projection::default().with_runs();
    scan::named(&caller.kernel, &names, &projection, add_present).await?;
    let next = names.last().filter(|_| has_more).map(NodeName::to_string);
    caller.redact_records(Page { items, next }).await
}
