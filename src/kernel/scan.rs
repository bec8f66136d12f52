//! Streams over the fleet, in memory that does not grow with it.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::{ActiveRules, Error, Kernel, Result, compute};
use crate::engine::names::NodeName;
use crate::store::{NodeRow, Projection, StoredNode};

const NODES_AT_ONCE: usize = 250;

/// A node, or the name of one whose record this release cannot read.
pub(crate) type Scanned = std::result::Result<StoredNode, NodeName>;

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
        let fetch = async |after: Option<String>| {
            let Some(after) = after else {
                return Ok::<_, Error>(Vec::new());
            };
            let mut connection = kernel.read().await?;
            Ok(connection
                .nodes_after(&after, NODES_AT_ONCE, &projection)
                .await?)
        };
        let mut rows = fetch(Some(self.after.to_owned())).await?;
        while !rows.is_empty() {
            let after = rows.get(NODES_AT_ONCE - 1).map(NodeRow::name).transpose()?;
            let (projection, rules) = (projection.clone(), self.rules.clone());
            let check_ins = kernel.check_ins.clone();
            let visiting = compute(move || {
                for row in rows {
                    let mut node = decode(&row, &projection)?;
                    if let Ok(stored) = &mut node {
                        check_ins.overlay(stored);
                        rules.expire_pin(&mut stored.state, self.now);
                    }
                    if !visitor.1(&mut visitor.0, node)? {
                        return Ok::<_, Error>((visitor, true));
                    }
                }
                Ok((visitor, false))
            });
            let (visited, next) = tokio::join!(visiting, fetch(after));
            let is_done;
            (visitor, is_done) = visited??;
            rows = if is_done { Vec::new() } else { next? };
        }
        Ok(visitor.0)
    }
}

/// Those of the nodes that have a row, in order of name.
pub(crate) async fn named(
    kernel: &Kernel,
    names: &[NodeName],
    projection: &Projection,
) -> Result<Vec<Scanned>> {
    let rows = kernel.read().await?.rows_named(names, projection).await?;
    rows.iter().map(|row| decode(row, projection)).collect()
}

fn decode(row: &NodeRow, projection: &Projection) -> Result<Scanned> {
    Ok(match row.decode(projection) {
        Ok(stored) => Ok(stored),
        Err(_) => Err(row.name()?.try_into()?),
    })
}
