//! What nodes were served in the past.

use chrono::{DateTime, Utc};

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::kernel::memory::PAGE_WEIGHT;
use crate::service::{Caller, Error, Permit, Read, Redacted, Result, inputs};
use crate::wire::Page;
use crate::wire::nodes::{HistoryEntry, HistoryFilter};

/// Reads `at`, and refuses a time that the history no longer covers.
pub(crate) async fn past_time(caller: &Caller, at: Option<&str>) -> Result<Option<DateTime<Utc>>> {
    let Some(at) = inputs::time("at", at, caller.now())? else {
        return Ok(None);
    };
    match caller.read().await?.pruned_before().await? {
        Some(pruned) if at < pruned => Err(Error::invalid(format!(
            "the records from before {pruned} have been pruned"
        ))),
        _ => Ok(Some(at)),
    }
}

pub(crate) async fn history(
    permit: &Permit<Read>,
    name: &str,
    filter: &HistoryFilter,
) -> Result<Redacted<Page<HistoryEntry>>> {
    let name: NodeName = name.parse()?;
    let size = inputs::page_size(filter.limit)?;
    let cursor = inputs::numeric_cursor(filter.cursor.as_deref())?;
    let mut entries = Vec::new();
    let at = past_time(permit, filter.at.as_deref()).await?;
    let (_turn, mut room) = (permit.kernel.memory.read().await, PAGE_WEIGHT);
    let mut connection = permit.read().await?;
    let former = connection.former_names(&name).await?;
    match at {
        None => {
            entries = connection
                .history_within((&name, &former), cursor, size + 1, &mut room)
                .await?
        }
        at => {
            let then = former.iter().rfind(|it| at < Some(it.until));
            // A host that ran under its new name before the renaming has entries of its own.
            for name in std::iter::once(&name).chain(then.map(|it| &it.name)) {
                for tool in Tool::BOTH {
                    entries.extend(connection.history_entry(name, tool, at).await?);
                }
                if !entries.is_empty() {
                    break;
                }
            }
            entries.sort_by_key(|entry| std::cmp::Reverse(entry.id));
            entries.retain(|entry| cursor.is_none_or(|cursor| entry.id < cursor));
        }
    }
    drop(connection);
    let page = inputs::page_within(entries, size, room, |entry| entry.id.to_string());
    permit.redact_records(page).await
}
