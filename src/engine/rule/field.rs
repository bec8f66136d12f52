//! Results that only a search can read, beyond those that are a `Root`.

use crate::engine::words::words;

words! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub enum Field {
        Class = "class",
        PinEnvironment = "pin.environment",
        PinScheduled = "pin.scheduled",
        PinOwner = "pin.owner",
        PinSince = "pin.since",
        PinEnds = "pin.ends",
        RolloutStep = "rollout.step",
        RolloutGood = "rollout.good",
        RolloutFailed = "rollout.failed",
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
        self == Self::Class || self.word().starts_with("rollout.")
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::RunAt | Self::PinSince | Self::PinEnds)
    }
}
