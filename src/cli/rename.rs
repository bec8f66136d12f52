//! `holdfast rename`.

use super::arguments::Reason;
use super::output::{self, DRY_RUN, Json, prompt, say, words};
use crate::client::{Client, Method, Request};
use crate::engine::names::NodeName;
use crate::wire::nodes::changes::{Rename, Renamed};

const EXAMPLES: &str = "The old name is forgotten, so stop its agent first, or add --keep. Groups that match by name may differ.

Examples:
  holdfast rename web1.example.com web1.ams.example.com --reason 'new naming scheme'
  holdfast rename web1.example.com web1.ams.example.com --keep --dry-run";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The present name
    old: NodeName,
    /// The new name, which must have no assignment or pin of its own
    new: NodeName,
    /// Leave the old name as it is, for a host that will still check in under it
    #[arg(long)]
    keep: bool,
    /// Accept a new name that looks like the short form of a known node
    #[arg(long)]
    allow_new: bool,
    /// On a terminal, do not ask if holdfast knows the new name already
    #[arg(long, short)]
    yes: bool,
    /// Show what would happen, and change nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let wanted = Rename {
        to: args.new,
        keep: args.keep,
        dry_run: args.dry_run,
        allow_new: args.allow_new,
        reason: args.reason.text,
    };
    let request = Request::api(Method::POST, &["nodes", args.old.as_str(), "rename"])?;
    if !(args.yes || args.dry_run || args.json.wanted) && prompt::is_possible() {
        let dry_run = Rename {
            dry_run: true,
            ..wanted.clone()
        };
        let Renamed {
            from, to, known, ..
        } = client.json(request.clone().json(&dry_run)?).await?;
        if known {
            prompt::confirm(&format!(
                "{to} is a known node already. Is it the same machine as {from}?"
            ))?;
        }
    }
    let done: Renamed = client.json(request.json(&wanted)?).await?;
    if args.json.wanted {
        return output::json(&done);
    }
    let (from, to) = (&done.from, &done.to);
    let verb = if done.dry_run {
        "Would rename"
    } else {
        "Renamed"
    };
    match done.carried.is_empty() {
        true => say!("{verb} {from} to {to}. It has no assignment or pin to carry over.")?,
        false => say!(
            "{verb} {from} to {to}, with its {}.",
            done.carried.join(" and ")
        )?,
    }
    let [before, after] = [&done.before, &done.after].map(words::candidate);
    say!("Under the old name: {before}. Under the new one: {after}.")?;
    if done.known {
        say!("{to} was a known node already, and keeps its own facts.")?;
    }
    match (done.dry_run, args.keep) {
        (true, _) => say!("{DRY_RUN}")?,
        (false, true) => say!("When {from} is no longer used, run `holdfast forget {from}`.")?,
        (false, false) => {}
    }
    Ok(())
}
