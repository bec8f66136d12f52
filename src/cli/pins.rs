//! `holdfast pins`: who has pinned what, why, and for how long.

use chrono::{DateTime, Utc};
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

const HAS_PIN: &str = "pin.environment is not null or pin.scheduled is not null";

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
    /// Only for a scheduled pin.
    #[serde(skip_serializing_if = "Option::is_none")]
    starts_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    until_deleted: bool,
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
    let rules = std::iter::once(HAS_PIN.to_owned()).chain(args.rule);
    let request = Request::api(Method::GET, &["nodes"])?
        .optional_query("query", search::all_of(rules.collect()));
    let format = args.layout.format();
    let headings = ["name", "environment", "owner", "pinned", "ends", "reason"];
    let mut list = List::new(format, headings);
    search::each(client, request, None, |node: NodeSummary| {
        let is_wanted = |it: &Pinned| args.owner.as_ref().is_none_or(|name| *name == it.pin.owner);
        let mut pins = pins_of(node).filter(is_wanted);
        pins.try_for_each(|pinned| list.push(&pinned, cells(&pinned, format)))
    })
    .await?;
    list.finish(if_empty)
}

fn pins_of(node: NodeSummary) -> impl Iterator<Item = Pinned> {
    let present = node
        .pin
        .map(|pin| (pin, None, node.overrides.until_deleted));
    let scheduled = node.overrides.scheduled_pin;
    let scheduled = scheduled.map(|it| (it.begun(), Some(it.starts_at), it.until_deleted));
    let both = present.into_iter().chain(scheduled);
    both.map(move |(pin, starts_at, until_deleted)| Pinned {
        name: node.name.clone(),
        pin,
        starts_at,
        until_deleted,
        warnings: node.warnings.clone(),
    })
}

fn cells(pinned: &Pinned, format: Format) -> [Cell; 6] {
    let (pin, is_table) = (&pinned.pin, format == Format::Table);
    let is_gone = pinned.warnings.iter().any(|it| it.kind == "undeployed");
    let remark = match pinned.starts_at {
        Some(_) if is_table => " (scheduled)",
        None if is_table && is_gone => " (not deployed)",
        _ => "",
    };
    [
        Cell::text(&pinned.name),
        Cell::Text(format!("{}{remark}", pin.environment)),
        Cell::text(&pin.owner),
        Cell::Relative(pin.created_at),
        match pin.expires_at {
            None if is_table && pinned.until_deleted => Cell::text("when deleted"),
            None if is_table => Cell::text("never"),
            end => Cell::relative(end),
        },
        Cell::optional(pin.reason.as_ref()),
    ]
}
