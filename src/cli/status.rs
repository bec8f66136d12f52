//! `holdfast status`: the fleet on one screen.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::exit::{Exit, ignore_closed_pipe};
use super::output::{self, Json, list, progress, say, words};
use super::search;
use crate::client::{Client, Method, Request};
use crate::engine::runs::RunOutcome;
use crate::engine::status::Status;
use crate::wire::nodes::Counts;

const EXAMPLES: &str =
    "It exits with 3 if any node has a warning or is silent. Destroyed machines are left out.

Examples:
  holdfast status
  holdfast status --json";

const MOST_ENVIRONMENTS: usize = 12;
const NOT_DESTROYED: &str = "not status = \"destroyed\"";
/// Stands for a value that a node lacks.
const NONE: &str = "none";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    json: Json,
}

type Tally = BTreeMap<String, u64>;

#[derive(Default, Serialize)]
struct Fleet {
    nodes: u64,
    statuses: Tally,
    /// Nodes that were last served another environment than they would get now.
    pending: u64,
    /// The largest first.
    environments: Vec<Environment>,
    attention: Vec<Concern>,
}

#[derive(Serialize)]
struct Environment {
    /// Null for nodes that await facts.
    name: Option<String>,
    nodes: u64,
    /// By the outcome of their last run.
    runs: Tally,
}

#[derive(Serialize)]
struct Concern {
    /// A warning, or `silent`.
    kind: String,
    nodes: u64,
    /// The search that lists them.
    query: String,
}

impl Fleet {
    fn new(states: &Counts, warnings: &Counts) -> Self {
        let mut fleet = Self {
            nodes: states.total,
            ..Self::default()
        };
        let mut environments = BTreeMap::<_, Tally>::new();
        for item in &states.items {
            let [status, environment, served, outcome] =
                std::array::from_fn(|place| item.values.get(place)?.as_str());
            let add = |tally: &mut Tally, key: Option<&str>| {
                *tally.entry(key.unwrap_or(NONE).to_owned()).or_default() += item.count;
            };
            add(&mut fleet.statuses, status);
            add(environments.entry(environment).or_default(), outcome);
            fleet.pending += item.count * u64::from(served.is_some() && served != environment);
        }
        fleet
            .environments
            .extend(environments.into_iter().map(|(name, runs)| Environment {
                name: name.map(str::to_owned),
                nodes: runs.values().sum(),
                runs,
            }));
        fleet
            .environments
            .sort_by_key(|it| std::cmp::Reverse(it.nodes));

        let concern = |path, kind: &str, nodes| Concern {
            kind: kind.to_owned(),
            nodes,
            query: search::equals(path, kind),
        };
        let warned = warnings.items.iter().filter_map(|item| {
            Some(concern(
                "warning",
                item.values.first()?.as_str()?,
                item.count,
            ))
        });
        let silent = fleet.statuses.get_key_value(Status::Silent.as_str());
        let silent = silent.map(|(kind, nodes)| concern("status", kind, *nodes));
        fleet.attention = warned.chain(silent).collect();
        fleet
    }

    fn print(&self) -> io::Result<()> {
        if self.nodes == 0 {
            return say!("holdfast knows no nodes yet.");
        }
        let statuses = self
            .statuses
            .iter()
            .map(|(word, count)| format!("{count} {word}"));
        say!(
            "{}: {}.",
            words::count(self.nodes, "node"),
            words::joined(statuses)
        )?;
        if self.pending > 0 {
            say!(
                "{} will move at the next run.",
                words::count(self.pending, "node")
            )?;
        }
        say!()?;
        self.print_environments()?;
        say!()?;
        if self.attention.is_empty() {
            return say!("Nothing needs attention.");
        }
        say!("Needs attention:")?;
        let rows = self.attention.iter().map(|it| {
            vec![
                it.kind.clone(),
                words::count(it.nodes, "node"),
                format!("holdfast nodes '{}'", it.query),
            ]
        });
        list::table("  ", rows)
    }

    fn print_environments(&self) -> io::Result<()> {
        let outcomes = RunOutcome::ALL.map(RunOutcome::as_str);
        let headings = ["environment", "nodes"]
            .into_iter()
            .chain(outcomes)
            .chain(["no_result"]);
        let rows = self.environments.iter().take(MOST_ENVIRONMENTS).map(|it| {
            let runs = outcomes.into_iter().chain([NONE]);
            let runs = runs.map(|word| it.runs.get(word).map_or("-".to_owned(), u64::to_string));
            let name = it.name.clone().unwrap_or_else(|| "(undecided)".to_owned());
            [name, it.nodes.to_string()]
                .into_iter()
                .chain(runs)
                .collect()
        });
        let headings = headings.map(list::table_heading).collect();
        list::table("", std::iter::once(headings).chain(rows))?;
        match self.environments.len().saturating_sub(MOST_ENVIRONMENTS) {
            0 => Ok(()),
            more => say!("{more} more: holdfast nodes --count-by environment,run.outcome"),
        }
    }
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<Exit> {
    let count = async |by| {
        let request = Request::api(Method::GET, &["counts"])?;
        client
            .json::<Counts>(request.query("query", NOT_DESTROYED).query("by", by))
            .await
    };
    let counting = async {
        tokio::try_join!(
            count("status,environment,served,run.outcome"),
            count("warning")
        )
    };
    let (states, warnings) = progress::during("counting", counting).await?;
    let fleet = Fleet::new(&states, &warnings);
    match args.json.wanted {
        true => ignore_closed_pipe(output::json(&fleet))?,
        false => ignore_closed_pipe(fleet.print())?,
    }
    Ok(Exit::findings_if(!fleet.attention.is_empty()))
}
