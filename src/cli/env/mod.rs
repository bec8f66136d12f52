//! `holdfast env`: the lists of environments that are really deployed.

mod folders;
mod sync;

use serde_json::json;

use super::arguments::Reason;
use super::output::list::{Cell, Layout, List};
use super::output::{self, Json, say, words};
use super::search;
use crate::client::{self, Client, Method, Request, Settings};
use crate::engine::node::Tool;
use crate::wire::environments::Environment;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the deployed environments
    #[command(after_help = "Examples:\n  holdfast env list --format csv")]
    List(Layout),
    /// Replace the list with what is deployed; from then on, no write may send nodes elsewhere
    Sync(sync::Args),
    /// Stop keeping a list, and its classes or states
    #[command(after_help = "Examples:\n  holdfast env clear --salt")]
    Clear(ClearArgs),
}

#[derive(clap::Args)]
pub struct ClearArgs {
    /// Salt's list instead of Puppet's
    #[arg(long)]
    salt: bool,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    json: Json,
}

pub async fn run(command: Command, connection: &client::Options) -> anyhow::Result<()> {
    let settings = Settings::for_person(connection)?;
    let client = &Client::new(&settings)?;
    match command {
        Command::List(layout) => list(layout, client).await,
        Command::Sync(args) => sync::run(args, client, &settings).await,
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

async fn clear(args: ClearArgs, client: &Client) -> anyhow::Result<()> {
    let tool = if args.salt { Tool::Salt } else { Tool::Puppet };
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
