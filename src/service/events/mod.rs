//! Reading and pruning the audit trail.

use super::{Administer, Error, Permit, Read, Redact, Redacted, Result, inputs};
use crate::engine::redact::Sensitive;
use crate::kernel::jobs::Job;
use crate::store::{EventQuery, Lock};
use crate::wire::Page;
use crate::wire::events::kinds::{EventData, replaced};
use crate::wire::events::{Event, EventFilter, Prune, Pruned};

impl Redact for Event {
    fn redact(&mut self, hidden: &Sensitive) {
        let detail = &mut self.detail;
        hidden.hide_changes(&mut detail.facts);
        detail.changes.iter_mut().for_each(|it| it.redact(hidden));
        let records = detail.before.iter_mut().chain(&mut detail.after);
        records.for_each(|record| hidden.hide_content(record));
    }
}

pub(crate) async fn list(
    permit: &Permit<Read>,
    filter: &EventFilter,
) -> Result<Redacted<Page<Event>>> {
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
    let events = permit.read().await?.events(&query).await?;
    let page = inputs::page(events, size, |event| event.id.to_string());
    permit.redact_records(page).await
}

pub(crate) async fn prune(permit: &Permit<Administer>, request: Prune) -> Result<Redacted<Pruned>> {
    let by = permit.sign(request.reason)?;
    let before = inputs::time("before", Some(&request.before), permit.now())?.unwrap_or_default();
    if before > permit.now() {
        return Err(Error::invalid(format!(
            "{before} is in the future, so that would delete events not yet written"
        )));
    }
    let mut transaction = permit.begin(Lock::Nothing).await?;
    let events = transaction.connection.count_events_before(before).await?;
    let pruned = Pruned { before, events };
    if request.dry_run != Some(true) {
        // The deleting can be long, so it is a job that commits with the event, and holds up no writer.
        transaction
            .connection
            .queue_job(Job::Pruning.kind())
            .await?;
        transaction.connection.allow_pruning(before).await?;
        transaction.record(
            &EventData::EventsPruned(replaced(None, Some(pruned.clone()))),
            &by,
            None,
        )?;
        transaction.commit().await?;
        Job::Pruning.finish(&permit.kernel).await?;
    }
    Ok(permit.reveal(pruned))
}
