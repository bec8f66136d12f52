//! `holdfast runs`: what a node's agent did lately.

use super::output::list::{Layout, List};
use crate::client::{Client, Method, Request};
use crate::engine::names::NodeName;
use crate::engine::runs::Run;
use crate::wording::cells;

const EXAMPLES: &str =
    "SERVED is what holdfast told the agent, and ENVIRONMENT where the agent says that it ran.
Only admins see ERROR.

Examples:
  holdfast runs web1.example.com
  holdfast runs web1.example.com --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The node
    name: NodeName,
    #[command(flatten)]
    layout: Layout,
}

/// Newest first.
pub(super) async fn fetch(client: &Client, name: &NodeName) -> anyhow::Result<Vec<Run>> {
    let request = Request::api(Method::GET, &["nodes", name.as_str(), "runs"])?;
    Ok(client.list(request).await?)
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let mut list = List::new(args.layout.format(), cells::RUN_HEADINGS);
    for run in fetch(client, &args.name).await? {
        list.push(&run, cells::of_run(&run))?;
    }
    list.finish(format!(
        "No run of {} has been reported. Results come from the report processor `holdfast`, or from Salt's engine.",
        args.name
    ))
}
