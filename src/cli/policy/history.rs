//! `holdfast policy history`.

use std::num::NonZeroUsize;

use chrono::Utc;

use super::file::PartChoice;
use crate::cli::output::list::{Cell, Format, Layout, List};
use crate::cli::output::{self, say, time, words};
use crate::cli::search;
use crate::client::{Client, Method, Request};
use crate::wire::policy::PolicyVersion;

const EXAMPLES: &str =
    "Versions are printed newest first. Without --limit or --brief, people get the last 10.

Examples:
  holdfast policy history
  holdfast policy history --brief
  holdfast policy history --format csv";

const RECENT: usize = 10;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    part: PartChoice,
    /// A line for each version, without its diff
    #[arg(long, short)]
    brief: bool,
    /// Only the last N
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    #[command(flatten)]
    layout: Layout,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let format = args.layout.format();
    let shows_diffs = format == Format::Table && !args.brief;
    let limit = args.limit.map(NonZeroUsize::get);
    let headings = ["version", "applied", "author", "added", "removed", "reason"];
    let mut list = List::new(format, headings);
    let mut printed = 0;
    let request =
        Request::api(Method::GET, &["policy", "history"])?.optional_query("part", args.part.name);
    let print = |version: PolicyVersion| {
        if !shows_diffs {
            return list.push(&version, cells(&version));
        }
        if printed > 0 {
            say!()?;
        }
        printed += 1;
        let when = time::both(version.applied_at, Utc::now());
        let reason = words::reason(version.reason.as_deref());
        say!(
            "Version {}{}, by {}, {when}{reason}",
            version.version,
            of_part(&version),
            version.author
        )?;
        Ok(output::block("    ", hunks(&version.diff))?)
    };
    let is_cut = search::each(
        client,
        request,
        limit.or(shows_diffs.then_some(RECENT)),
        print,
    )
    .await?;
    if printed == 0 {
        list.finish("No policy has been applied yet.")?;
    }
    if is_cut && limit.is_none() {
        output::note(format!(
            "These are the last {RECENT}; --limit or --brief shows earlier ones."
        ));
    }
    Ok(())
}

fn of_part(version: &PolicyVersion) -> String {
    let part = version
        .part
        .iter()
        .map(|part| format!(", of the part {part}"));
    part.collect()
}

/// A unified diff without its file names.
pub fn hunks(diff: &str) -> &str {
    match diff.find("\n@@") {
        Some(end) if diff.starts_with("---") => &diff[end + 1..],
        _ => diff,
    }
}

fn cells(version: &PolicyVersion) -> [Cell; 6] {
    let lines = |sign| {
        let lines = hunks(&version.diff).lines();
        Cell::text(lines.filter(|line| line.starts_with(sign)).count())
    };
    [
        Cell::text(version.version),
        Cell::Time(version.applied_at),
        Cell::text(&version.author),
        lines('+'),
        lines('-'),
        Cell::optional(version.reason.as_ref()),
    ]
}
