//! `holdfast import facts`: the files that Puppet Server has saved.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use futures_util::{StreamExt, stream};

use super::Terms;
use super::upload::{self, BATCH_BYTES, BATCH_REPORTS, Found, Tally};
use crate::cli::compiler;
use crate::cli::exit::{Exit, warn};
use crate::cli::output::progress::Progress;
use crate::cli::output::words;
use crate::client::{Client, Settings};
use crate::formats::saved_facts::{self, SavedFile};
use crate::wire::migration::ImportedReport;
use crate::wire::reports::{MAX_REPORT_BYTES, ReportOutcome};

const EXAMPLES: &str =
    "A file is as old as its time of modification, so copy with `cp -p` or `rsync -a`.
A bad file is reported and skipped, and the exit code is then 1.

Examples:
  holdfast import facts
  holdfast import facts /opt/puppetlabs/server/data/puppetserver/server_data/facts --dry-run";

/// One batch is read while another is parsed by the server and a third is stored.
const BATCHES_AT_ONCE: usize = 3;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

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
    let (mut tally, progress, mut seem_copied) = (Tally::default(), Progress::start(), 0);
    let batches = std::iter::from_fn(|| listing.next_batch());
    let mut sending = stream::iter(batches)
        .map(async |files| {
            let read = move || files.into_iter().map(read).collect::<Vec<_>>();
            let found = tokio::task::spawn_blocking(read).await?;
            let copies = found.iter().filter(|found| seems_copied(found)).count();
            anyhow::Ok((
                upload::send(client, terms, "saved facts", found).await?,
                copies,
            ))
        })
        .buffered(BATCHES_AT_ONCE);
    while let Some(sent) = progress
        .step(
            format!("importing, {} files so far", tally.read),
            sending.next(),
        )
        .await
    {
        let (fates, copies) = sent.map_err(|error| tally.interrupted(error))?;
        tally.add(fates);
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

/// A file, or the place that could not be looked at and why.
type Listed = Result<SavedFile, (PathBuf, String)>;

/// Walks the folders without keeping their names in memory.
struct Listing {
    entries: Box<dyn Iterator<Item = Result<PathBuf, (PathBuf, String)>>>,
    /// Files that the user named are read whatever they are called, and whatever stands beside them.
    named: HashSet<PathBuf>,
    /// Files that a newer one of the other format stands beside.
    superseded: usize,
    others: usize,
}

impl Listing {
    fn of(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut entries: Box<dyn Iterator<Item = _>> = Box::new(std::iter::empty());
        let mut files = Vec::new();
        for path in paths {
            if path.is_file() {
                files.push(Ok(path.clone()));
                continue;
            }
            let mut folders = saved_facts::folders_under(path).to_vec();
            folders.retain(|folder| folder.is_dir());
            folders.extend(folders.is_empty().then(|| path.clone()));
            for folder in folders {
                let inside = fs::read_dir(&folder)
                    .with_context(|| format!("cannot read `{}`", folder.display()))?;
                let inside = inside.map(move |entry| {
                    entry
                        .map(|entry| entry.path())
                        .map_err(|error| (folder.clone(), error.to_string()))
                });
                entries = Box::new(entries.chain(inside));
            }
        }
        Ok(Self {
            entries: Box::new(entries.chain(files)),
            named: paths.iter().cloned().collect(),
            superseded: 0,
            others: 0,
        })
    }

    fn next_batch(&mut self) -> Option<Vec<Listed>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES as u64 && batch.len() < BATCH_REPORTS {
            let Some(entry) = self.entries.next() else {
                break;
            };
            let is_named = entry.as_ref().is_ok_and(|path| self.named.contains(path));
            if !is_named && entry.as_ref().is_ok_and(|path| !is_fact_file(path)) {
                self.others += 1;
                continue;
            }
            match entry.and_then(look_at) {
                Ok((file, _)) if !is_named && is_superseded(&file) => self.superseded += 1,
                Ok((file, size)) => {
                    bytes += size;
                    batch.push(Ok(file));
                }
                Err(failure) => batch.push(Err(failure)),
            }
        }
        (!batch.is_empty()).then_some(batch)
    }
}

fn is_fact_file(path: &Path) -> bool {
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_known = |found: &std::ffi::OsStr| {
        EXTENSIONS
            .iter()
            .any(|known| found.eq_ignore_ascii_case(known))
    };
    !is_hidden && path.extension().is_some_and(is_known)
}

fn look_at(path: PathBuf) -> Result<(SavedFile, u64), (PathBuf, String)> {
    match path
        .metadata()
        .and_then(|found| Ok((found.modified()?, found)))
    {
        Ok((_, found)) if !found.is_file() => Err((path, "it is not a file".to_owned())),
        Ok((_, found)) if found.len() > MAX_REPORT_BYTES as u64 => {
            Err((path, "it is larger than the limit of 32 MiB".to_owned()))
        }
        Ok((modified, found)) => Ok((SavedFile { path, modified }, found.len())),
        Err(error) => Err((path, error.to_string())),
    }
}

/// A change of store leaves the old format's files behind. JSON is the newer store, and wins a tie.
fn is_superseded(file: &SavedFile) -> bool {
    let is_json = file
        .path
        .extension()
        .is_some_and(|found| found.eq_ignore_ascii_case("json"));
    let other = file
        .path
        .with_extension(if is_json { "yaml" } else { "json" });
    let modified = other.metadata().and_then(|found| found.modified());
    modified.is_ok_and(|other| (other, !is_json) > (file.modified, is_json))
}

fn read(listed: Listed) -> Found {
    let (path, report) = match listed {
        Ok(file) => {
            let report = report(&file).map_err(|error| error.to_string());
            (file.path, report)
        }
        Err((path, error)) => (path, Err(error)),
    };
    Found {
        place: path.display().to_string(),
        report,
        read_at: Instant::now(),
    }
}

fn report(file: &SavedFile) -> anyhow::Result<ImportedReport> {
    let facts = saved_facts::read(&file.path)?;
    let stem = || {
        file.path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let saved_at = file.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    let age = SystemTime::now()
        .duration_since(file.modified)
        .unwrap_or_default();
    Ok(ImportedReport {
        name: facts.name.unwrap_or_else(stem).try_into()?,
        facts: facts.values,
        trusted: None,
        age: age.as_secs_f64(),
        // So that a second import knows a file that carries no time.
        timestamp: facts
            .timestamp
            .or_else(|| Some(format!("file {}", saved_at.as_nanos()))),
    })
}

/// The agent's clock orders nothing, but a wide gap is worth a word.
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
