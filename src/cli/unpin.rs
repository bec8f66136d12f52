//! `holdfast unpin`: ends pins, so that nodes fall back to their assignment or the policy.

use super::change::{self, Waivers};
use super::exit::Exit;
use crate::client::Client;
use crate::engine::names::NodeName;
use crate::wire::changes::Action;

const EXAMPLES: &str = "Examples:
  holdfast unpin web1.example.com web2.example.com --reason merged
  holdfast unpin --query 'environment = \"feature_ntp\"' --dry-run";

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
    change::run(client, Action::Unpin, names, options, Waivers::default()).await
}
