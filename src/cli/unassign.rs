//! `holdfast unassign`: removes the lasting record of nodes, or parts of it.

use serde_json::{Map, Value};

use super::change::{self};
use crate::client::Client;
use crate::engine::names::ClassName;
use crate::wire::nodes::changes::Action;

const EXAMPLES: &str = "Unless you name parts, the whole assignment is removed.

Examples:
  holdfast unassign db1.example.com
  holdfast unassign db1.example.com --environment --label role";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Remove the environment
    #[arg(long, short, alias = "env")]
    environment: bool,
    /// Remove this label
    #[arg(long, short, value_name = "KEY")]
    label: Vec<String>,
    /// Remove this class, with its parameters
    #[arg(long, short)]
    class: Vec<ClassName>,
    /// Remove this parameter
    #[arg(long, short, alias = "param", value_name = "KEY")]
    parameter: Vec<String>,
    /// Remove the states
    #[arg(long)]
    states: bool,
    #[command(flatten)]
    nodes: change::Nodes,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let mut patch = Map::new();
    for (part, removed) in [("environment", args.environment), ("states", args.states)] {
        if removed {
            patch.insert(part.to_owned(), Value::Null);
        }
    }
    let classes = args.class.iter().map(ClassName::to_string).collect();
    for (part, keys) in [
        ("labels", args.label),
        ("classes", classes),
        ("parameters", args.parameter),
    ] {
        if !keys.is_empty() {
            let removals = keys.into_iter().map(|key| (key, Value::Null));
            patch.insert(part.to_owned(), removals.collect());
        }
    }
    let action = if patch.is_empty() {
        Action::Unassign
    } else {
        Action::Patch(patch)
    };
    change::plain((action, args.nodes), client).await
}
