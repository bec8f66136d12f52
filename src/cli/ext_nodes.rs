//! `holdfast ext-nodes`: the command behind Salt's stock `ext_nodes` adapter.

use super::exit::{self};
use super::output::{self, Json};
use crate::client::{Ask, Client, Options, Settings};
use crate::formats::document;

const EXAMPLES: &str = "It sends no grains, and counts as the minion's check-in.

Examples:
  holdfast ext-nodes web1.example.com";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The minion id
    id: String,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, connection: &Options) -> anyhow::Result<()> {
    let client = Client::new(&Settings::load(connection)?)?;
    let answer = client.ask(&args.id, Ask::ExtNodes).await?;
    if answer.stale {
        exit::warn("holdfast has lost its database, so this is the last answer it served");
    }
    if args.json.wanted {
        output::json(&document::parse::<serde_json::Value>(&answer.yaml)?)?;
    } else {
        output::document(&answer.yaml)?;
    }
    Ok(())
}
