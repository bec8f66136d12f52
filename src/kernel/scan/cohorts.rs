//! Spares a visitor the nodes that are like one that it has seen.

use std::collections::HashMap;
use std::sync::Arc;

use super::seat::{CohortKey, Scanned, Seat};
use crate::engine::code::Code;
use crate::kernel::Result;
use crate::kernel::roster::Member;

/// Nodes of further cohorts are each opened.
const MOST: usize = 2000;

/// What the nodes of a cohort have in common.
#[derive(Clone)]
pub(crate) enum Likeness {
    /// Their outlines (`engine::outline`) and their status. That leaves out names, facts, trusted data and most times.
    Records,
    /// Also their verdicts (`engine::verdict`), given these lists.
    Verdicts(Arc<Code>),
}

/// What was found for each cohort.
pub(crate) struct Cohorts<V>(HashMap<CohortKey, (Arc<Member>, V)>);

impl<V> Default for Cohorts<V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<V> Cohorts<V> {
    /// Hands `take` what `examine` finds of the node, or has found of one like it.
    pub fn with<R>(
        &mut self,
        seat: Seat<'_>,
        examine: impl FnOnce(Scanned) -> Result<V>,
        take: impl FnOnce(&V) -> R,
    ) -> Result<R> {
        self.with_if(seat, examine, |_| true, take)
    }

    /// The same, where only some findings hold for a whole cohort.
    pub fn with_if<R>(
        &mut self,
        mut seat: Seat<'_>,
        examine: impl FnOnce(Scanned) -> Result<V>,
        holds_for_all: impl FnOnce(&V) -> bool,
        take: impl FnOnce(&V) -> R,
    ) -> Result<R> {
        let cohort = seat.cohort();
        if let Some((_, found)) = cohort.and_then(|(key, _)| self.0.get(&key)) {
            return Ok(take(found));
        }
        let node = seat.open()?;
        // It may have checked in since its key was made.
        let cohort = cohort.filter(|_| node.is_ok() && !seat.was_due && seat.cohort().is_some());
        let found = examine(node)?;
        let taken = take(&found);
        if let Some((key, member)) = cohort.filter(|_| self.0.len() < MOST && holds_for_all(&found))
        {
            self.0.insert(key, (member.clone(), found));
        }
        Ok(taken)
    }
}
