//! `holdfast env sync`: tells holdfast what is deployed.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::folders;
use crate::cli::arguments::Reason;
use crate::cli::output::{self, DRY_RUN, Json, list, progress, say, words};
use crate::cli::{compiler, exit, files};
use crate::client::{Client, Method, PuppetServer, Request, Settings};
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::formats;
use crate::wire::code::{ClassList, CodeChange};
use crate::wire::environments::{EnvironmentList, EnvironmentSync};
use crate::wording::code;

const EXAMPLES: &str = "Nodes that a deployment has broken stay as they are, and are listed.

Examples:
  holdfast env sync --server https://puppet.example.com:8140
  holdfast env sync /etc/puppetlabs/code/environments /srv/team/environments
  holdfast env sync --salt --states /srv/salt
  holdfast env sync --salt --file saltenvs.txt --dry-run

In r10k.yaml:
  postrun: [/usr/bin/holdfast, env, sync, --server, 'https://puppet.example.com:8140']";

/// Puppet Server parses every manifest of an environment for one request.
const SERVER_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders that hold a folder for each environment
    #[arg(value_name = "DIR", required_unless_present_any = ["file", "server"])]
    dirs: Vec<PathBuf>,
    /// Take the names from this file instead, one on each line; `-` is standard input
    #[arg(long, short, conflicts_with = "dirs")]
    file: Option<PathBuf>,
    /// Ask this Puppet Server instead, and keep each environment's classes too
    #[arg(long, value_name = "URL", conflicts_with_all = ["dirs", "file", "salt"])]
    server: Option<String>,
    /// The ssldir to use for Puppet Server [default: the one used for holdfast, else this host's]
    #[arg(long, value_name = "DIR", requires = "server")]
    server_ssldir: Option<PathBuf>,
    /// Which certificate to show Puppet Server, if that ssldir holds several
    #[arg(long, value_name = "NAME", requires = "server")]
    server_certname: Option<String>,
    /// Salt's list instead of Puppet's
    #[arg(long)]
    salt: bool,
    /// Keep each environment's states too; the folders must hold all of them
    #[arg(long, requires = "salt", conflicts_with = "file")]
    states: bool,
    /// Show what would happen to the list of environments, and change nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    json: Json,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    synced: EnvironmentSync,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    code: Vec<CodeChange>,
}

impl Args {
    fn tool(&self) -> Tool {
        if self.salt { Tool::Salt } else { Tool::Puppet }
    }

    async fn send_code(
        &self,
        client: &Client,
        name: &EnvName,
        list: &impl Serialize,
    ) -> anyhow::Result<CodeChange> {
        let noun = if self.salt { "states" } else { "classes" };
        let route = ["environments", self.tool().as_str(), name.as_str(), noun];
        let request = Request::api(Method::PUT, &route)?
            .optional_query("reason", self.reason.text.as_ref())
            .repeatable();
        Ok(client.json(request.json(list)?).await?)
    }
}

pub async fn run(args: Args, client: &Client, settings: &Settings) -> anyhow::Result<()> {
    let connect = |url| {
        let (ssldir, certname) = (args.server_ssldir.clone(), args.server_certname.clone());
        let certificates = compiler::puppet_certificates(settings, ssldir, certname);
        PuppetServer::new(
            url,
            certificates,
            settings.timeout.unwrap_or(SERVER_TIMEOUT),
        )
    };
    let server = args.server.as_deref().map(connect).transpose()?;
    let mut names = BTreeSet::new();
    if let Some(server) = &server {
        let listed = server.environments().await?.environments;
        names.extend(
            listed
                .keys()
                .flat_map(|name| name.parse().and_then(EnvName::for_puppet)),
        );
    }
    if let Some(path) = &args.file {
        names.extend(files::parse(path, formats::names::read_environments)?);
    }
    for dir in &args.dirs {
        names.extend(folders::environments_in(dir, args.salt)?);
    }

    // The code goes first, so that a new environment is never on the list unchecked.
    let mut code = Vec::new();
    for name in names.iter().filter(|_| !args.dry_run) {
        if let Some(server) = &server {
            let list = progress::during("reading classes", classes_of(server, name)).await?;
            code.push(args.send_code(client, name, &list).await?);
        } else if args.states {
            let list = folders::states_of(&args.dirs, name);
            code.push(args.send_code(client, name, &list).await?);
        }
    }
    let total = names.len();
    let deployed = EnvironmentList {
        names: names.into_iter().collect(),
        reason: args.reason.text.clone(),
        dry_run: args.dry_run,
    };
    let request = Request::api(Method::PUT, &["environments", args.tool().as_str()])?;
    let synced = progress::during("syncing", client.json(request.json(&deployed)?)).await?;
    let outcome = Outcome { synced, code };
    match args.json.wanted {
        true => output::json(&outcome),
        false => Ok(print(&outcome, total, &args)?),
    }
}

/// One environment that cannot be read must not keep the others from being synced, nor leave its old list to refuse writes.
async fn classes_of(server: &PuppetServer, name: &EnvName) -> anyhow::Result<ClassList> {
    let incomplete = |cause: String| {
        exit::warn(format!("the list of `{name}` is incomplete: {cause}"));
    };
    match server.classes(name).await {
        Ok(classes) => {
            let broken = Vec::from_iter(classes.broken_files());
            if !broken.is_empty() {
                let files = words::first_few(&broken, 3, broken.len() as u64);
                incomplete(format!("Puppet Server cannot parse {files}"));
            }
            Ok(classes.list())
        }
        Err(error) if error.is_denied => Err(error.into()),
        Err(error) => {
            incomplete(error.to_string());
            Ok(ClassList::default())
        }
    }
}

fn print(Outcome { synced, code }: &Outcome, total: usize, args: &Args) -> std::io::Result<()> {
    let has = if args.dry_run { "would have" } else { "has" };
    let total = words::count(total, "environment");
    let is_same = synced.added.is_empty() && synced.removed.is_empty();
    let ending = if is_same { ", as before." } else { "." };
    say!("{}'s list {has} {total}{ending}", words::tool(args.tool()))?;
    for (heading, names) in [("New", &synced.added), ("Gone", &synced.removed)] {
        if !names.is_empty() {
            say!("{heading}: {}", words::joined(names))?;
        }
    }
    for change in code.iter().filter(|it| it.changed) {
        say!("{}", code::change(change))?;
    }
    if let unpinned @ [_, ..] = synced.unpinned.as_slice() {
        let nodes = words::first_few(unpinned, 10, unpinned.len() as u64);
        say!("Pins that end with their environment: {nodes}")?;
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
    if !synced.unknown.is_empty() {
        say!()?;
        say!("Nodes get what their environment lacks, so their runs fail:")?;
        list::table(
            "  ",
            synced.unknown.iter().map(|it| vec![code::unknown(it)]),
        )?;
        say!("`holdfast nodes 'warning = \"unknown_class\"'` lists them all.")?;
    }
    if args.dry_run {
        say!("{DRY_RUN}")?;
    }
    Ok(())
}
