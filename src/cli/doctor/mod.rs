//! `holdfast doctor`: finds out, on a compiler, where a change of environment comes from. It changes nothing.

mod account;
mod answers;
mod files;
mod findings;
mod hiera;
mod layout;
mod reports;
mod service;
mod wiring;

use std::path::PathBuf;

use account::Account;
use findings::Findings;
use layout::Layout;

use super::compiler::Folders;
use super::exit::{Exit, ignore_closed_pipe};
use super::output::{self, Json};
use crate::client;
use crate::engine::names::NodeName;

const EXAMPLES: &str = "Examples:
  holdfast doctor
  holdfast doctor web1.example.com";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also compare this node's answers with and without its saved facts
    name: Option<NodeName>,
    /// Puppet Server's puppet.conf [default: the usual places]
    #[arg(long, value_name = "FILE")]
    puppet_conf: Option<PathBuf>,
    /// Puppet Server's vardir [default: from puppetserver.conf]
    #[arg(long, value_name = "DIR")]
    vardir: Option<PathBuf>,
    /// Puppet Server's codedir [default: from puppetserver.conf]
    #[arg(long, value_name = "DIR")]
    codedir: Option<PathBuf>,
    /// The user that Puppet Server runs as [default: the owner of the vardir]
    #[arg(long)]
    user: Option<String>,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, connection: &client::Options) -> anyhow::Result<Exit> {
    let name = args.name.as_ref().map(NodeName::as_str);
    let mut findings = Findings::default();

    let layout = Layout::find(args.puppet_conf, args.vardir, args.codedir, &mut findings);
    let account = Account::of_server(args.user.as_deref(), &layout.vardir)?;
    let wiring = wiring::check(&layout, &account, &mut findings);
    let mut exit = None;
    match wiring.settings(args.folders.options(connection), &account, &mut findings) {
        Ok(settings) => {
            files::check_access(&settings, &account, &mut findings);
            // What only answers need.
            let mut asking = Findings::default();
            files::check_cache(&settings, &account, &mut asking);
            let report =
                files::check_facts(&settings, &wiring, &layout, &account, name, &mut asking);
            findings.extend(asking, !wiring.is_watching);
            match service::connect(&settings, &mut findings).await {
                Ok(client) => {
                    let mut asking = Findings::default();
                    service::check_node(&client, &layout, name, &mut asking).await;
                    if let Some(name) = name {
                        answers::compare(&client, &settings, name, report.as_ref(), &mut asking)
                            .await;
                    }
                    findings.extend(asking, !wiring.is_watching);
                }
                Err(unusable) => exit = Some(unusable),
            }
        }
        Err(error) => findings.problem("settings", error, "correct the client's settings"),
    }
    match args.json.wanted {
        true => ignore_closed_pipe(output::json(&findings))?,
        false => ignore_closed_pipe(findings.print())?,
    }
    Ok(exit.unwrap_or(Exit::findings_if(findings.problems() > 0)))
}
