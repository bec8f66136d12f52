//! What nodes were served in the past.

use chrono::{DateTime, Utc};

use super::rules::Current;
use super::{Caller, Error, Permit, Read, Result, Service, inputs};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::redact::Sensitive;
use crate::wire::Page;
use crate::wire::nodes::{HistoryEntry, HistoryFilter};

impl Service {
    /// What to hide in records from these policy versions: what was sensitive then, and what is now.
    pub(super) async fn hidden_in(
        &self,
        caller: &Caller,
        current: &Current,
        mut versions: Vec<i64>,
    ) -> Result<Sensitive> {
        if caller.is_admin() || versions.is_empty() {
            return Ok(Sensitive::default());
        }
        // A change also shows the values from before it.
        versions.extend(versions.clone().iter().map(|version| version - 1));
        Ok(caller.hidden_with(
            current,
            &self.read().await?.sensitive_patterns(&versions).await?,
        ))
    }

    pub(super) async fn redact_history(
        &self,
        caller: &Caller,
        current: &Current,
        entries: &mut [HistoryEntry],
    ) -> Result<()> {
        let hidden = self
            .hidden_in(
                caller,
                current,
                entries.iter().map(|entry| entry.policy_version).collect(),
            )
            .await?;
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
        self.redact_history(permit, &*self.current(permit).await?, &mut entries)
            .await?;
        Ok(inputs::page(entries, size, |entry| entry.id.to_string()))
    }
}
