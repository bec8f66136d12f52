//! `holdfast pins`: who has pinned what, why, and for how long.

use serde::Serialize;

use super::output::list::{Cell, Format, Layout, List};
use super::{arguments, search};
use crate::client::{Client, Method, Request};
use crate::engine::names::NodeName;
use crate::engine::node::Pin;
use crate::wire::nodes::{NodeSummary, Warning};

const EXAMPLES: &str = "Examples:
  holdfast pins
  holdfast pins --owner alice
  holdfast pins 'environment = \"feature_ntp\"' --format csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only the nodes that match this rule
    rule: Option<String>,
    /// Only this person's pins
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    #[command(flatten)]
    layout: Layout,
}

#[derive(Serialize)]
struct Pinned {
    name: NodeName,
    #[serde(flatten)]
    pin: Pin,
    warnings: Vec<Warning>,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    if let Some(rule) = &args.rule {
        arguments::check_rule(rule)?;
    }
    let if_empty = match (&args.rule, &args.owner) {
        (None, None) => "No node is pinned.",
        _ => "No pin matches.",
    };
    let rules = std::iter::once(search::equals("source", "pin")).chain(args.rule);
    let request = Request::api(Method::GET, &["nodes"])?
        .optional_query("query", search::all_of(rules.collect()));
    let format = args.layout.format();
    let headings = ["name", "environment", "owner", "pinned", "ends", "reason"];
    let mut list = List::new(format, headings);
    search::each(client, request, None, |node: NodeSummary| {
        let is_wanted = |pin: &Pin| args.owner.as_ref().is_none_or(|name| *name == pin.owner);
        let Some(pin) = node.pin.filter(is_wanted) else {
            return Ok(());
        };
        let mut environment = pin.environment.to_string();
        let is_gone = node.warnings.iter().any(|found| found.kind == "undeployed");
        if is_gone && format == Format::Table {
            environment += " (not deployed)";
        }
        let cells = [
            Cell::text(&node.name),
            Cell::Text(environment),
            Cell::text(&pin.owner),
            Cell::Relative(pin.created_at),
            match pin.expires_at {
                None if format == Format::Table => Cell::text("never"),
                end => Cell::relative(end),
            },
            Cell::optional(pin.reason.as_ref()),
        ];
        let pinned = Pinned {
            name: node.name,
            pin,
            warnings: node.warnings,
        };
        list.push(&pinned, cells)
    })
    .await?;
    list.finish(if_empty)
}
