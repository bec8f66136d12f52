//! `holdfast doctor`: finds out, on a compiler, where a change of environment comes from. It changes nothing.

mod answers;
mod files;
mod findings;
mod hiera;
mod reports;
mod service;
mod wiring;

use findings::Findings;

use super::compiler::Folders;
use super::compiler::account::Account;
use super::compiler::layout::{Layout, Places};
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
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, connection: &client::Options) -> anyhow::Result<Exit> {
    let name = args.name.as_ref().map(NodeName::as_str);
    let flags = args.folders.options(connection);
    let variable = |name: &str| std::env::var(name).ok();
    examine(&args.places, name, flags, &variable, args.json).await
}

/// Checks what Puppet Server gets, without the flags and variables of whoever has just set it up.
pub async fn check_setup(places: &Places) -> anyhow::Result<Exit> {
    let (flags, json) = (client::Options::default(), Json { wanted: false });
    examine(places, None, flags, &|_| None, json).await
}

async fn examine(
    places: &Places,
    name: Option<&str>,
    flags: client::Options,
    variable: &dyn Fn(&str) -> Option<String>,
    json: Json,
) -> anyhow::Result<Exit> {
    let mut findings = Findings::default();
    let layout = Layout::find(places);
    let account = Account::of_server(places.user.as_deref(), &layout.vardir)?;
    let wiring = wiring::check(&layout, &account, &mut findings);
    let mut exit = None;
    match wiring.settings(flags, variable, &account, &mut findings) {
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
    match json.wanted {
        true => ignore_closed_pipe(output::json(&findings))?,
        false => ignore_closed_pipe(findings.print())?,
    }
    Ok(exit.unwrap_or(Exit::findings_if(findings.problems() > 0)))
}
