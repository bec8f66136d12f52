//! Takes nodes from the roster, and fetches only what it lacks.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tokio_util::task::AbortOnDropHandle;

use super::cohorts::Likeness;
use super::of_rows::next_rows;
use super::seat::{FromRoster, Item, Visitor};
use crate::engine::node::{PerTool, Tool};
use crate::kernel::memory::{BATCH_WEIGHT, Pace};
use crate::kernel::roster::{Member, Members};
use crate::kernel::{Error, Kernel, Result, compute};
use crate::store::Split;

const BATCH: usize = 1000;
/// Batches are prepared side by side, so that Postgres and the engine use more than one core.
const BATCHES_AHEAD: usize = 3;

/// A node with its fetched pieces, or without them if its row must be read.
type Prepared = (Arc<Member>, Option<PerTool<Vec<Option<String>>>>);

/// Stops early if the facts to fetch are too large to gain by this. `after` is then the last name visited.
pub(super) async fn visit<T: Send + 'static>(
    kernel: &Kernel,
    mut visitor: Visitor<T>,
    (members, likeness): (Arc<Members>, Option<Likeness>),
    after: &mut String,
) -> Result<Visitor<T>> {
    let surroundings = &visitor.surroundings;
    let split = Split::new(&surroundings.projection, &members.projection);
    let likeness = likeness.filter(|_| split.is_all_kept());
    let roster = Arc::new(FromRoster {
        split,
        has_cohorts: likeness.is_some(),
        verdicts: match &likeness {
            Some(Likeness::Verdicts(code)) => {
                Some(kernel.roster.verdicts(&surroundings.rules, code))
            }
            _ => None,
        },
    });
    visitor.roster = Some(roster.clone());
    let (owner, mut taken_to) = (
        kernel.this.upgrade().ok_or_else(Error::outage)?,
        after.clone(),
    );
    let preparing = std::iter::from_fn(move || {
        let batch = members.after(&taken_to, BATCH);
        taken_to = batch.last()?.name.to_string();
        // As a task, so that it gives its connection back while the visitor waits for another.
        let task = tokio::spawn(prepare(owner.clone(), roster.clone(), batch));
        Some(AbortOnDropHandle::new(task))
    });
    let (mut batches, mut pace) = (stream::iter(preparing).buffered(BATCHES_AHEAD), Pace::new());
    while !visitor.is_done
        && let Some(prepared) = batches.next().await
    {
        let Some(batch) = prepared.map_err(Error::internal)?? else {
            return Ok(visitor);
        };
        *after = batch
            .last()
            .map(|it| it.0.name.to_string())
            .unwrap_or_default();
        visitor = visit_batch(kernel, visitor, batch, &mut pace).await?;
    }
    visitor.is_done = true;
    Ok(visitor)
}

async fn prepare(
    kernel: Arc<Kernel>,
    roster: Arc<FromRoster>,
    members: Vec<Arc<Member>>,
) -> Result<Option<Vec<Prepared>>> {
    let judge = roster.clone();
    let judging = compute(move || {
        if let Some(verdicts) = &judge.verdicts {
            verdicts.judge(&members, &judge.split)?;
        }
        let prepared = members.into_iter().map(|member| {
            let pieces = member.outline.as_ref().map(|_| PerTool::default());
            (member, pieces)
        });
        Ok::<Vec<Prepared>, Error>(prepared.collect())
    });
    let mut batch = judging.await??;
    for tool in Tool::BOTH
        .into_iter()
        .filter(|it| roster.split.fetches(*it))
    {
        let Some(((first, _), (last, _))) = batch.first().zip(batch.last()) else {
            break;
        };
        let (mut connection, room) = (kernel.read().await?, BATCH_WEIGHT / BATCHES_AHEAD);
        let fetching =
            connection.fact_pieces((&roster.split, tool), [&first.name, &last.name], room);
        let Some(rows) = fetching.await? else {
            return Ok(None);
        };
        let mut rows = rows.into_iter().peekable();
        for (member, pieces) in &mut batch {
            while let Some(row) = rows.next_if(|it| it.node.as_str() <= member.name.as_str()) {
                if row.node == member.name.as_str() {
                    pieces.take_if(|_| !row.is_whole());
                    if let Some(pieces) = pieces {
                        pieces[tool] = row.texts;
                    }
                }
            }
        }
    }
    Ok(Some(batch))
}

async fn visit_batch<T: Send + 'static>(
    kernel: &Kernel,
    mut visitor: Visitor<T>,
    batch: Vec<Prepared>,
    pace: &mut Pace,
) -> Result<Visitor<T>> {
    let surroundings = visitor.surroundings.clone();
    let unkept = batch.iter().filter(|(_, pieces)| pieces.is_none());
    let names = Vec::from_iter(unkept.map(|(member, _)| member.name.clone()));
    let (mut unread, mut rows) = (names.as_slice(), Vec::new().into_iter());
    let mut items = Vec::with_capacity(batch.len());
    for (member, pieces) in batch {
        if let Some(pieces) = pieces {
            items.push(Item::Member(member, pieces));
            continue;
        }
        if rows.len() == 0 {
            // First, so that only one batch of rows is held.
            visitor = visitor.visit(std::mem::take(&mut items)).await?;
            if visitor.is_done {
                return Ok(visitor);
            }
            rows = next_rows(kernel, unread, &surroundings.projection, pace)
                .await?
                .into_iter();
            unread = &unread[rows.len()..];
        }
        items.extend(rows.next().and_then(Item::of_row).transpose()?);
    }
    visitor.visit(items).await
}
