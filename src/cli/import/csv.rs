//! `holdfast import csv`: environments and labels from a spreadsheet.

use std::path::PathBuf;

use serde_json::{Map, json};

use super::assignments::{self, Origin};
use super::terms::{Terms, refuse};
use crate::cli::exit::warn;
use crate::cli::files;
use crate::cli::output::words;
use crate::client::{self, Client};
use crate::engine::names::NodeName;
use crate::formats::spreadsheet::{self, Hints, NodeRow, Sheet};
use crate::wire::nodes::changes::{Action, NodeAction};

const EXAMPLES: &str =
    "One column names the node, one may name its environment, and each other one is a label.
An empty cell leaves that part of the assignment as it is. One bad row stops the whole import.

Examples:
  holdfast import csv nodes.csv --dry-run
  holdfast import csv inventory.csv --name-column FQDN --ignore-column Notes";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The spreadsheet, saved as CSV; `-` is standard input
    file: PathBuf,
    /// The heading of the node names [default: name, certname, fqdn, host or the like]
    #[arg(long, value_name = "HEADING")]
    name_column: Option<String>,
    /// The heading of the environments [default: environment or env]
    #[arg(long, value_name = "HEADING")]
    environment_column: Option<String>,
    /// Make no label of this column; may be repeated
    #[arg(long, value_name = "HEADING")]
    ignore_column: Vec<String>,
    /// Accept a new name that looks like the short form of a known node
    #[arg(long)]
    allow_new: bool,
}

pub async fn run(args: Args, terms: &Terms, client: &Client) -> anyhow::Result<()> {
    let hints = Hints {
        name: args.name_column,
        environment: args.environment_column,
        ignored: args.ignore_column,
    };
    let file = files::name(&args.file);
    let refuse_file = |complaints: Vec<String>| {
        refuse(
            complaints
                .iter()
                .map(|complaint| format!("{file}: {complaint}")),
        )
    };
    let sheet = spreadsheet::read(&files::read(&args.file)?, &hints).map_err(refuse_file)?;
    sheet.doubts.iter().for_each(warn);
    let each = sheet.nodes.iter().map(patch).collect();
    match assignments::change(client, terms, Origin::Spreadsheet, each, args.allow_new).await {
        Ok(outcome) => assignments::print(outcome, terms)?,
        Err(error @ client::Error::Refused(_)) => {
            let message = error.to_string();
            let complaints = message.lines().map(|line| with_rows(line, &sheet));
            return Err(refuse_file(complaints.collect()));
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

fn patch((name, row): (&NodeName, &NodeRow)) -> NodeAction {
    let mut patch = Map::from_iter([("labels".to_owned(), json!(row.labels))]);
    if let Some(environment) = &row.environment {
        patch.insert("environment".to_owned(), json!(environment));
    }
    NodeAction {
        name: name.clone(),
        action: Action::Patch(patch),
    }
}

/// Adds to a refusal the line of the node or the environment that it names.
fn with_rows(refusal: &str, sheet: &Sheet) -> String {
    let subject = refusal.split('`').nth(1).unwrap_or_default();
    let mut lines: Vec<u64> = match sheet.nodes.get(subject) {
        Some(row) => vec![row.line],
        None => (sheet.nodes.values())
            .filter(|row| {
                row.environment
                    .as_ref()
                    .is_some_and(|name| name.as_str() == subject)
            })
            .map(|row| row.line)
            .collect(),
    };
    lines.sort_unstable();
    match lines[..] {
        [] => refusal.to_owned(),
        [line] => format!("line {line}: {refusal}"),
        _ => format!(
            "lines {}: {refusal}",
            words::first_few(&lines, 100, lines.len() as u64)
        ),
    }
}
