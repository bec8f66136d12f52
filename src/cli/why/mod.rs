//! `holdfast why`: what a node gets and why, told as a colleague would tell it.

mod past;
mod present;
pub mod reasoning;
mod trouble;

use super::output::{self, Json};
use super::{arguments, search};
use crate::client::{Client, Method, Request};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::wire::nodes::{Explanation, HistoryEntry};

const EXAMPLES: &str = "Looking never counts as a check-in.

Examples:
  holdfast why web1.example.com
  holdfast why web1.example.com --all
  holdfast why web1.example.com --at '2026-01-05 14:00'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The node
    name: NodeName,
    /// Explain what it had been served at a past time: `2026-01-05 14:00` (UTC), RFC 3339, or an age such as `2d`
    #[arg(long, value_name = "TIME", value_parser = arguments::past_time)]
    at: Option<String>,
    /// Show how every group judged the node
    #[arg(long, short, conflicts_with = "at")]
    all: bool,
    /// Explain Salt's answer for a node that Puppet manages too
    #[arg(long)]
    salt: bool,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let name = &args.name;
    let about = |part| Request::api(Method::GET, &["nodes", name.as_str(), part]);
    let tool = args.salt.then_some(Tool::Salt);
    if let Some(at) = &args.at {
        let mut entries: Vec<HistoryEntry> = client.list(about("history")?.query("at", at)).await?;
        entries.retain(|entry| tool.is_none_or(|tool| tool == entry.tool));
        entries.sort_by_key(|entry| entry.tool);
        if args.json.wanted {
            output::json(&entries)?;
        } else {
            past::print(name, at, &entries)?;
        }
        return Ok(());
    }
    let request = about("explanation")?.optional_query("tool", tool.map(Tool::as_str));
    let explanation: Explanation = client.json(request).await?;
    if args.json.wanted {
        output::json(&explanation)?;
    } else if explanation.known {
        trouble::print(client, &explanation).await?;
        present::print(&explanation, None, args.all)?;
    } else {
        let meant = search::similar_name(client, name).await;
        present::print(&explanation, meant.as_ref(), args.all)?;
    }
    Ok(())
}
