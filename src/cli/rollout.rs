//! `holdfast rollout`: watches and steers roll-outs.

use std::time::{Duration, Instant};

use chrono::Utc;

use super::arguments::{self, AllowUnknown, Reason};
use super::exit::{self, Exit};
use super::output::list::{self, Cell, Layout, List};
use super::output::{self, Json, say, time, words};
use super::search;
use crate::client::{self, Client, Method, Request};
use crate::engine::rollouts::progress::{RolloutCommand, RolloutState};
use crate::wire::rollouts::RolloutSummary;
use crate::wording::rollouts::standing;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const NONE: &str = "No group of the policy has a roll-out.";
const STATUS_EXAMPLES: &str = "With --wait it exits with 0 once all are complete, and with 3 as soon as one halts or is rolled back.
It waits through a pause, and through an outage.

Examples:
  holdfast rollout status
  holdfast rollout status 'web canaries' --wait --for 6h";

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the roll-outs, with their state and share
    #[command(after_help = "Examples:\n  holdfast rollout list --json")]
    List(Layout),
    /// Show the evidence on a roll-out, and what it is waiting for
    Status(StatusArgs),
    /// Stay at the present step; failures still stop it
    #[command(
        after_help = "Examples:\n  holdfast rollout pause 'web canaries' --reason 'the weekend'"
    )]
    Pause(SteerArgs),
    /// Go on after a pause or a halt, or from the first step after a roll back
    #[command(
        after_help = "Examples:\n  holdfast rollout resume 'web canaries' --reason 'the disk was full'"
    )]
    Resume(SteerArgs),
    /// Take the next step now, whatever the evidence
    #[command(
        after_help = "Examples:\n  holdfast rollout advance 'web canaries' --reason 'checked by hand'"
    )]
    Advance(SteerArgs),
    /// Roll back: every node leaves the group at its next run
    #[command(
        after_help = "Examples:\n  holdfast rollout abort 'web canaries' --reason 'latency rose'"
    )]
    Abort(SteerArgs),
    /// Begin again at the first step; nodes outside it leave the group
    #[command(after_help = "Examples:\n  holdfast rollout restart 'web canaries'")]
    Restart(SteerArgs),
}

#[derive(clap::Args)]
#[command(after_help = STATUS_EXAMPLES)]
pub struct StatusArgs {
    /// The group [default: all that have a roll-out]
    group: Option<String>,
    /// Wait until it is complete or has stopped
    #[arg(long)]
    wait: bool,
    /// Fail after waiting this long, such as `6h`
    #[arg(long = "for", value_name = "DURATION", value_parser = arguments::seconds, requires = "wait")]
    seconds: Option<u64>,
    #[command(flatten)]
    json: Json,
}

#[derive(clap::Args)]
pub struct SteerArgs {
    /// The group
    group: String,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    allow_unknown: AllowUnknown,
    #[command(flatten)]
    json: Json,
}

pub async fn run(command: Command, client: &Client) -> anyhow::Result<Exit> {
    let (command, args) = match command {
        Command::List(layout) => return list(layout, client).await.map(Exit::from),
        Command::Status(args) => return status(args, client).await,
        Command::Pause(args) => (RolloutCommand::Pause, args),
        Command::Resume(args) => (RolloutCommand::Resume, args),
        Command::Advance(args) => (RolloutCommand::Advance, args),
        Command::Abort(args) => (RolloutCommand::Abort, args),
        Command::Restart(args) => (RolloutCommand::Restart, args),
    };
    let request = Request::api(Method::POST, &["rollouts", &args.group, command.as_str()])?
        .optional_query("reason", args.reason.text)
        .optional_query("allow_unknown", args.allow_unknown.parameter());
    let rollout: RolloutSummary = client.json(request).await?;
    match args.json.wanted {
        true => output::json(&rollout)?,
        false => say!("{}.", headline(&rollout))?,
    }
    Ok(Exit::Success)
}

fn headline(rollout: &RolloutSummary) -> String {
    let standing = standing(rollout.state, rollout.percent);
    format!("The roll-out \"{}\" is {standing}", rollout.group)
}

async fn fetch_all(client: &Client) -> Result<Vec<RolloutSummary>, client::Error> {
    client.list(Request::api(Method::GET, &["rollouts"])?).await
}

async fn fetch(client: &Client, group: &str) -> Result<RolloutSummary, client::Error> {
    client
        .json(Request::api(Method::GET, &["rollouts", group])?)
        .await
}

async fn list(layout: Layout, client: &Client) -> anyhow::Result<()> {
    let headings = [
        "group", "state", "percent", "next", "failed", "changed", "by",
    ];
    let mut list = List::new(layout.format(), headings);
    for rollout in fetch_all(client).await? {
        let cells = [
            Cell::text(&rollout.group),
            Cell::text(rollout.state.as_str()),
            Cell::text(rollout.percent),
            Cell::optional(rollout.next),
            Cell::text(rollout.failed.count),
            Cell::Relative(rollout.changed_by.at),
            Cell::text(&rollout.changed_by.actor),
        ];
        list.push(&rollout, cells)?;
    }
    list.finish(NONE)
}

async fn status(args: StatusArgs, client: &Client) -> anyhow::Result<Exit> {
    let groups = match &args.group {
        Some(group) => vec![group.clone()],
        None => (fetch_all(client).await?.into_iter())
            .map(|it| it.group)
            .collect(),
    };
    let exit = match args.wait {
        true => wait(client, &groups, args.seconds.map(Duration::from_secs)).await?,
        false => Some(Exit::Success),
    };
    let mut rollouts = Vec::new();
    for group in &groups {
        rollouts.push(fetch(client, group).await?);
    }
    exit::ignore_closed_pipe(match (args.json.wanted, &args.group) {
        (true, Some(_)) => output::json(&rollouts.first()),
        (true, None) => output::json(&rollouts),
        (false, _) => print_all(&rollouts),
    })?;
    exit.ok_or_else(|| anyhow::anyhow!("the time of `--for` is up, and a roll-out is not complete"))
}

/// Nothing if the time runs out.
async fn wait(
    client: &Client,
    groups: &[String],
    most: Option<Duration>,
) -> anyhow::Result<Option<Exit>> {
    let (began, mut told) = (Instant::now(), Vec::new());
    loop {
        let mut all = match fetch_all(client).await {
            Err(error @ client::Error::Unreachable(_)) if !told.is_empty() => {
                exit::warn(error);
                None
            }
            fetched => Some(fetched?),
        };
        if let Some(all) = &mut all {
            all.retain(|it| groups.contains(&it.group));
            if let Some(gone) = groups
                .iter()
                .find(|group| all.iter().all(|it| it.group != **group))
            {
                // The server has the better words for it.
                fetch(client, gone).await?;
                continue;
            }
            let has_stopped = |it: &RolloutSummary| {
                matches!(it.state, RolloutState::Halted | RolloutState::RolledBack)
            };
            if all.iter().any(has_stopped) {
                return Ok(Some(Exit::Findings));
            }
            if all.iter().all(|it| it.state == RolloutState::Complete) {
                return Ok(Some(Exit::Success));
            }
            let headlines = Vec::from_iter(all.iter().map(headline));
            headlines
                .iter()
                .filter(|it| !told.contains(*it))
                .for_each(output::note);
            told = headlines;
        }
        if most.is_some_and(|most| began.elapsed() >= most) {
            return Ok(None);
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn print_all(rollouts: &[RolloutSummary]) -> anyhow::Result<()> {
    if rollouts.is_empty() {
        output::note(NONE);
    }
    for (index, rollout) in rollouts.iter().enumerate() {
        if index > 0 {
            say!()?;
        }
        print(rollout)?;
    }
    Ok(())
}

fn print(rollout: &RolloutSummary) -> std::io::Result<()> {
    let (by, terms) = (&rollout.changed_by, &rollout.terms);
    let (when, reason) = (
        time::both(by.at, Utc::now()),
        words::reason(by.reason.as_deref()),
    );
    say!("{}.", headline(rollout))?;
    let steps = words::joined(terms.steps.iter().map(|step| format!("{step}%")));
    let mut rows = vec![
        ("Steps", format!("{steps}; each soaks for {}", terms.soak)),
        ("Changed", format!("{when} by {}{reason}", by.actor)),
    ];
    let evidence = rollout.evidence.filter(|_| rollout.state.is_watching());
    if let Some(evidence) = evidence.filter(|it| it.nodes > 0) {
        let (nodes, needed) = (words::count(evidence.nodes, "node"), evidence.needed(terms));
        let (live, passed) = (evidence.live, evidence.passed);
        rows.push((
            "This step",
            format!("{nodes}, {live} live; {passed} ran well, and {needed} must"),
        ));
    }
    let failed = match rollout.failed.count {
        0 => "none".to_owned(),
        count => words::first_few(&rollout.failed.examples, usize::MAX, count),
    };
    rows.push(("Failed", format!("{failed}; {} may", terms.max_failures)));
    list::table(
        "  ",
        rows.into_iter()
            .map(|(label, text)| vec![label.to_owned(), text]),
    )?;
    for lack in &rollout.waiting_for {
        say!(
            "Waiting for {lack}{}",
            if lack.ends_with('?') { "" } else { "." }
        )?;
    }
    if evidence.is_some_and(|it| it.passed < it.live) {
        let query = output::shell_word(search::equals("rollout.awaited", &rollout.group).as_ref());
        say!("The nodes that it awaits: holdfast nodes {query}")?;
    }
    Ok(())
}
