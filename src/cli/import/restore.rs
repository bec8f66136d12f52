//! `holdfast import FILE`: brings back what `holdfast export` wrote.

use std::path::PathBuf;

use anyhow::Context;

use super::terms::Terms;
use crate::cli::exit::{self};
use crate::cli::files;
use crate::cli::output::{self, progress, prompt, say, words};
use crate::client::{Client, Method, Request};
use crate::engine::names::NodeName;
use crate::formats::export;
use crate::wire::transfer::{MAX_EXPORT_MEBIBYTES, Restored};

#[derive(clap::Args)]
#[group(id = "restore")]
pub struct Args {
    /// A file from `holdfast export`, to replace the policy, environment lists, pins and assignments; `-` is standard input
    file: Option<PathBuf>,
    /// Keep the pins and assignments of nodes that the export does not name
    #[arg(long)]
    merge: bool,
    /// On a terminal, do not ask before removing pins or assignments
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    pub fn is_given(&self) -> bool {
        self.file.is_some() || self.merge || self.yes
    }
}

pub async fn run(args: Args, terms: &Terms, client: &Client) -> anyhow::Result<()> {
    let path = args.file.ok_or_else(|| {
        exit::usage("name an export, or what to import; see `holdfast import --help`")
    })?;
    let bytes = files::read_within(&path, MAX_EXPORT_MEBIBYTES)?;
    let exported = export::read(&bytes).with_context(|| files::name(&path))?;
    let request = Request::api(Method::POST, &["import"])?
        .query("merge", args.merge)
        .optional_query("reason", terms.reason_or("restored from an export"))
        .json(&exported)?;
    let send = async |dry_run: bool| {
        let restoring = client.json::<Restored>(request.clone().query("dry_run", dry_run));
        progress::during("restoring", restoring).await
    };
    if !(terms.dry_run || terms.json || args.yes) && prompt::is_possible() {
        let removed = send(true).await?.removed;
        if !removed.is_empty() {
            prompt::confirm(&format!(
                "This removes the pin or the assignment of {}. Go on?",
                few(&removed)
            ))?;
        }
    }
    let outcome = send(terms.dry_run).await?;
    match terms.json {
        true => output::json(&outcome)?,
        false => print(&outcome, terms)?,
    }
    Ok(())
}

fn few(names: &[NodeName]) -> String {
    words::first_few(names, 10, names.len() as u64)
}

fn print(outcome: &Restored, terms: &Terms) -> std::io::Result<()> {
    if !outcome.expired.is_empty() {
        say!(
            "Pins that have run out, and are left out: {}.",
            few(&outcome.expired)
        )?;
    }
    if !outcome.removed.is_empty() {
        say!(
            "Nodes that lose a pin or an assignment: {}.",
            few(&outcome.removed)
        )?;
    }
    let policy = outcome
        .policy_changed
        .then(|| format!("the policy (as version {})", outcome.policy_version));
    let lists = outcome
        .lists_changed
        .iter()
        .map(|tool| format!("{}'s list of environments", words::tool(*tool)));
    let nodes = (!outcome.changed.is_empty()).then(|| words::count(outcome.changed.len(), "node"));
    match words::joined(policy.into_iter().chain(lists).chain(nodes)) {
        parts if parts.is_empty() => say!("Nothing to change: all is as in the export."),
        parts => output::line(&terms.conclusion("Restored", "restore", parts)),
    }
}
