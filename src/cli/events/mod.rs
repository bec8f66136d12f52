//! `holdfast events`: reads, follows and prunes the audit trail.

mod prune;
mod retention;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::time::Duration;

use super::exit::{self};
use super::output::list::{self, Cell, Format, Layout, List};
use super::output::{self, say, time};
use super::{arguments, search};
use crate::client::{self, Client, Method, Request};
use crate::engine::names::{EnvName, NodeName};
use crate::wire::events::Event;
use crate::wording::{cells, events as describe, kinds};

const EXAMPLES: &str = "\
Events are printed oldest first. Without --since, --limit or --all, a table shows the last 50.

Examples:
  holdfast events --node web1.example.com
  holdfast events --kind pin --actor alice --since 2d
  holdfast events --environment development --since 2026-01-01 --until 2026-02-01 --format csv
  holdfast events --kind node.moved,node.held --follow
  holdfast events prune --before 400d";

const RECENT: usize = 50;
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only about this node
    #[arg(long, value_name = "NAME")]
    node: Option<NodeName>,
    /// Only what this token or certificate did or caused
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only these kinds, such as `pin.set`, or families, such as `pin`, separated by commas
    #[arg(long, short, value_name = "KINDS", value_delimiter = ',')]
    kind: Vec<String>,
    /// Only what leads from or to this environment
    #[arg(long, short, alias = "env")]
    environment: Option<EnvName>,
    /// Only from this time: an age such as `2d`, `2026-01-05 14:00` (UTC), or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = arguments::past_time)]
    since: Option<String>,
    /// Only up to this time
    #[arg(long, value_name = "TIME", value_parser = arguments::past_time)]
    until: Option<String>,
    /// Only the events after the one with this id, to carry on from an earlier run
    #[arg(long, value_name = "ID", conflicts_with = "limit")]
    after: Option<u64>,
    /// Only the last N
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Every event that matches
    #[arg(long, short, conflicts_with = "limit")]
    all: bool,
    /// Keep printing new events, and miss none across an outage; JSON is then one object a line
    #[arg(long, short, conflicts_with = "until")]
    follow: bool,
    #[command(flatten)]
    layout: Layout,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Delete old events; the pruning is itself recorded
    Prune(prune::Args),
    /// Show or set how long events are kept
    Retention(retention::Args),
}

pub async fn run(mut args: Args, client: &Client) -> anyhow::Result<()> {
    match args.command.take() {
        Some(Command::Prune(args)) => return prune::run(args, client).await,
        Some(Command::Retention(args)) => return retention::run(args, client).await,
        None => {}
    }
    let format = args.layout.format();
    // A warning, not a refusal, since a newer server may have more kinds.
    let doubts = args.kind.iter().filter_map(|kind| kinds::doubt(kind));
    doubts.for_each(exit::warn);
    let everything = Request::api(Method::GET, &["events"])?;
    let matching = everything
        .clone()
        .optional_query("node", args.node.as_ref())
        .optional_query("actor", args.actor.as_ref())
        .optional_query("kind", (!args.kind.is_empty()).then(|| args.kind.join(",")))
        .optional_query("environment", args.environment.as_ref());
    let mut printer = Printer::new(format, args.follow);
    if args.follow {
        // Ids rise in the order of commits, so what the first search misses has a higher id than this.
        let newest = everything.query("limit", 1);
        let (newest, _) = client.page::<Event>(&newest, None).await?;
        printer.last_id = newest.first().map_or(0, |event| event.id);
    }

    let in_period = matching
        .clone()
        .optional_query("since", args.since.as_ref())
        .optional_query("until", args.until.as_ref());
    let has_earlier = print_past(&args, client, in_period, &mut printer).await?;
    if args.follow {
        return follow(client, matching.query("order", "oldest"), printer).await;
    }
    printer.list.finish("No event matches.")?;
    if has_earlier && args.limit.is_none() {
        output::note(format!(
            "These are the last {RECENT}; --since or --all shows earlier ones."
        ));
    }
    Ok(())
}

/// Prints what is on record already. Returns whether earlier events were left out.
async fn print_past(
    args: &Args,
    client: &Client,
    request: Request,
    printer: &mut Printer,
) -> anyhow::Result<bool> {
    let is_bounded = args.all || args.since.is_some() || args.after.is_some();
    let is_glance = !is_bounded && (printer.format == Format::Table || args.follow);
    let limit = args.limit.map(NonZeroUsize::get);
    let Some(limit) = limit.or(is_glance.then_some(RECENT)) else {
        let request = request.query("order", "oldest");
        let after = args.after.map(|id| id.to_string());
        return search::each_after(client, request, after, None, |event| printer.print(event))
            .await;
    };
    let mut newest_first = Vec::new();
    let has_earlier = search::each(client, request, Some(limit), |event| {
        newest_first.push(event);
        Ok(())
    })
    .await?;
    for event in newest_first.into_iter().rev() {
        printer.print(event)?;
    }
    Ok(has_earlier)
}

async fn follow(client: &Client, request: Request, mut printer: Printer) -> anyhow::Result<()> {
    let mut is_cut_off = false;
    loop {
        let after = Some(printer.last_id.to_string());
        let polled = match client.page(&request, after.as_deref()).await {
            Err(error @ client::Error::Unreachable(_)) => {
                if !std::mem::replace(&mut is_cut_off, true) {
                    exit::warn(format!(
                        "{error}; still trying, and no event will be missed"
                    ));
                }
                None
            }
            page => Some(page?),
        };
        if let Some((events, next)) = polled {
            if std::mem::take(&mut is_cut_off) {
                output::note("Connected again.");
            }
            for event in events {
                printer.print(event)?;
            }
            if next.is_some() {
                continue;
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

struct Printer {
    list: List,
    format: Format,
    /// A table or a JSON array cannot be printed before its end is known.
    is_endless: bool,
    last_id: i64,
}

impl Printer {
    fn new(format: Format, is_endless: bool) -> Self {
        let headings: &[&str] = match format {
            Format::Csv => &cells::EVENT_HEADINGS,
            _ => &["time", "kind", "node", "actor", "what"],
        };
        Self {
            list: List::new(format, headings),
            format,
            is_endless,
            last_id: 0,
        }
    }

    fn print(&mut self, event: Event) -> anyhow::Result<()> {
        self.last_id = self.last_id.max(event.id);
        let (kind, actor) = (&event.kind, &event.actor);
        let node = Cell::optional(event.node.as_ref());
        match self.format {
            Format::Json if self.is_endless => {
                Ok(writeln!(io::stdout(), "{}", list::json_line(&event)?)?)
            }
            Format::Table if self.is_endless => {
                let (at, what) = (time::exact(event.at), describe::with_reason(&event));
                let node = node.for_table();
                Ok(say!("{at}  {kind:<19}  {node}  {actor}  {what}")?)
            }
            Format::Csv => self.list.push(&event, cells::of_event(&event)),
            _ => self.list.push(
                &event,
                [
                    Cell::Time(event.at),
                    Cell::text(kind),
                    node,
                    Cell::text(actor),
                    Cell::Text(describe::with_reason(&event)),
                ],
            ),
        }
    }
}
