//! `holdfast unassign`: removes the lasting record of nodes, or parts of it.

use serde_json::{Map, Value};

use super::assign::split_class_parameter;
use super::change::{self};
use super::exit::warn;
use crate::client::Client;
use crate::engine::names::{ClassName, quoted};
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
    /// Remove this parameter of a class; the class stays
    #[arg(long, value_name = "CLASS::KEY")]
    class_parameter: Vec<String>,
    /// Remove this parameter
    #[arg(long, short, alias = "param", value_name = "KEY")]
    parameter: Vec<String>,
    /// Remove the states
    #[arg(long)]
    states: bool,
    /// Remove this key of Hiera data
    #[arg(long, value_name = "KEY")]
    data: Vec<String>,
    /// Stop taking away what the policy gives
    #[arg(long)]
    removals: bool,
    #[command(flatten)]
    nodes: change::Nodes,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let mut patch = Map::new();
    for (part, removed) in [
        ("environment", args.environment),
        ("states", args.states),
        ("remove", args.removals),
    ] {
        if removed {
            patch.insert(part.to_owned(), Value::Null);
        }
    }
    for key in args.parameter.iter().filter(|key| key.contains("::")) {
        warn(format!(
            "{} is taken for a top-scope variable; for a class's parameter, use `--class-parameter`",
            quoted(key)
        ));
    }
    let classes = args.class.iter().map(ClassName::to_string).collect();
    for (part, keys) in [
        ("labels", args.label),
        ("classes", classes),
        ("parameters", args.parameter),
        ("data", args.data),
    ] {
        if !keys.is_empty() {
            let removals = keys.into_iter().map(|key| (key, Value::Null));
            patch.insert(part.to_owned(), removals.collect());
        }
    }
    for key in &args.class_parameter {
        let (class, name) = split_class_parameter(key)?;
        if args.class.iter().all(|whole| whole.as_str() != class) {
            patch.entry("classes").or_insert(Value::Null)[class][name] = Value::Null;
        }
    }
    let action = if patch.is_empty() {
        Action::Unassign
    } else {
        Action::Patch(patch)
    };
    change::plain((action, args.nodes), client).await
}
