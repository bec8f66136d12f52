//! Results that only a search can read, beyond those that are a `Root`.

use crate::engine::words::words;

words! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub enum Field {
        Class = "class",
        PinEnvironment = "pin.environment",
        PinScheduled = "pin.scheduled",
        RolloutAwaited = "rollout.awaited",
        RolloutPassed = "rollout.passed",
        RunOutcome = "run.outcome",
        RunEnvironment = "run.environment",
        RunServed = "run.served",
        RunRestarts = "run.restarts",
        RunAt = "run.at",
    }
    pub fn word; pub const ALL;
}

impl Field {
    /// Such a field lists groups or classes, and so needs the node classified.
    pub fn is_multi_valued(self) -> bool {
        matches!(
            self,
            Self::Class | Self::RolloutAwaited | Self::RolloutPassed
        )
    }
}
