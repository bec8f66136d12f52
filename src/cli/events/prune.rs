//! `holdfast events prune`.

use crate::cli::arguments::{self, Reason};
use crate::cli::exit::{self};
use crate::cli::output::{self, DRY_RUN, Json, progress, prompt, say};
use crate::client::{Client, Method, Request};
use crate::wire::events::Pruned;
use crate::wording::events::pruned_extent;

const EXAMPLES: &str = "Examples:
  holdfast events prune --before 400d --dry-run
  holdfast events prune --before 2025-01-01 --yes --reason 'kept for one year'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Delete the events older than this: an age such as `400d`, a date, or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = arguments::past_time)]
    before: String,
    #[command(flatten)]
    reason: Reason,
    /// Count them, and delete nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let send = async |before: String, dry_run: bool| {
        let request = Request::api(Method::DELETE, &["events"])?
            .query("before", before)
            .query("dry_run", dry_run)
            .optional_query("reason", args.reason.text.as_ref());
        progress::during("pruning", client.json::<Pruned>(request)).await
    };
    let mut before = args.before.clone();
    if !args.dry_run && !args.yes {
        if !prompt::is_possible() {
            return Err(exit::usage(
                "there is no terminal to ask on, so nothing was deleted; add `--yes` or `--dry-run`",
            ));
        }
        let preview = send(before, true).await?;
        prompt::confirm(&format!("Delete {} for good?", pruned_extent(&preview)))?;
        before = preview.before.to_rfc3339();
    }
    let pruned = send(before, args.dry_run).await?;
    match (args.json.wanted, args.dry_run) {
        (true, _) => output::json(&pruned)?,
        (false, true) => say!("Would delete {}. {DRY_RUN}", pruned_extent(&pruned))?,
        (false, false) => say!("Deleted {}.", pruned_extent(&pruned))?,
    }
    Ok(())
}
