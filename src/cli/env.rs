//! `holdfast env`: the lists of environments that are really deployed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::json;

use super::arguments::Reason;
use super::exit::{self};
use super::output::list::{self, Cell, Layout, List};
use super::output::{self, DRY_RUN, Json, progress, say, words};
use super::{files, search};
use crate::client::{Client, Method, Request};
use crate::engine::names::{EnvName, quoted};
use crate::engine::node::Tool;
use crate::formats;
use crate::wire::environments::{Environment, EnvironmentList, EnvironmentSync};

/// Files that mark a folder as one environment, whose own folders are not environments.
const ENVIRONMENT_FILES: [&str; 4] = [
    "environment.conf",
    "Puppetfile",
    "manifests/site.pp",
    "top.sls",
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the deployed environments
    #[command(after_help = "Examples:\n  holdfast env list --format csv")]
    List(Layout),
    /// Replace the list with the folders in DIR; from then on, other names are refused
    #[command(
        after_help = "Nodes in a deleted environment stay there, and are listed.

Examples:
  holdfast env sync /etc/puppetlabs/code/environments
  holdfast env sync --salt --file saltenvs.txt --dry-run

In r10k.yaml:
  postrun: [/usr/bin/holdfast, env, sync, /etc/puppetlabs/code/environments]"
    )]
    Sync(SyncArgs),
    /// Stop keeping a list
    #[command(after_help = "Examples:\n  holdfast env clear --salt")]
    Clear(ListChange),
}

#[derive(clap::Args)]
pub struct SyncArgs {
    /// The folder that holds a folder for each environment
    #[arg(required_unless_present = "file")]
    dir: Option<PathBuf>,
    /// Take the names from this file instead, one on each line; `-` is standard input
    #[arg(long, short, conflicts_with = "dir")]
    file: Option<PathBuf>,
    /// Show what would happen, and change nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    change: ListChange,
}

#[derive(clap::Args)]
pub struct ListChange {
    /// Salt's list instead of Puppet's
    #[arg(long)]
    salt: bool,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    json: Json,
}

impl ListChange {
    fn tool(&self) -> Tool {
        if self.salt { Tool::Salt } else { Tool::Puppet }
    }
}

pub async fn run(command: Command, client: &Client) -> anyhow::Result<()> {
    match command {
        Command::List(layout) => list(layout, client).await,
        Command::Sync(args) => sync(args, client).await,
        Command::Clear(args) => clear(args, client).await,
    }
}

async fn list(layout: Layout, client: &Client) -> anyhow::Result<()> {
    let mut list = List::new(layout.format(), ["name", "puppet", "salt"]);
    let request = Request::api(Method::GET, &["environments"])?;
    search::each(client, request, None, |environment: Environment| {
        let cells = [
            Cell::text(&environment.name),
            Cell::optional(environment.puppet.then_some("yes")),
            Cell::optional(environment.salt.then_some("yes")),
        ];
        list.push(&environment, cells)
    })
    .await?;
    list.finish("No list is kept, so any name is accepted. `holdfast env sync DIR` starts one.")
}

async fn sync(args: SyncArgs, client: &Client) -> anyhow::Result<()> {
    let names = match &args.file {
        Some(path) => BTreeSet::from_iter(files::parse(path, formats::names::read_environments)?),
        None => environments_in(&args.dir.unwrap_or_default())?,
    };
    let (tool, total) = (args.change.tool(), names.len());
    let deployed = EnvironmentList {
        names: names.into_iter().collect(),
        reason: args.change.reason.text,
        dry_run: args.dry_run,
    };
    let request = Request::api(Method::PUT, &["environments", tool.as_str()])?.json(&deployed)?;
    let synced: EnvironmentSync = progress::during("syncing", client.json(request)).await?;
    if args.change.json.wanted {
        return output::json(&synced);
    }

    let has = if args.dry_run { "would have" } else { "has" };
    let total = words::count(total, "environment");
    let is_same = synced.added.is_empty() && synced.removed.is_empty();
    let ending = if is_same { ", as before." } else { "." };
    say!("{}'s list {has} {total}{ending}", words::tool(tool))?;
    for (heading, names) in [("New", &synced.added), ("Gone", &synced.removed)] {
        if !names.is_empty() {
            say!("{heading}: {}", words::joined(names))?;
        }
    }
    if !synced.stranded.is_empty() {
        let nodes = words::count(synced.stranded.len(), "node");
        say!()?;
        say!("Left in an environment that is not deployed, until someone moves them ({nodes}):")?;
        let rows = synced.stranded.iter().map(|node| {
            let by = node.owner.as_ref().map(|owner| format!(" by {owner}"));
            let source = format!("{}{}", node.source.as_str(), by.unwrap_or_default());
            vec![node.name.to_string(), node.environment.to_string(), source]
        });
        list::table("  ", rows)?;
    }
    if args.dry_run {
        say!("{DRY_RUN}")?;
    }
    Ok(())
}

fn environments_in(dir: &Path) -> anyhow::Result<BTreeSet<EnvName>> {
    let shown = dir.display();
    if let Some(file) = ENVIRONMENT_FILES
        .iter()
        .find(|file| dir.join(file).exists())
    {
        bail!("`{shown}` holds `{file}`, so it is one environment; give the folder above it");
    }
    let entries: Vec<_> = std::fs::read_dir(dir)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot list `{shown}`"))?;
    let mut names = BTreeSet::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        // Follows links, since deployments are often switched by one.
        let is_folder = match entry.path().metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => false,
            found => found
                .with_context(|| format!("cannot read {} in `{shown}`", quoted(&name)))?
                .is_dir(),
        };
        if !is_folder || name.starts_with('.') || name == "lost+found" {
            continue;
        }
        match name.parse() {
            Ok(name) => drop(names.insert(name)),
            Err(_) => exit::warn(format!(
                "skipped {}, which is not a legal environment name",
                quoted(&name)
            )),
        }
    }
    ensure!(
        !names.is_empty(),
        "`{shown}` holds no environments, so the list stays as it is; to stop keeping one, run `holdfast env clear`"
    );
    Ok(names)
}

async fn clear(args: ListChange, client: &Client) -> anyhow::Result<()> {
    let tool = args.tool();
    let request = Request::api(Method::DELETE, &["environments", tool.as_str()])?
        .optional_query("reason", args.reason.text);
    client.send(request).await?;
    if args.json.wanted {
        return output::json(&json!({"cleared": tool}));
    }
    Ok(say!(
        "No list of {}'s environments is kept any more.",
        words::tool(tool)
    )?)
}
