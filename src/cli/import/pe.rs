//! `holdfast import pe`: Puppet Enterprise's node groups as the policy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use super::terms::{Terms, warn_of_secrets};
use crate::cli::exit::{Exit, ignore_closed_pipe, warn};
use crate::cli::files;
use crate::cli::output::{self, progress, words};
use crate::client::{Client, Method, Request};
use crate::engine::answer::items;
use crate::engine::content::Data;
use crate::engine::policy::Policy;
use crate::engine::secrets;
use crate::formats;
use crate::formats::pe::{self, Conversion, PIN_LABEL};
use crate::wire::transfer::{PolicyImport, Restored};

const EXAMPLES: &str = "Whatever cannot be carried over is listed, and the exit code is then 3.

Examples:
  holdfast import pe groups.json --dry-run
  holdfast import pe groups.json --output policy.yaml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The reply of `GET /classifier-api/v1/groups`; `-` is standard input
    file: PathBuf,
    /// Also write the policy to this file, even in a dry run
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the policy that is in force, which stays in the history
    #[arg(long)]
    replace: bool,
}

pub async fn run(args: Args, terms: &Terms, client: &Client) -> anyhow::Result<Exit> {
    let conversion = files::parse(&args.file, pe::convert)?;
    let file = formats::policy::read(conversion.policy.as_bytes())
        .context("the groups make no valid policy")?;
    conversion.remarks.iter().for_each(warn);
    for loss in &conversion.losses {
        warn(format!("not carried over: {loss}"));
    }
    warn_of_secrets(&likely_secrets(&file.policy));
    let to_stdout = args.output.as_deref() == Some(Path::new("-"));
    match &args.output {
        Some(path) if !to_stdout => files::write_privately(path, &conversion.policy)?,
        _ if (terms.dry_run || to_stdout) && !terms.json => {
            ignore_closed_pipe(output::document(&conversion.policy))?;
        }
        _ => {}
    }
    let pins = conversion.pins.iter();
    let import = PolicyImport {
        policy: conversion.policy.clone(),
        label: PIN_LABEL.parse()?,
        values: pins
            .map(|(name, groups)| (name.clone(), Data(json!(groups))))
            .collect(),
        replace: args.replace,
        reason: terms.reason_or("import pe"),
        dry_run: terms.dry_run,
    };
    let request = Request::api(Method::POST, &["import", "policy"])?
        .optional_query("allow_unknown", terms.allow_unknown.then_some(true))
        .json(&import)?;
    let outcome: Restored = progress::during("importing", client.json(request)).await?;
    if terms.json {
        ignore_closed_pipe(output::json(&json!({
            "policy": conversion.policy,
            "not_carried_over": conversion.losses,
            "remarks": conversion.remarks,
            "outcome": outcome,
        })))?;
    } else if terms.dry_run || to_stdout {
        // Standard output may be the policy.
        output::note(summary(&conversion, &outcome, terms));
    } else {
        ignore_closed_pipe(output::line(&summary(&conversion, &outcome, terms)))?;
    }
    Ok(Exit::findings_if(!conversion.losses.is_empty()))
}

fn likely_secrets(policy: &Policy) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for group in policy.groups() {
        let content = json!(group.written.content());
        let exposed = items(&content)
            .into_iter()
            .filter(|(item, value)| secrets::is_exposed(item, value, &policy.sensitive));
        names.extend(exposed.map(|(item, _)| item.name));
    }
    names
}

fn summary(conversion: &Conversion, outcome: &Restored, terms: &Terms) -> String {
    let groups = words::count(conversion.groups, "group");
    let version = outcome.policy_version;
    if !outcome.policy_changed && outcome.changed.is_empty() {
        return format!(
            "Nothing to change: {groups} already in force, as policy version {version}."
        );
    }
    let labels = match outcome.changed.len() {
        0 => String::new(),
        nodes => format!(
            ", with changes to the label `{PIN_LABEL}` of {}",
            words::count(nodes, "node")
        ),
    };
    let object = format!("{groups} as policy version {version}{labels}");
    terms.conclusion("Imported", "import", object)
}
