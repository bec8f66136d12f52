//! `holdfast import grains`: what Salt prints of its minions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use sha2::{Digest, Sha256};

use super::tally::Tally;
use super::terms::Terms;
use super::upload::{self, Found};
use crate::cli::exit::Exit;
use crate::cli::files;
use crate::cli::output::progress;
use crate::client::Client;
use crate::engine::names::{NodeName, quoted};
use crate::formats::salt::grains::{self, Minion};
use crate::wire::transfer::ImportedReport;

const EXAMPLES: &str = "JSON is best, since Salt's usual layout does not tell numbers from text. A file is as old as its time of
modification. A minion that gave no grains is reported and skipped, and the exit code is then 1.

Examples:
  salt '*' grains.items --out json | holdfast import grains -
  holdfast import grains grains.json --dry-run";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What `salt '*' grains.items` or `salt-call grains.items` printed; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
}

pub async fn run(args: Args, terms: &Terms, client: &Client) -> anyhow::Result<Exit> {
    let (mut tally, mut spellings) = (Tally::of("grains"), HashMap::new());
    for path in &args.paths {
        let minions = files::parse(path, |bytes| {
            grains::read(bytes).map_err(anyhow::Error::msg)
        })?;
        let saved_at = path.metadata().and_then(|it| it.modified());
        let saved_at = saved_at.unwrap_or_else(|_| SystemTime::now());
        let found = minions.into_iter().map(|minion| Found {
            place: minion.id.clone(),
            report: report(minion, saved_at, &mut spellings),
            read_at: Instant::now(),
        });
        let sending = upload::send(client, terms, ("grains", "grains.items"), found.collect());
        let outcomes = progress::during("importing", sending).await;
        tally.add(outcomes.map_err(|error| tally.interrupted(error))?);
    }
    tally.finish(terms)
}

fn report(
    minion: Minion,
    saved_at: SystemTime,
    spellings: &mut HashMap<NodeName, String>,
) -> Result<ImportedReport, String> {
    let name = minion.id.parse::<NodeName>().map_err(|error| error.0)?;
    let first = spellings.entry(name.clone()).or_insert(minion.id.clone());
    if *first != minion.id {
        return Err(format!(
            "its id differs from {} only in case",
            quoted(first)
        ));
    }
    let facts = minion.grains?;
    Ok(ImportedReport {
        name,
        // So that a second import sees a duplicate, also from standard input.
        timestamp: Some(hex::encode(&Sha256::digest(facts.get())[..16])),
        facts,
        trusted: None,
        age: saved_at.elapsed().unwrap_or_default().as_secs_f64(),
    })
}
