//! Reading and pruning the audit trail.

use super::{Administer, Error, NoSecrets, Permit, Read, Redact, Redacted, Result, inputs};
use crate::engine::redact::Sensitive;
use crate::kernel::jobs::Job;
use crate::kernel::memory::PAGE_WEIGHT;
use crate::kernel::{Transaction, pruning};
pub(crate) use crate::store::Direction;
use crate::store::{Bounds, EventQuery, FormerName, Lock};
use crate::wire::Page;
use crate::wire::events::kinds::{EventData, replaced};
use crate::wire::events::{Event, EventFilter, Prune, Pruned, RETENTION_SECONDS, Retention};
use crate::wording;

/// Those past the weight of a page are fetched in vain.
const EVENTS_AT_ONCE: usize = 250;

impl NoSecrets for Retention {}

impl Redact for Event {
    fn redact(&mut self, hidden: &Sensitive) {
        let detail = &mut self.detail;
        hidden.hide_changes(&mut detail.facts);
        detail.changes.iter_mut().for_each(|it| it.redact(hidden));
        let records = detail.before.iter_mut().chain(&mut detail.after);
        records.for_each(|record| hidden.hide_content(record));
    }
}

/// How the console reads a filter, beyond what the API does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    pub ignores_case: bool,
    pub direction: Option<Direction>,
}

fn query<'a>(permit: &Permit<Read>, filter: &'a EventFilter) -> Result<EventQuery<'a>> {
    let kinds = filter.kind.iter().flat_map(|kinds| kinds.split(','));
    Ok(EventQuery {
        node: filter.node.as_ref(),
        actor: filter.actor.as_deref(),
        kinds: kinds
            .map(wording::kinds::plain)
            .filter(|kind| !kind.is_empty())
            .collect(),
        environment: filter.environment.as_ref(),
        since: inputs::time("since", filter.since.as_deref(), permit.now())?,
        until: inputs::time("until", filter.until.as_deref(), permit.now())?,
        order: filter.order.unwrap_or_default(),
        after: inputs::numeric_cursor(filter.cursor.as_deref())?,
        count: 0,
    })
}

async fn former_names(permit: &Permit<Read>, filter: &EventFilter) -> Result<Vec<FormerName>> {
    match &filter.node {
        Some(name) => Ok(permit.read().await?.former_names(name).await?),
        None => Ok(Vec::new()),
    }
}

async fn bounds<'a>(
    permit: &Permit<Read>,
    former: &'a [FormerName],
    reading: Reading,
) -> Result<Bounds<'a>> {
    let last = permit.read().await?.last_settled_event().await?;
    Ok(Bounds {
        last,
        former,
        ignores_case: reading.ignores_case,
        direction: reading.direction,
    })
}

pub(crate) async fn count(
    permit: &Permit<Read>,
    filter: &EventFilter,
    reading: Reading,
) -> Result<u64> {
    let (query, former) = (query(permit, filter)?, former_names(permit, filter).await?);
    let bounds = bounds(permit, &former, reading).await?;
    Ok(permit.read().await?.count_events(&query, bounds).await?)
}

pub(crate) async fn list(
    permit: &Permit<Read>,
    filter: &EventFilter,
) -> Result<Redacted<Page<Event>>> {
    list_with(permit, filter, Reading::default()).await
}

pub(crate) async fn list_with(
    permit: &Permit<Read>,
    filter: &EventFilter,
    reading: Reading,
) -> Result<Redacted<Page<Event>>> {
    let size = inputs::page_size(filter.limit)?;
    let (mut query, former) = (query(permit, filter)?, former_names(permit, filter).await?);
    let bounds = bounds(permit, &former, reading).await?;
    let _turn = permit.kernel.memory.read().await;
    let (mut events, mut room) = (Vec::new(), PAGE_WEIGHT);
    while events.len() <= size && room > 0 {
        query.count = EVENTS_AT_ONCE.min(size + 1 - events.len());
        let more = permit
            .read()
            .await?
            .events_within(&query, bounds, &mut room)
            .await?;
        let is_last = more.len() < query.count;
        query.after = more.last().map(|event| event.id);
        events.extend(more);
        if is_last {
            break;
        }
    }
    let page = inputs::page_within(events, size, room, |event| event.id.to_string());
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
    let events = permit.read().await?.count_events_before(before).await?;
    if request.dry_run != Some(true) {
        pruning::request(&permit.kernel, before, &by).await?;
        Job::Pruning.finish(&permit.kernel).await?;
    }
    Ok(permit.reveal(Pruned { before, events }))
}

pub(crate) async fn retention(permit: &Permit<Read>) -> Result<Redacted<Retention>> {
    let seconds = permit.read().await?.retention().await?;
    Ok(Retention { seconds }.into())
}

pub(crate) async fn set_retention(
    permit: &Permit<Administer>,
    new: Retention,
    reason: Option<String>,
) -> Result<Redacted<Retention>> {
    if new
        .seconds
        .is_some_and(|seconds| !RETENTION_SECONDS.contains(&seconds))
    {
        return Err(
            Error::invalid("the retention must be from an hour to 100 years")
                .remedy("to keep events for ever, give null"),
        );
    }
    let by = permit.sign(reason)?;
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    let old = Retention {
        seconds: transaction.connection.lock_retention().await?,
    };
    if old != new {
        transaction.connection.set_retention(new.seconds).await?;
        transaction.record(
            &EventData::RetentionSet(replaced(Some(old), Some(new))),
            &by,
            None,
        )?;
    }
    transaction.commit().await?;
    Ok(new.into())
}
