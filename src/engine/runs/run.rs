//! One run of an agent. This is also the stored format.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::words::words;

words! {
    /// How a run ended. `noop` and `cached` prove nothing about the code that the node was served.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum RunOutcome {
        Ok = "ok",
        Failed = "failed",
        CompileFailed = "compile_failed",
        Noop = "noop",
        Cached = "cached",
    }
    pub fn as_str; pub const ALL;
}

impl RunOutcome {
    /// Whether the run tried the code that the node was served.
    pub fn is_real(self) -> bool {
        !matches!(self, Self::Noop | Self::Cached)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::CompileFailed)
    }
}

/// What an agent did in one run, beside what holdfast had told it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Run {
    pub tool: Tool,
    /// When it ended, by the database's clock.
    pub at: DateTime<Utc>,
    /// Its id.
    pub run: Option<String>,
    pub outcome: RunOutcome,
    /// What holdfast served for this run. Null if it had served the node no environment.
    pub served: Option<EnvName>,
    /// Where the agent says that it ran.
    pub environment: Option<EnvName>,
    /// The environments that the agent went through, in order.
    pub path: Vec<EnvName>,
    pub restarts: u32,
    /// Whether it restarted with no change behind that.
    pub needless: bool,
    pub changes: Option<u64>,
    pub failures: Option<u64>,
    pub seconds: Option<f64>,
    /// Only admins get it, since it can hold a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Run {
    pub fn ended_in(&self) -> Option<&EnvName> {
        self.environment.as_ref().or(self.path.last())
    }

    /// Whether the run shows where the classifier sends the agent. One that got no catalog may not have got that far.
    pub fn followed_classifier(&self) -> bool {
        match self.outcome {
            RunOutcome::Cached => false,
            RunOutcome::CompileFailed => self.restarts > 0,
            _ => true,
        }
    }

    /// Whether the node request caused the first turn of the path. Every other turn is a restart, after a catalog request.
    pub fn began_with_switch(&self) -> bool {
        self.path.len() > self.restarts as usize + 1
    }

    pub fn without_error(&self) -> Self {
        Self {
            error: None,
            ..self.clone()
        }
    }
}
