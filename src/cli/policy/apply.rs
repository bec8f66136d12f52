//! `holdfast policy apply` and `rollback`: plan, get consent, and apply exactly what was planned.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use serde::Serialize;

use super::plan::{self, Proposal, View};
use crate::cli::arguments::Reason;
use crate::cli::exit::{self};
use crate::cli::output::{self, DRY_RUN, progress, prompt, say, words};
use crate::client::{Client, Method, Request};
use crate::engine::names::PartName;
use crate::wire::policy::{Applied, Plan, PolicyVersion, Rollback};

const APPLY_EXAMPLES: &str =
    "It fails if someone else changes this document, or the main one, after the plan is made.

Examples:
  holdfast policy apply policy.yaml --reason 'canary at 5%'
  holdfast policy apply policy.yaml --max-changes 50 --reason \"$(git log -1 --format=%s)\"
  holdfast policy apply policy.yaml --yes --if-version 12
  holdfast policy apply policy.d/
  holdfast policy apply --part web web.yaml";

const ROLLBACK_EXAMPLES: &str =
    "The old document becomes a new version, so the history stays whole.

Examples:
  holdfast policy rollback --reason 'the canaries fail'
  holdfast policy rollback 12 --dry-run --list";

#[derive(clap::Args)]
#[command(after_help = APPLY_EXAMPLES)]
pub struct Args {
    /// The policy, in YAML or JSON, or a folder of such files; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    terms: Terms,
}

#[derive(clap::Args)]
#[command(after_help = ROLLBACK_EXAMPLES)]
pub struct RollbackArgs {
    /// The version to restore [default: the one before the last change of the document]
    version: Option<u32>,
    #[command(flatten)]
    terms: Terms,
}

#[derive(clap::Args)]
struct Terms {
    #[command(flatten)]
    reason: Reason,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Do not ask, but fail if more than N nodes would move or change
    #[arg(long, value_name = "N")]
    max_changes: Option<u64>,
    /// Fail if the document has changed since this version, such as the one that a reviewed plan compared with
    #[arg(long, value_name = "N")]
    if_version: Option<i64>,
    /// Show the plan, and change nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    view: View,
}

#[derive(Serialize)]
struct Outcome<'a> {
    plan: &'a Plan,
    /// Null if nothing was applied.
    applied: Option<&'a Applied>,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let text = super::file::document(&args.file, &args.terms.view.part, client).await?;
    carry_out(client, Proposal::Document(text), args.terms).await
}

pub async fn rollback(mut args: RollbackArgs, client: &Client) -> anyhow::Result<()> {
    let version = match args.version {
        Some(version) => version.into(),
        None => {
            let (current, last_change) =
                last_change(client, args.terms.view.part.name.as_ref()).await?;
            ensure!(last_change > 0, "there is no earlier policy to go back to");
            args.terms.if_version.get_or_insert(current);
            last_change - 1
        }
    };
    carry_out(client, Proposal::Version(version), args.terms).await
}

/// The version in force, and the last that changed the part or the main document.
async fn last_change(client: &Client, part: Option<&PartName>) -> anyhow::Result<(i64, i64)> {
    let request = Request::api(Method::GET, &["policy", "history"])?.query("limit", 1);
    let (mut page, mut next) = client.page::<PolicyVersion>(&request, None).await?;
    let current = page.first().map_or(0, |it| it.version);
    if part.is_some() {
        (page, _) = client
            .page(&request.clone().optional_query("part", part), None)
            .await?;
    }
    while part.is_none() && page.first().is_some_and(|it| it.part.is_some()) && next.is_some() {
        (page, next) = client.page(&request, next.as_deref()).await?;
    }
    Ok((current, page.first().map_or(0, |it| it.version)))
}

async fn carry_out(client: &Client, proposal: Proposal, terms: Terms) -> anyhow::Result<()> {
    let plan = plan::fetch(client, &proposal, &terms.view).await?;
    let as_json = terms.view.json.wanted;
    if !as_json {
        exit::ignore_closed_pipe(plan::print(&plan, &terms.view))?;
    }
    let applied = match consent(&plan, &proposal, &terms) {
        Ok(true) => send(client, &proposal, &plan, &terms).await.map(Some),
        other => other.map(|_| None),
    };
    if as_json {
        // The plan is printed even if it was not applied.
        let printed = output::json(&Outcome {
            plan: &plan,
            applied: applied.as_ref().ok().and_then(Option::as_ref),
        });
        return applied.and(printed);
    }
    match applied? {
        Some(applied) => print_applied(&applied, &proposal)?,
        None if terms.dry_run => say!("{DRY_RUN}")?,
        None => {}
    }
    Ok(())
}

/// Whether to go on. A plan that breaks the user's terms is an error.
fn consent(plan: &Plan, proposal: &Proposal, terms: &Terms) -> anyhow::Result<bool> {
    if plan.diff.is_empty() {
        return Ok(false);
    }
    plan::require_known(plan, &terms.view)?;
    let (current, affected) = (plan.base_version, plan.moved + plan.changed);
    if let Some(expected) = terms.if_version {
        ensure!(
            (plan.unchanged_since.unwrap_or(current)..=current).contains(&expected),
            "the policy is at version {current}, not {expected}, so nothing was applied; review the plan again"
        );
    }
    if let Some(most) = terms.max_changes {
        ensure!(
            affected <= most,
            "{} would move or change, and `--max-changes` allows {most}, so nothing was applied",
            words::count(affected, "node")
        );
    }
    if terms.dry_run || terms.yes || terms.max_changes.is_some() {
        return Ok(!terms.dry_run);
    }
    if terms.view.json.wanted {
        return Err(exit::usage(
            "`--json` leaves no room to ask, so nothing was applied; add `--yes`, or `--max-changes N`",
        ));
    }
    if !prompt::is_possible() {
        return Err(exit::usage(
            "there is no terminal to ask on, so nothing was applied; add `--yes`, or `--max-changes N`",
        ));
    }
    output::note("");
    prompt::confirm(&match proposal {
        Proposal::Document(_) => "Apply this policy?".to_owned(),
        Proposal::Version(version) => format!("Go back to version {version}?"),
    })?;
    Ok(true)
}

async fn send(
    client: &Client,
    proposal: &Proposal,
    plan: &Plan,
    terms: &Terms,
) -> anyhow::Result<Applied> {
    let reason = terms.reason.text.clone();
    let request = match *proposal {
        Proposal::Document(ref text) => {
            let request = Request::api(Method::PUT, &["policy"])?.optional_query("reason", reason);
            plan::with_document(request, text)
        }
        Proposal::Version(version) => Request::api(Method::POST, &["policy", "rollback"])?
            .json(&Rollback { version, reason })?,
    };
    let request = request
        .optional_query("part", terms.view.part.name.as_ref())
        .optional_query("allow_unknown", terms.view.allow_unknown.parameter())
        .header("if-match", format!("\"{}\"", plan.base_version));
    match progress::during("applying", client.json(request)).await {
        Err(error) if error.status() == Some(412) => Err(anyhow!(
            "the policy changed after this plan was made, so nothing was applied; see `holdfast policy history`, and try again"
        )),
        outcome => Ok(outcome?),
    }
}

fn print_applied(applied: &Applied, proposal: &Proposal) -> std::io::Result<()> {
    let version = applied.version;
    say!()?;
    match proposal {
        _ if !applied.changed => say!("This document is already in force, as version {version}.")?,
        Proposal::Document(_) => say!("Applied as version {version}.")?,
        Proposal::Version(old) => say!("Restored version {old}, as version {version}.")?,
    }
    if !applied.released.is_empty() {
        let names = words::first_few(&applied.released, 10, applied.released.len() as u64);
        say!("That ended the hold on {names}.")?;
    }
    Ok(())
}
