//! Passes over the fleet, in order of name: from the roster where it can, and otherwise in batches from the database.

mod cohorts;
mod of_roster;
mod of_rows;
mod seat;

use std::sync::Arc;

use chrono::{DateTime, Utc};
pub(crate) use cohorts::{Cohorts, Likeness};
pub(crate) use of_rows::named;
use seat::Visitor;
pub(crate) use seat::{Scanned, Seat};

use super::{ActiveRules, Kernel, Result};
use crate::engine::names::NodeName;
use crate::store::Projection;

/// What a scan reads, and of which nodes.
pub(crate) struct Scan<'a> {
    rules: &'a Arc<ActiveRules>,
    projection: Projection,
    now: DateTime<Utc>,
    pub after: &'a str,
    /// Sorted and distinct.
    pub only: Option<Vec<NodeName>>,
    /// Without it, no node is in a cohort.
    pub likeness: Option<Likeness>,
}

impl<'a> Scan<'a> {
    pub fn new(rules: &'a Arc<ActiveRules>, projection: Projection, now: DateTime<Utc>) -> Self {
        Self {
            rules,
            projection,
            now,
            after: "",
            only: None,
            likeness: None,
        }
    }

    /// Has `visit` add each node to `sum`, off the threads that answer requests, until it returns false.
    /// It must read no more of a node than `engine::outline` keeps.
    pub async fn run<T: Send + 'static>(
        self,
        kernel: &Kernel,
        sum: T,
        mut visit: impl FnMut(&mut T, Scanned) -> Result<bool> + Send + 'static,
    ) -> Result<T> {
        self.run_lazily(kernel, sum, move |sum, mut seat| visit(sum, seat.open()?))
            .await
    }

    /// The same, for a visitor that need not open every node.
    pub async fn run_lazily<T: Send + 'static>(
        self,
        kernel: &Kernel,
        sum: T,
        visit: impl FnMut(&mut T, Seat<'_>) -> Result<bool> + Send + 'static,
    ) -> Result<T> {
        let _turn = kernel.memory.read().await;
        let surroundings = seat::Surroundings {
            rules: self.rules.clone(),
            projection: self.projection,
            check_ins: kernel.check_ins.clone(),
            now: self.now,
        };
        let mut visitor = Visitor::new(surroundings, sum, visit);
        if let Some(mut names) = self.only {
            names.retain(|name| name.as_str() > self.after);
            return Ok(of_rows::visit_named(kernel, visitor, &names).await?.sum);
        }
        let (mut after, epoch) = (self.after.to_owned(), kernel.mirror.epoch());
        let current = Box::pin(kernel.roster.current(kernel.roster_sources(), epoch));
        if let Some(members) = current.await? {
            let visiting = of_roster::visit(kernel, visitor, (members, self.likeness), &mut after);
            visitor = Box::pin(visiting).await?;
        }
        Ok(of_rows::visit_after(kernel, visitor, &after).await?.sum)
    }
}
