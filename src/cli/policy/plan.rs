//! `holdfast policy plan`: a summary first, and the nodes on request.

use std::io;
use std::path::PathBuf;

use super::file::{self, PartChoice};
use super::history::hunks;
use crate::cli::arguments::AllowUnknown;
use crate::cli::exit::{self, Exit, ignore_closed_pipe};
use crate::cli::output::{self, Json, list, progress, say, words};
use crate::client::{Client, Method, Request};
use crate::engine::node::Tool;
use crate::formats::document;
use crate::wire::policy::{Plan, PlannedChange, PlannedMove, PlannedNode, Tally};
use crate::wording::{code, rollouts};

const EXAMPLES: &str = "It exits with 3 if nodes would get a class, a parameter or a state that their environment surely lacks.

Examples:
  holdfast policy plan policy.yaml
  holdfast policy plan policy.yaml --list --diff
  holdfast policy plan policy.yaml --json --exit-code";

/// The most that the server lists.
const MAX_LISTED: usize = 100_000;
const ROWS_IN_SUMMARY: usize = 15;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The policy, in YAML or JSON, or a folder of such files; `-` is standard input
    file: PathBuf,
    /// Exit with 3 if any node would move or change
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    view: View,
}

/// What to plan, and how much of the plan to show.
#[derive(clap::Args)]
pub struct View {
    #[command(flatten)]
    pub part: PartChoice,
    /// List every affected node, and how many nodes each group has
    #[arg(long, short)]
    list: bool,
    /// Show how the document changes
    #[arg(long, short)]
    diff: bool,
    #[command(flatten)]
    pub allow_unknown: AllowUnknown,
    #[command(flatten)]
    pub json: Json,
}

/// The policy to plan or apply.
pub enum Proposal {
    Document(String),
    Version(i64),
}

pub fn with_document(request: Request, text: &str) -> Request {
    let media_type = match document::is_json(text) {
        true => "application/json",
        false => "application/yaml",
    };
    request.body(media_type, text.to_owned())
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<Exit> {
    let text = file::document(&args.file, &args.view.part, client).await?;
    let plan = fetch(client, &Proposal::Document(text), &args.view).await?;
    match args.view.json.wanted {
        true => ignore_closed_pipe(output::json(&plan))?,
        false => ignore_closed_pipe(print(&plan, &args.view))?,
    }
    if let Err(refusal) = require_known(&plan, &args.view) {
        exit::complain(refusal);
        return Ok(Exit::Findings);
    }
    Ok(Exit::findings_if(
        args.exit_code && plan.moved + plan.changed > 0,
    ))
}

/// Fails where the server would refuse to apply the plan.
pub fn require_known(plan: &Plan, view: &View) -> anyhow::Result<()> {
    let Some(first) = plan.unknown.iter().find(|it| it.complete) else {
        return Ok(());
    };
    anyhow::ensure!(
        view.allow_unknown.given,
        "this policy cannot be applied without `--allow-unknown`: {}{}",
        code::lacks(&first.environment, &first.item),
        code::did_you_mean(first.suggestion.as_deref())
    );
    Ok(())
}

pub async fn fetch(client: &Client, proposal: &Proposal, view: &View) -> anyhow::Result<Plan> {
    let request = Request::api(Method::POST, &["policy", "plan"])?
        .optional_query("part", view.part.name.as_ref())
        .optional_query("list", view.list.then_some(MAX_LISTED))
        .repeatable();
    let request = match proposal {
        Proposal::Document(text) => with_document(request, text),
        Proposal::Version(version) => request.query("version", version),
    };
    Ok(progress::during("planning", client.json(request)).await?)
}

pub fn print(plan: &Plan, view: &View) -> io::Result<()> {
    if let Some(exposure) = &plan.exposure {
        say!("Warning: {exposure}")?;
        say!()?;
    }
    print_headline(plan)?;
    let limit = if view.list {
        usize::MAX
    } else {
        ROWS_IN_SUMMARY
    };
    let moves = plan.moves.iter().map(|step| {
        let why = format!("by {}", words::source(step.source, step.group.as_deref()));
        row(&step.nodes, route(step), why)
    });
    section("Moves:", moves.collect(), limit)?;
    let changes = |all: &[PlannedChange]| {
        let line = |it: &PlannedChange| row(&it.nodes, words::item(&it.item), words::effect(it));
        all.iter().map(line).collect()
    };
    section(
        "Classes, parameters and states:",
        changes(&plan.changes),
        limit,
    )?;
    let rollouts = plan.rollouts.iter().map(|it| {
        vec![
            it.group.clone(),
            rollouts::standing(it.state, it.percent),
            rollouts::planned(it),
        ]
    });
    section("Roll-outs:", rollouts.collect(), limit)?;
    let masks = plan.masks.iter().map(|step| {
        let why = format!("kept by {}", step.source.as_str());
        row(&step.nodes, route(step), why)
    });
    section(
        "Masked, so these nodes stay where they are:",
        masks.collect(),
        limit,
    )?;

    let masked = changes(&plan.masked_changes);
    section(
        "Masked by freezes, so these changes do not happen:",
        masked,
        limit,
    )?;
    let unknown = plan.unknown.iter().map(|it| vec![code::unknown(it)]);
    section("Not in the deployed code:", unknown.collect(), limit)?;

    if plan.nodes > 0 && !plan.unmatched_groups.is_empty() {
        let names = &plan.unmatched_groups;
        say!()?;
        let shown = words::first_few(names, limit, names.len() as u64);
        say!("Groups that match no node: {shown}")?;
    }
    if view.list {
        let groups = plan.groups.iter().map(|group| {
            let name = format!("{}{}", "  ".repeat(group.depth), group.name);
            vec![name, words::count(group.count, "node")]
        });
        section("Groups:", groups.collect(), limit)?;
        print_nodes(&plan.items)?;
    }
    if view.diff && !plan.diff.is_empty() {
        say!()?;
        say!("The document:")?;
        output::block("  ", hunks(&plan.diff))?;
    }
    output::warnings(
        plan.warnings
            .iter()
            .filter(|it| Some(*it) != plan.exposure.as_ref()),
    )
}

fn print_headline(plan: &Plan) -> io::Result<()> {
    let version = plan.base_version;
    if plan.diff.is_empty() {
        return say!("This document is already in force, as version {version}.");
    }
    let known = words::count(plan.nodes, "known node");
    let opening = format!("Plan for {known}, against version {version}:");
    let effects = [
        (plan.moved, "to move"),
        (
            plan.changed,
            "to stay, with other classes, parameters or states",
        ),
        (
            plan.masked,
            "kept from moving by a pin, an assignment, a hold or a freeze",
        ),
    ];
    if effects.iter().all(|(count, _)| *count == 0) {
        return say!("{opening} none is affected.");
    }
    say!("{opening}")?;
    let effects = effects.iter().filter(|(count, _)| *count > 0);
    list::table(
        "  ",
        effects.map(|(count, effect)| vec![count.to_string(), (*effect).to_owned()]),
    )
}

fn route(step: &PlannedMove) -> String {
    let [from, to] = [&step.from, &step.to].map(|name| words::environment(name.as_ref()));
    match from == to {
        true => format!("in {from}"),
        false => format!("{from} -> {to}"),
    }
}

fn row(nodes: &Tally, what: String, how: String) -> Vec<String> {
    let examples = words::first_few(&nodes.examples, 2, nodes.count);
    vec![words::count(nodes.count, "node"), what, how, examples]
}

fn section(heading: &str, rows: Vec<Vec<String>>, limit: usize) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let left_out = rows.len().saturating_sub(limit);
    say!()?;
    say!("{heading}")?;
    list::table("  ", rows.into_iter().take(limit))?;
    if left_out > 0 {
        say!("  and {left_out} more, which --list shows")?;
    }
    Ok(())
}

fn print_nodes(nodes: &[PlannedNode]) -> io::Result<()> {
    if !nodes.is_empty() {
        say!()?;
        say!("Nodes:")?;
    }
    for node in nodes {
        let name = match node.tool {
            Tool::Puppet => node.name.to_string(),
            Tool::Salt => format!("{} (Salt)", node.name),
        };
        let [before, after] = [&node.before, &node.after].map(words::candidate);
        match &node.masked {
            Some(masked) if masked.environment == node.after.environment => {
                say!("  {name}: stays in {after}, without the changes")?
            }
            Some(masked) => say!(
                "  {name}: stays in {after}, not {}",
                words::candidate(masked)
            )?,
            None if node.before.environment == node.after.environment => {
                say!("  {name}: stays in {after}")?
            }
            None => say!("  {name}: {before} -> {after}")?,
        }
        for fact in words::telling(&node.facts) {
            say!("      {} is {}", fact.path, words::fact(&fact.new))?;
        }
        for change in &node.changes {
            say!("      {}", words::difference(change))?;
        }
    }
    Ok(())
}
