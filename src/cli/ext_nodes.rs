//! `holdfast ext-nodes`: the command behind Salt's stock `ext_nodes` adapter.

use std::time::Duration;

use super::exit::{self, Exit};
use super::output::{self, Json};
use crate::client::{self, Client, Method, Request, Settings};
use crate::formats::document;
use crate::wire::reports::STALE_HEADER;

const EXAMPLES: &str = "It sends no grains, and counts as the minion's check-in.

Examples:
  holdfast ext-nodes web1.example.com";

/// A worker of the Salt master waits for this command.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The minion id
    id: String,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, connection: &client::Options) -> anyhow::Result<Exit> {
    let mut settings = Settings::load(connection)?;
    settings.timeout.get_or_insert(DEFAULT_TIMEOUT);
    let request = Request::new(Method::GET, &["minion", &args.id])?.query("format", "ext_nodes");
    let response = Client::new(&settings)?.send(request).await?;
    if response.header(STALE_HEADER).is_some() {
        exit::warn("holdfast has lost its database, so this is the last answer it served");
    }
    if args.json.wanted {
        output::json(&document::parse::<serde_json::Value>(&response.text())?)?;
    } else {
        output::document(&format!("{}\n", response.text().trim_end()))?;
    }
    Ok(Exit::Success)
}
