//! What nodes were served in the past.

use chrono::{DateTime, Utc};

use super::{Caller, Error, Permit, Read, Result, Service, inputs};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::redact::Sensitive;
use crate::wire::Page;
use crate::wire::nodes::{HistoryEntry, HistoryFilter};

impl Service {
    /// What to hide in records of the past: all that any version has called sensitive. A secret's last value is
    /// recorded when it is removed, which may be long after its pattern was.
    pub(super) async fn hidden_in_records(&self, caller: &Caller) -> Result<Sensitive> {
        if caller.is_admin() {
            return Ok(Sensitive::default());
        }
        Ok(Sensitive::new(
            self.read().await?.sensitive_patterns().await?,
        ))
    }

    pub(super) async fn redact_history(
        &self,
        caller: &Caller,
        entries: &mut [HistoryEntry],
    ) -> Result<()> {
        let hidden = self.hidden_in_records(caller).await?;
        for entry in entries {
            hidden.hide_changes(&mut entry.placement.cause.facts);
            hidden.hide_changes(&mut entry.placement.placed_by.facts);
            entry
                .answer
                .iter_mut()
                .for_each(|answer| hidden.hide_content(answer));
        }
        Ok(())
    }

    /// Reads `at`, and refuses a time that the history no longer covers.
    pub(super) async fn past_time(
        &self,
        caller: &Caller,
        at: Option<&str>,
    ) -> Result<Option<DateTime<Utc>>> {
        let Some(at) = inputs::time("at", at, caller.now())? else {
            return Ok(None);
        };
        match self.read().await?.pruned_before().await? {
            Some(pruned) if at < pruned => Err(Error::invalid(format!(
                "the records from before {pruned} have been pruned"
            ))),
            _ => Ok(Some(at)),
        }
    }

    pub async fn history(
        &self,
        permit: &Permit<Read>,
        name: &str,
        filter: &HistoryFilter,
    ) -> Result<Page<HistoryEntry>> {
        let name: NodeName = name.parse()?;
        let (size, cursor) = (
            inputs::page_size(filter.limit)?,
            inputs::numeric_cursor(filter.cursor.as_deref())?,
        );
        let mut entries = Vec::new();
        match self.past_time(permit, filter.at.as_deref()).await? {
            None => entries = self.read().await?.history(&name, cursor, size + 1).await?,
            at => {
                for tool in Tool::BOTH {
                    entries.extend(self.read().await?.history_entry(&name, tool, at).await?);
                }
                entries.sort_by_key(|entry| std::cmp::Reverse(entry.id));
                entries.retain(|entry| cursor.is_none_or(|cursor| entry.id < cursor));
            }
        }
        self.redact_history(permit, &mut entries).await?;
        Ok(inputs::page(entries, size, |entry| entry.id.to_string()))
    }
}
