//! Taking in and listing the results of agents' runs.

use std::time::Duration;

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::runs::Run;
use crate::kernel::answering::collision;
use crate::kernel::{IncomingRun, runs};
use crate::service::nodes::show;
use crate::service::{Ask, Error, Permit, Read, Redacted, Result, inputs};
use crate::store::{Pool, Projection};
use crate::wire::runs::{RunReceipt, RunResult};
use crate::wire::{Page, Paging};

/// Short, since a waiting result counts towards the limit on compilers' requests. Its sender tries again.
const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) async fn take(
    permit: &Permit<Ask>,
    (tool, id): (Tool, &str),
    result: RunResult,
) -> Result<RunReceipt> {
    let (kernel, name): (_, NodeName) = (&permit.kernel, id.parse()?);
    let run = IncomingRun::new(tool, result, permit.now())?;
    if !permit.view.is_up {
        return Err(Error::outage());
    }
    if tool == Tool::Salt
        && let Some(rival) = kernel.mirror.answers.rival_spelling(&name, id)
    {
        return Err(collision(id, &rival));
    }
    let taking = async {
        let rules = kernel
            .rules_at(Pool::Classification, permit.view.rules_stamp)
            .await?;
        runs::take(kernel, &rules, (&name, &run), &permit.sign(None)?).await
    };
    let taking = kernel.health.unless_blocked(Box::pin(taking));
    let recorded = kernel.within(TIMEOUT, taking).await?;
    Ok(RunReceipt { recorded })
}

/// Newest first. The cursor is the number of runs that have been listed.
pub(crate) async fn list(
    permit: &Permit<Read>,
    name: &str,
    paging: &Paging,
) -> Result<Redacted<Page<Run>>> {
    let size = inputs::page_size(paging.limit)?;
    let cursor = inputs::numeric_cursor(paging.cursor.as_deref())?;
    let listed = usize::try_from(cursor.unwrap_or(0)).unwrap_or(0);
    let stored = show::existing(show::read(permit, name, &Projection::default()).await?)?;
    let listing = async |_| {
        let mut runs = permit.read().await?.runs(&stored.state.name).await?;
        runs.drain(..listed.min(runs.len()));
        // No pattern can say which part of a failed command is secret.
        if !permit.is_admin() {
            runs.iter_mut().for_each(|run| run.error = None);
        }
        Ok(inputs::page(runs, size, |_| (listed + size).to_string()))
    };
    permit.redact_while(Default::default(), listing).await
}
