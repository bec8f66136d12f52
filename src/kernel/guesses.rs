//! Whether it pays to guess that a report is routine.

use std::sync::atomic::{AtomicU32, Ordering};

/// A wrong guess has Postgres parse the facts twice. So where rules read facts that keep changing, few are made.
#[derive(Default)]
pub(super) struct Guesses(AtomicU32);

impl Guesses {
    const COST_OF_A_MISS: u32 = 8;
    const MOST_DEBT: u32 = 64;

    /// Each call pays off a little of the debt.
    pub fn are_worthwhile(&self) -> bool {
        let paying = self
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| it.checked_sub(1));
        paying.unwrap_or_default() < Self::MOST_DEBT
    }

    pub fn note_miss(&self) {
        self.0.fetch_add(Self::COST_OF_A_MISS, Ordering::Relaxed);
    }
}
