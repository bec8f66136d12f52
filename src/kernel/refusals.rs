//! Puts refused writes and failed sign-ins on record, at a rate that no caller can raise.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::wire::events::kinds::{Attempt, EventData, LeftOut, Replaced, replaced};

const WINDOW: Duration = Duration::from_secs(60);
/// Known callers and strangers each have this many, so that a flood of wrong tokens hides no refused write.
const EVENTS_A_WINDOW: usize = 15;

pub(crate) struct Refusals(Mutex<Window>);

struct Window {
    began: Instant,
    /// What strangers, and what known callers, have on record already.
    seen: [HashSet<String>; 2],
    left_out: u64,
    /// With their callers, if known.
    waiting: Vec<(EventData, Option<String>)>,
}

impl Default for Refusals {
    fn default() -> Self {
        Self(Mutex::new(Window {
            began: Instant::now(),
            seen: Default::default(),
            left_out: 0,
            waiting: Vec::new(),
        }))
    }
}

impl Refusals {
    pub fn note(
        &self,
        kind: fn(Replaced<Attempt>) -> EventData,
        caller: Option<&str>,
        attempt: Attempt,
    ) {
        let window = &mut *self.0.lock();
        let seen = &mut window.seen[usize::from(caller.is_some())];
        // A compiler with a revoked token asks for another path each time.
        let who = caller.map_or(attempt.address.clone(), |it| {
            format!("{it} {}", attempt.path)
        });
        if seen.len() < EVENTS_A_WINDOW && seen.insert(format!("{who} {}", attempt.refusal)) {
            let actor = caller.map(str::to_owned);
            window
                .waiting
                .push((kind(replaced(None, Some(attempt))), actor));
        } else {
            window.left_out += 1;
        }
    }

    /// Only this begins a new window, so nothing piles up in an outage.
    pub(super) fn take(&self, is_last: bool) -> Vec<(EventData, Option<String>)> {
        let window = &mut *self.0.lock();
        let mut events = std::mem::take(&mut window.waiting);
        if is_last || window.began.elapsed() > WINDOW {
            (window.began, window.seen) = (Instant::now(), Default::default());
            if let count @ 1.. = std::mem::take(&mut window.left_out) {
                let more = EventData::MoreRefused(replaced(None, Some(LeftOut { count })));
                events.push((more, None));
            }
        }
        events
    }
}
