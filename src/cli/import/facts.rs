//! `holdfast import facts`: the files that Puppet Server has saved.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Instant, UNIX_EPOCH};

use anyhow::ensure;
use chrono::{DateTime, TimeDelta, Utc};
use futures_util::{StreamExt, stream};

use super::listing::{Listed, Listing};
use super::tally::Tally;
use super::terms::Terms;
use super::upload::{self, Found};
use crate::cli::compiler;
use crate::cli::exit::{Exit, warn};
use crate::cli::output::progress::Progress;
use crate::cli::output::words;
use crate::client::{Client, Settings};
use crate::engine::names::NodeName;
use crate::formats::saved_facts::{self, Naming, SavedFile};
use crate::wire::nodes::classify::ReportOutcome;
use crate::wire::transfer::ImportedReport;

const EXAMPLES: &str =
    "A file is as old as its time of modification, so copy with `cp -p` or `rsync -a`.
A bad file is reported and skipped, and the exit code is then 1.

Examples:
  holdfast import facts
  holdfast import facts /opt/puppetlabs/server/data/puppetserver/server_data/facts --dry-run";

/// One batch is read while another is parsed by the server and a third is stored.
const BATCHES_AT_ONCE: usize = 3;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders of NAME.json or NAME.yaml files, Puppet Server's vardir, or single files [default: Puppet's usual folders]
    #[arg(value_name = "DIR")]
    paths: Vec<PathBuf>,
}

pub async fn run(
    args: Args,
    terms: &Terms,
    client: &Client,
    settings: &Settings,
) -> anyhow::Result<Exit> {
    let mut paths = args.paths;
    if paths.is_empty() {
        paths = compiler::facts_folders(settings);
        paths.retain(|folder| folder.try_exists().unwrap_or(true));
        ensure!(
            !paths.is_empty(),
            "Puppet Server's saved facts are in none of the usual folders; name the folder"
        );
    }
    let mut listing = Listing::of(&paths)?;
    let (mut tally, progress, mut seem_copied) = (Tally::of("facts"), Progress::start(), 0);
    let guessed = RefCell::new(HashMap::new());
    let batches = std::iter::from_fn(|| listing.next_batch());
    let mut sending = stream::iter(batches)
        .map(async |files| {
            let read = move || files.into_iter().map(read).collect::<Vec<_>>();
            let found = tokio::task::spawn_blocking(read).await?;
            let found = refuse_namesakes(found, &mut guessed.borrow_mut());
            let copies = found.iter().filter(|found| seems_copied(found)).count();
            let outcomes = upload::send(client, terms, ("facts", "saved facts"), found).await?;
            anyhow::Ok((outcomes, copies))
        })
        .buffered(BATCHES_AT_ONCE);
    let so_far = |tally: &Tally| format!("importing, {} files so far", tally.read);
    while let Some(sent) = progress.step(so_far(&tally), sending.next()).await {
        let (outcomes, copies) = sent.map_err(|error| tally.interrupted(error))?;
        tally.add(outcomes);
        seem_copied += copies;
    }
    drop(sending);
    tally.ignore(ReportOutcome::Older, listing.superseded);
    let places = words::joined(paths.iter().map(|path| format!("`{}`", path.display())));
    ensure!(
        tally.read > 0,
        "there is no NAME.json or NAME.yaml in {places}"
    );
    if listing.others > 0 {
        warn(format!(
            "passed over {} not named NAME.json or NAME.yaml",
            words::count(listing.others, "item")
        ));
    }
    if seem_copied > 0 {
        warn(format!(
            "the facts in {} are dated over a day before the file; if it is a copy without its time, they count as newer than they are",
            words::count(seem_copied, "file")
        ));
    }
    tally.finish(terms)
}

/// Hosts that call themselves alike, as all do that are `localhost`, would overwrite each other. `guessed` has the
/// first file for each name that was not a certname, and the first rival.
fn refuse_namesakes(
    batch: Vec<(Found, Naming)>,
    guessed: &mut HashMap<NodeName, (String, Option<String>)>,
) -> Vec<Found> {
    let name_of = |(found, naming): &(Found, Naming)| {
        let report = found
            .report
            .as_ref()
            .ok()
            .filter(|_| *naming == Naming::Guessed);
        report.map(|it| it.name.clone())
    };
    let stem = |place: &str| Path::new(place).file_stem().map(ToOwned::to_owned);
    for entry in &batch {
        let Some(name) = name_of(entry) else { continue };
        let place = &entry.0.place;
        let (first, rival) = guessed.entry(name).or_insert((place.clone(), None));
        if stem(first) != stem(place) {
            rival.get_or_insert(place.clone());
        }
    }
    let judge = |entry: (Found, Naming)| {
        let known = name_of(&entry).and_then(|name| guessed.get_key_value(&name));
        let (mut found, _) = entry;
        if let Some((name, (first, Some(rival)))) = known {
            let other = if stem(first) == stem(&found.place) {
                rival
            } else {
                first
            };
            found.report = Err(format!(
                "it names the host `{name}`, and so does `{other}`; add the fact `clientcert` to each"
            ));
        }
        found
    };
    batch.into_iter().map(judge).collect()
}

fn read(listed: Listed) -> (Found, Naming) {
    let (path, report) = match listed {
        Ok(file) => {
            let report = report(&file).map_err(|error| error.to_string());
            (file.path, report)
        }
        Err((path, error)) => (path, Err(error)),
    };
    let naming = report.as_ref().map_or(Naming::Certain, |it| it.1);
    let found = Found {
        place: path.display().to_string(),
        report: report.map(|it| it.0),
        read_at: Instant::now(),
    };
    (found, naming)
}

fn report(file: &SavedFile) -> anyhow::Result<(ImportedReport, Naming)> {
    let (facts, provenance) = saved_facts::parse_with_provenance(&std::fs::read(&file.path)?)?;
    let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
    let saved_at = file.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    let age = file.modified.elapsed().unwrap_or_default();
    let report = ImportedReport {
        name: facts.name.unwrap_or(stem.into()).try_into()?,
        facts: facts.values,
        trusted: provenance.trusted,
        age: age.as_secs_f64(),
        // A file without a timestamp gets its modification time, so that a second import sees a duplicate.
        timestamp: facts
            .timestamp
            .or_else(|| Some(format!("file {}", saved_at.as_nanos()))),
    };
    Ok((report, provenance.naming))
}

/// A file that is over a day newer than the facts in it was probably copied without its times.
fn seems_copied(found: &Found) -> bool {
    found.report.as_ref().is_ok_and(|report| {
        let stamped = report
            .timestamp
            .as_deref()
            .and_then(|text| DateTime::parse_from_rfc3339(text).ok());
        stamped.is_some_and(|stamped| {
            (Utc::now() - stamped.to_utc() - TimeDelta::days(1)).as_seconds_f64() > report.age
        })
    })
}
