//! `holdfast nodes`: searches and counts the fleet, now or in the past.

use std::num::NonZeroUsize;

use super::arguments::{self, Setting};
use super::exit::{Exit, Pointed};
use super::output::list::{Cell, Format, Layout, List};
use super::output::{self, progress, say, words};
use super::search;
use crate::client::{Client, Method, Request};
use crate::engine::names::{EnvName, NodeName, closest, quoted};
use crate::engine::rule::{Path, Root};
use crate::engine::status::{Source, Status};
use crate::wire::nodes::{Counts, NodeSummary};
use crate::wording::cells;

const EXAMPLES: &str = "ENVIRONMENT is what a node would get now, and SERVED what it got last.

Examples:
  holdfast nodes 'facts.os.family = \"Debian\" and name ~ \"^web\"'
  holdfast nodes --environment canary --columns facts.os.release.full,labels.role
  holdfast nodes --count-by environment,run.outcome
  holdfast nodes --environment development --at '2026-01-05 14:00' --format csv";

const PAST_HEADINGS: [&str; 7] = [
    "name",
    "environment",
    "source",
    "cause",
    "by",
    "when",
    "reason",
];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// Answer for a past time: `2026-01-05 14:00` (UTC), RFC 3339, or an age such as `2d`
    #[arg(long, value_name = "TIME", value_parser = arguments::past_time)]
    at: Option<String>,
    /// Add a column for each of these paths, separated by commas
    #[arg(long, short, alias = "column", value_name = "PATHS")]
    columns: Vec<String>,
    /// Only the nodes that have not yet been served the environment they would get now
    #[arg(long, conflicts_with_all = ["at", "limit"])]
    pending: bool,
    /// List at most this many
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Print only the names
    #[arg(long, conflicts_with_all = ["columns", "format", "json"])]
    names: bool,
    /// Print only how many match
    #[arg(long, conflicts_with_all = ["columns", "pending", "limit", "names"])]
    count: bool,
    /// Count by these paths, separated by commas
    #[arg(long, value_name = "PATHS", conflicts_with_all = ["columns", "pending", "limit", "names"])]
    count_by: Vec<String>,
    #[command(flatten)]
    layout: Layout,
}

#[derive(clap::Args)]
struct Filter {
    /// Only the nodes that match this rule
    rule: Option<String>,
    /// Only those that would get this environment
    #[arg(long, short, alias = "env")]
    environment: Option<EnvName>,
    /// Only those whose environment comes from this source
    #[arg(long, value_parser = Source::ALL.map(Source::as_str))]
    source: Option<String>,
    /// Only those with this status
    #[arg(long, value_parser = Status::ALL.map(Status::as_str))]
    status: Option<String>,
    /// Only the members of this group
    #[arg(long, short)]
    group: Option<String>,
    /// Only those with this label
    #[arg(long, short, value_name = "KEY=VALUE")]
    label: Vec<Setting>,
}

impl Filter {
    fn to_rule(&self) -> Result<Option<String>, Pointed> {
        if let Some(rule) = &self.rule {
            arguments::check_rule(rule).map_err(|error| match rule.parse::<NodeName>() {
                Ok(name) => Pointed {
                    message: format!(
                        "`{rule}` is not a rule; to search by name, write 'name ~ \"{name}\"', or run `holdfast why {name}`"
                    ),
                    pointer: None,
                    exit: Exit::Usage,
                },
                Err(_) => error,
            })?;
        }
        let words = [
            (
                "environment",
                self.environment.as_ref().map(EnvName::as_str),
            ),
            ("source", self.source.as_deref()),
            ("status", self.status.as_deref()),
            ("group", self.group.as_deref()),
        ];
        let words = words
            .into_iter()
            .filter_map(|(path, value)| Some(search::equals(path, value?)));
        let labels = self.label.iter().map(|Setting { key, value }| {
            let path = Path::keyed(Root::Labels, key);
            format!("{path} = {value}")
        });
        let rules = self.rule.iter().cloned().chain(words).chain(labels);
        Ok(search::all_of(rules.collect()))
    }
}

/// The paths in the spelling that the server's reply uses.
fn paths(lists: &[String]) -> Result<Vec<String>, Pointed> {
    let paths = Path::parse_list(&lists.join(","), arguments::in_search());
    let paths = paths.map_err(|error| Pointed {
        message: error.message.clone(),
        ..arguments::pointed(error)
    })?;
    Ok(paths.iter().map(Path::to_string).collect())
}

fn comma_list(paths: &[String]) -> Option<String> {
    (!paths.is_empty()).then(|| paths.join(","))
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let rule = args.filter.to_rule()?;
    let counts = args.count || !args.count_by.is_empty();
    let request = Request::api(Method::GET, &[if counts { "counts" } else { "nodes" }])?
        .optional_query("query", rule.as_ref())
        .optional_query("at", args.at.as_ref());
    if counts {
        let request = request.optional_query("by", comma_list(&paths(&args.count_by)?));
        let counts = progress::during("counting", client.json(request)).await?;
        print_counts(counts, args.layout.format())?;
        return Ok(());
    }

    let if_empty = match (&rule, &args.at, args.pending) {
        (None, None, false) => "holdfast knows no nodes yet.",
        (_, None, _) => "No node matches.",
        (_, Some(_), _) => "No node matched at that time.",
    };
    if print_nodes(&args, client, request, if_empty).await? == 0 {
        let (filter, at) = (&args.filter, args.at.as_deref());
        if let Some(typed) = &filter.environment {
            suggest(client, "environment", typed.as_str(), at).await;
        }
        if let Some(typed) = &filter.group {
            suggest(client, "group", typed, at).await;
        }
    }
    Ok(())
}

/// Returns how many were listed.
async fn print_nodes(
    args: &Args,
    client: &Client,
    request: Request,
    if_empty: &str,
) -> anyhow::Result<usize> {
    let (format, columns) = (args.layout.format(), paths(&args.columns)?);
    let request = request.optional_query("columns", comma_list(&columns));
    let (headings, cells): (_, fn(&NodeSummary, Format) -> [Cell; 7]) = match args.at {
        None => (cells::NODE_HEADINGS, present_cells),
        Some(_) => (PAST_HEADINGS, past_cells),
    };
    let headings = headings
        .into_iter()
        .chain(columns.iter().map(String::as_str));
    let mut list = List::new(format, headings);
    let (mut listed, mut pending) = (0_usize, 0_usize);
    let limit = args.limit.map(NonZeroUsize::get);
    let is_cut = search::each(client, request, limit, |node: NodeSummary| {
        let is_pending = args.at.is_none() && node.served != node.environment;
        if args.pending && !is_pending {
            return Ok(());
        }
        listed += 1;
        pending += usize::from(is_pending);
        if args.names {
            return Ok(say!("{}", node.name)?);
        }
        let values = columns
            .iter()
            .map(|path| Cell::Value(node.values.get(path).cloned().unwrap_or_default()));
        list.push(&node, cells(&node, format).into_iter().chain(values))
    })
    .await?;
    if !args.names {
        list.finish(if_empty)?;
    }
    if is_cut {
        output::note(format!("These are the first {listed}; more nodes match."));
    } else if format == Format::Table && !args.names && listed > 0 {
        let total = words::count(listed, "node");
        output::note(match pending {
            0 => format!("{total}."),
            _ => format!("{total}; {pending} not yet served the environment shown."),
        });
    }
    Ok(listed)
}

/// Names a value in use that is close to one that matched nothing. If the search fails, there is no suggestion.
async fn suggest(client: &Client, path: &str, typed: &str, at: Option<&str>) -> Option<()> {
    let request = Request::api(Method::GET, &["counts"]).ok()?;
    let request = request.query("by", path).optional_query("at", at);
    let counts: Counts = client.json(request).await.ok()?;
    let values = counts.items.iter().flat_map(|item| &item.values);
    let in_use: Vec<&str> = values.filter_map(|value| value.as_str()).collect();
    let meant = closest(typed, in_use.iter().copied()).filter(|_| !in_use.contains(&typed))?;
    output::note(format!("Did you mean the {path} {}?", quoted(meant)));
    Some(())
}

fn source_cell(node: &NodeSummary, format: Format) -> Cell {
    match format {
        Format::Table => Cell::Text(words::source(node.source, node.group.as_deref())),
        _ => Cell::text(node.source.as_str()),
    }
}

fn present_cells(node: &NodeSummary, format: Format) -> [Cell; 7] {
    let mut cells = cells::of_node(node);
    cells[2] = source_cell(node, format);
    cells
}

fn past_cells(node: &NodeSummary, format: Format) -> [Cell; 7] {
    let cause = node.placed_by.as_ref();
    [
        Cell::text(&node.name),
        Cell::optional(node.environment.as_ref()),
        source_cell(node, format),
        Cell::optional(cause.map(|cause| &cause.kind)),
        Cell::optional(cause.map(|cause| &cause.by.actor)),
        cause.map_or(Cell::Empty, |cause| Cell::Time(cause.by.at)),
        Cell::optional(cause.and_then(|cause| cause.by.reason.as_ref())),
    ]
}

fn print_counts(counts: Counts, format: Format) -> anyhow::Result<()> {
    if format == Format::Json {
        return output::json(&counts);
    }
    if counts.by.is_empty() {
        return Ok(say!("{}", counts.total)?);
    }
    let headings = counts.by.iter().map(String::as_str).chain(["nodes"]);
    let mut list = List::new(format, headings);
    for item in &counts.items {
        let values = item.values.iter().cloned().map(Cell::Value);
        list.push(item, values.chain([Cell::text(item.count)]))?;
    }
    list.finish("No node matches.")?;
    if format == Format::Table && counts.total > 0 {
        output::note(format!("{}.", words::count(counts.total, "node")));
    }
    Ok(())
}
