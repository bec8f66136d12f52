//! Streams over the fleet, in memory that does not grow with it.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::memory::{BATCH_WEIGHT, Pace};
use super::{ActiveRules, Error, Kernel, Result, compute};
use crate::engine::names::NodeName;
use crate::store::{NodeRow, NodeView, Projection};

/// A node, or the name of one whose record this release cannot read.
pub(crate) type Scanned = std::result::Result<NodeView, NodeName>;

/// What a scan reads, and from where.
pub(crate) struct Scan<'a> {
    pub rules: &'a Arc<ActiveRules>,
    pub projection: Projection,
    pub after: &'a str,
    pub now: DateTime<Utc>,
}

impl Scan<'_> {
    /// Has `visit` add each node to `sum`, in order of name, off the threads that answer requests, until it returns false.
    /// Each batch is fetched while the one before is being visited.
    pub async fn run<T: Send + 'static>(
        self,
        kernel: &Kernel,
        sum: T,
        visit: impl FnMut(&mut T, Scanned) -> Result<bool> + Send + 'static,
    ) -> Result<T> {
        let mut visitor = (sum, visit);
        let projection = Arc::new(self.projection);
        let (_turn, mut pace) = (kernel.memory.read().await, Pace::new());
        let fetch = async |after: &str, count| {
            let (mut connection, most) = (kernel.read().await?, (count, BATCH_WEIGHT));
            Ok::<_, Error>(connection.rows_after(after, most, &projection).await?)
        };
        let mut rows = fetch(self.after, pace.count()).await?;
        while let Some(after) = rows.last().map(NodeRow::name).transpose()? {
            pace.took(rows.len());
            let (projection, rules) = (projection.clone(), self.rules.clone());
            let check_ins = kernel.check_ins.clone();
            let visiting = compute(move || {
                for row in rows {
                    let mut node = decode(&row, &projection)?;
                    if let Ok(NodeView { stored, .. }) = &mut node {
                        check_ins.overlay(stored);
                        rules.catch_up(&mut stored.state, self.now);
                    }
                    if !visitor.1(&mut visitor.0, node)? {
                        return Ok::<_, Error>((visitor, true));
                    }
                }
                Ok((visitor, false))
            });
            let (visited, next) = tokio::join!(visiting, fetch(&after, pace.count()));
            let is_done;
            (visitor, is_done) = visited??;
            rows = if is_done { Vec::new() } else { next? };
        }
        Ok(visitor.0)
    }
}

/// Has `visit` see each node until it returns false. An unknown one is blank. `names` must be sorted and distinct.
pub(crate) async fn named(
    kernel: &Kernel,
    mut names: &[NodeName],
    projection: &Projection,
    mut visit: impl FnMut(Scanned) -> Result<bool>,
) -> Result<()> {
    let (_turn, mut pace) = (kernel.memory.read().await, Pace::new());
    while !names.is_empty() {
        let mut connection = kernel.read().await?;
        let rows = connection
            .rows_named(pace.front(names), BATCH_WEIGHT, projection)
            .await?;
        drop(connection);
        pace.took(rows.len());
        names = &names[rows.len()..];
        for row in rows {
            if !visit(decode(&row, projection)?)? {
                return Ok(());
            }
            tokio::task::consume_budget().await;
        }
    }
    Ok(())
}

fn decode(row: &NodeRow, projection: &Projection) -> Result<Scanned> {
    Ok(match row.view(projection) {
        Ok(view) => Ok(view),
        Err(_) => Err(row.name()?.try_into()?),
    })
}
