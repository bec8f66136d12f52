//! `holdfast release`: ends the hold on nodes whose rules looped.

use super::change::{self, Waivers};
use super::exit::Exit;
use crate::client::Client;
use crate::engine::names::NodeName;
use crate::wire::changes::Action;

const EXAMPLES: &str = "Examples:
  holdfast release web1.example.com --reason 'the fact now ships in both environments'
  holdfast release --query 'source = \"hold\"' --dry-run";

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
    change::run(client, Action::Release, names, options, Waivers::default()).await
}
