//! Roll-outs.

use crate::engine::rollouts::progress::RolloutCommand;
use crate::http::extract::{Path, Query};
use crate::http::routes::{Route, routes};
use crate::service::{DeployPart, Permit, Read, Redacted, Result, rollouts};
use crate::wire::code::WriteOptions;
use crate::wire::rollouts::RolloutSummary;
use crate::wire::{Page, Paging};

pub fn routes() -> Vec<Route> {
    routes! {
        Administration: list_rollouts, rollout_status, steer_rollout;
    }
}

/// List the roll-outs of the policy in force, by group
#[utoipa::path(get, path = "/api/v1/rollouts", tag = "rollouts", params(Paging),
    responses((status = 200, description = "The roll-outs", body = Page<RolloutSummary>)))]
async fn list_rollouts(
    permit: Permit<Read>,
    Query(paging): Query<Paging>,
) -> Result<Redacted<Page<RolloutSummary>>> {
    rollouts::list(&permit, &paging).await
}

/// Show a roll-out's evidence, and what it is waiting for
#[utoipa::path(get, path = "/api/v1/rollouts/{group}", tag = "rollouts", params(("group" = String, Path)),
    responses((status = 200, description = "The roll-out", body = RolloutSummary)))]
async fn rollout_status(
    permit: Permit<Read>,
    Path(group): Path<String>,
) -> Result<Redacted<RolloutSummary>> {
    rollouts::status(&permit, &group).await
}

/// Pause, resume, advance, abort or restart a roll-out
#[utoipa::path(post, path = "/api/v1/rollouts/{group}/{command}", tag = "rollouts",
    params(("group" = String, Path), ("command" = RolloutCommand, Path), WriteOptions),
    responses((status = 200, description = "The roll-out afterwards", body = RolloutSummary)))]
async fn steer_rollout(
    permit: Permit<DeployPart>,
    Path((group, command)): Path<(String, RolloutCommand)>,
    Query(options): Query<WriteOptions>,
) -> Result<Redacted<RolloutSummary>> {
    rollouts::steer(&permit, (&group, command), options, None).await
}
