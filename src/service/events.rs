//! Reading and pruning the audit trail.

use super::edit::replaced;
use super::{Administer, Error, Permit, Read, Result, Service, inputs};
use crate::engine::cause::Signature;
use crate::store::{Batch, EventQuery, Lane, Lock, NewEvent};
use crate::wire::Page;
use crate::wire::events::{Event, EventDetail, EventFilter, Prune, Pruned};

/// An event that is about no single node.
pub(super) fn general_event(kind: &'static str, by: &Signature, detail: EventDetail) -> NewEvent {
    NewEvent {
        kind,
        actor: by.actor.clone(),
        node: None,
        detail: EventDetail {
            reason: by.reason.clone(),
            ..detail
        },
    }
}

impl Service {
    pub async fn events(&self, permit: &Permit<Read>, filter: &EventFilter) -> Result<Page<Event>> {
        let size = inputs::page_size(filter.limit)?;
        let kinds = filter.kind.iter().flat_map(|kinds| kinds.split(','));
        let query = EventQuery {
            node: filter.node.as_ref(),
            actor: filter.actor.as_deref(),
            kinds: kinds
                .map(|kind| kind.trim().trim_end_matches(['*', '.']))
                .filter(|kind| !kind.is_empty())
                .collect(),
            environment: filter.environment.as_ref(),
            since: inputs::time("since", filter.since.as_deref(), permit.now())?,
            until: inputs::time("until", filter.until.as_deref(), permit.now())?,
            order: filter.order.unwrap_or_default(),
            after: inputs::numeric_cursor(filter.cursor.as_deref())?,
            count: size + 1,
        };
        let mut events = self.read().await?.events(&query).await?;
        let hidden = self.hidden_in_records(permit).await?;
        for detail in events.iter_mut().map(|event| &mut event.detail) {
            hidden.hide_changes(&mut detail.facts);
            detail
                .changes
                .iter_mut()
                .for_each(|change| change.redact(&hidden));
            detail
                .before
                .iter_mut()
                .chain(&mut detail.after)
                .for_each(|value| hidden.hide_content(value));
        }
        Ok(inputs::page(events, size, |event| event.id.to_string()))
    }

    pub async fn prune_events(
        &self,
        permit: &Permit<Administer>,
        request: Prune,
    ) -> Result<Pruned> {
        let by = permit.sign(request.reason)?;
        let before =
            inputs::time("before", Some(&request.before), permit.now())?.unwrap_or_default();
        if before > permit.now() {
            return Err(Error::invalid(format!(
                "{before} is in the future, so that would delete events not yet written"
            )));
        }
        let mut session = self
            .store
            .begin(Lane::Administration, Lock::Nothing)
            .await?;
        let pruned = Pruned {
            before,
            events: session.count_events_before(before).await?,
        };
        if request.dry_run == Some(true) {
            return Ok(pruned);
        }
        // The record commits first. The deleting can be long, and must not hold up other writers.
        session.allow_pruning(before).await?;
        let mut batch = Batch::default();
        batch.record(general_event(
            "events.pruned",
            &by,
            replaced(None, Some(&pruned)),
        ))?;
        self.publish(session, &batch).await?;
        self.read().await?.delete_pruned().await?;
        let mut session = self.store.begin(Lane::Administration, Lock::Rules).await?;
        session.delete_unused_answers().await?;
        session.commit().await?;
        Ok(pruned)
    }
}
