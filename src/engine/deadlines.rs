//! What begins and ends by itself. Every reader applies it at once; a job then puts it on record.

use chrono::{DateTime, Utc};

use super::classify::Rules;
use super::names::EnvName;
use super::node::{Node, Tool};
use super::status::Source;
use super::transitions::NodeState;

/// Of two that are due at one time, the earlier in this list comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Due {
    PinExpires,
    /// The pin was to last until its environment was deleted.
    PinIsOrphaned,
    /// The scheduled pin's environment is gone.
    ScheduleIsOrphaned,
    PinBegins,
    FreezeExpires,
}

impl Due {
    pub fn apply(self, node: &mut Node) {
        match self {
            Self::PinExpires | Self::PinIsOrphaned => node.set_pin(None, false),
            Self::ScheduleIsOrphaned => node.overrides.scheduled_pin = None,
            Self::PinBegins => node.begin_pin(),
            Self::FreezeExpires => node.thaw(),
        }
    }
}

impl Rules {
    /// Whether a pin to this environment would leave the node without code.
    pub(crate) fn is_undeployed_for(&self, node: &Node, name: &EnvName) -> bool {
        let tools = Vec::from_iter(node.tools().filter(|_| node.has_tool()));
        self.is_undeployed_for_any(&tools, name)
    }

    fn is_undeployed_for_any(&self, tools: &[Tool], name: &EnvName) -> bool {
        let lacks = |&tool| (self.deployed).lacks(tool, self.tools_name(tool, Source::Pin, name));
        match tools {
            [] => !self.deployed.allows(name, &self.policy),
            _ => tools.iter().any(lacks),
        }
    }

    /// The first change that is due, and since when.
    pub(crate) fn due(&self, node: &Node, now: DateTime<Utc>) -> Option<(DateTime<Utc>, Due)> {
        let (pin, overrides) = (node.pin.as_ref(), &node.overrides);
        let is_gone = |name| self.is_undeployed_for(node, name);
        let orphaned = pin.filter(|pin| {
            overrides.until_deleted
                && self.is_undeployed_for_any(&node.pinned_tools, &pin.environment)
        });
        let scheduled = overrides.scheduled_pin.as_ref().map(|it| {
            match (is_gone(&it.environment), it.until_deleted) {
                (true, true) => (now, Due::ScheduleIsOrphaned),
                (true, false) => (it.starts_at, Due::ScheduleIsOrphaned),
                (false, _) => (it.starts_at, Due::PinBegins),
            }
        });
        let thaws_at = overrides.freeze.as_ref().and_then(|it| it.expires_at);
        let all = [
            pin.and_then(|pin| Some((pin.expires_at?, Due::PinExpires))),
            orphaned.map(|_| (now, Due::PinIsOrphaned)),
            scheduled,
            thaws_at.map(|at| (at, Due::FreezeExpires)),
        ];
        all.into_iter().flatten().min().filter(|(at, _)| *at <= now)
    }

    /// Makes every change that is due, and says whether there was any.
    pub(crate) fn catch_up(&self, state: &mut NodeState, now: DateTime<Utc>) -> bool {
        let mut has_changed = false;
        while let Some((_, due)) = self.due(&state.node, now) {
            let was_overridden = state.node.is_overridden();
            due.apply(&mut state.node);
            self.follow_change(was_overridden, state, &self.select(&state.subject()));
            has_changed = true;
        }
        has_changed
    }
}
