//! Limits the number of connections, without letting strangers keep compilers out.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::http::Standing;

/// When all are taken, a newcomer gets the seat of the oldest connection that has not shown a valid credential.
pub struct Seats {
    most: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    taken: usize,
    arrivals: u64,
    /// By arrival. Those that have since shown a credential are dropped when they are come across.
    strangers: BTreeMap<u64, (Standing, CancellationToken)>,
}

pub struct Seat {
    seats: Arc<Seats>,
    arrival: u64,
    pub standing: Standing,
    /// Cancelled when the seat is given to another.
    pub lost: CancellationToken,
}

impl Seats {
    pub fn new(most: usize) -> Arc<Self> {
        let state = Mutex::default();
        Arc::new(Self { most, state })
    }

    pub fn take(self: &Arc<Self>) -> Option<Seat> {
        let mut state = self.state.lock();
        while state.taken == self.most {
            let (_, (standing, lost)) = state.strangers.pop_first()?;
            if !standing.is_confirmed() {
                lost.cancel();
                state.taken -= 1;
            }
        }
        state.taken += 1;
        state.arrivals += 1;
        let (arrival, standing, lost) = (
            state.arrivals,
            Standing::default(),
            CancellationToken::new(),
        );
        state
            .strangers
            .insert(arrival, (standing.clone(), lost.clone()));
        Some(Seat {
            seats: self.clone(),
            arrival,
            standing,
            lost,
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut state = self.seats.state.lock();
        state.strangers.remove(&self.arrival);
        state.taken -= usize::from(!self.lost.is_cancelled());
    }
}
