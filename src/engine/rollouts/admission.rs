//! A node's part in a roll-out. This is also the stored format.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::progress::Progress;

/// Says that a tool has been served what a group's roll-out gives. A halted roll-out keeps only such nodes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Admission {
    pub group: String,
    /// When the node joined.
    pub first: DateTime<Utc>,
    /// The `edited_at` of the roll-out as the node was last served it. Absent if that was before the roll-out, or is overridden.
    pub edition: Option<DateTime<Utc>>,
    /// When it was first served that edition.
    pub since: DateTime<Utc>,
    /// Something hides the change for now. The node keeps its place, but its runs say nothing of the change.
    pub is_overridden: bool,
}

impl Admission {
    pub(crate) fn overridden(&self) -> Self {
        Self {
            edition: None,
            is_overridden: true,
            ..self.clone()
        }
    }

    /// Since when the node has had what the group gives now, if it has.
    pub(crate) fn current_since(&self, progress: &Progress) -> Option<DateTime<Utc>> {
        (self.edition == Some(progress.edited_at)).then_some(self.since)
    }
}
