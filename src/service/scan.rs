//! Streams over the fleet, in memory that does not grow with it.

use std::ops::ControlFlow;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::rules::Current;
use super::{Error, Result, Service, compute};
use crate::store::{NodeRow, Projection, StoredNode};

const NODES_AT_ONCE: usize = 250;

/// Is shown each node in order of name, off the threads that answer requests.
pub(super) trait Visitor: Send + 'static {
    fn visit(&mut self, stored: StoredNode) -> Result<ControlFlow<()>>;
}

/// What a scan reads, and from where.
pub(super) struct Scan<'a> {
    pub current: &'a Arc<Current>,
    pub projection: Projection,
    pub after: &'a str,
    pub now: DateTime<Utc>,
}

impl Service {
    /// Brings a node that was only read to the state that a check-in would find.
    pub(super) fn freshen(&self, current: &Current, stored: &mut StoredNode, now: DateTime<Utc>) {
        freshen(&self.check_ins, current, stored, now);
    }

    /// Fetches each batch while the one before is being visited.
    pub(super) async fn scan<V: Visitor>(&self, scan: Scan<'_>, mut visitor: V) -> Result<V> {
        let projection = Arc::new(scan.projection);
        let fetch = async |after: Option<String>| match after {
            Some(after) => Ok::<_, Error>(
                self.read()
                    .await?
                    .nodes_after(&after, NODES_AT_ONCE, &projection)
                    .await?,
            ),
            None => Ok(Vec::new()),
        };
        let mut rows = fetch(Some(scan.after.to_owned())).await?;
        while !rows.is_empty() {
            let after = rows
                .last()
                .filter(|_| rows.len() == NODES_AT_ONCE)
                .map(NodeRow::name)
                .transpose()?;
            let (projection, current, check_ins, now) = (
                projection.clone(),
                scan.current.clone(),
                self.check_ins.clone(),
                scan.now,
            );
            let visiting = compute(move || {
                for row in rows {
                    let mut stored = row.decode(&projection)?;
                    freshen(&check_ins, &current, &mut stored, now);
                    if visitor.visit(stored)?.is_break() {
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
        Ok(visitor)
    }
}

fn freshen(
    check_ins: &super::check_ins::CheckIns,
    current: &Current,
    stored: &mut StoredNode,
    now: DateTime<Utc>,
) {
    check_ins.overlay(stored);
    current.rules.expire_pin(&mut stored.state, now);
}
