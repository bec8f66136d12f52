//! `holdfast forget`: drops the records of nodes, and keeps their events.

use super::change::{self, Waivers};
use super::exit::Exit;
use crate::client::Client;
use crate::engine::names::NodeName;
use crate::wire::changes::Action;

const EXAMPLES: &str = "Examples:
  holdfast forget web1.example.com --reason 'rebuilt as a database server'
  holdfast forget --query 'last_seen < \"90d\"' --dry-run";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The nodes
    #[arg(value_name = "NAME")]
    names: Vec<NodeName>,
    #[command(flatten)]
    options: change::Options,
}

pub async fn run(Args { names, options }: Args, client: &Client) -> anyhow::Result<Exit> {
    change::run(client, Action::Forget, names, options, Waivers::default()).await
}
