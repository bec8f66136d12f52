//! `holdfast freeze`: keeps nodes on their last answers, for a while or until `thaw`.

use super::arguments::Expiry;
use super::change::{self, Waivers};
use crate::client::Client;
use crate::wire::nodes::changes::{Action, NewFreeze};

const EXAMPLES: &str = "A frozen node keeps its environment, classes, parameters and states, whatever the policy, pins and facts do.
The code in its environment, and Hiera's data, are not frozen.

Examples:
  holdfast freeze db1.example.com db2.example.com --for 2h --reason 'incident 4711'
  holdfast freeze --query 'group = \"databases\"' --max-changes 40
  holdfast nodes --source freeze";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    nodes: change::Nodes,
    #[command(flatten)]
    expiry: Expiry,
    /// Replace a freeze that someone else owns
    #[arg(long)]
    replace: bool,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let freeze = NewFreeze {
        reason: None,
        expires_at: args.expiry.until,
        expires_in: args.expiry.seconds,
    };
    let waivers = Waivers {
        allow_new: false,
        replace: args.replace,
    };
    change::run(client, Action::Freeze(freeze), args.nodes, waivers).await
}
