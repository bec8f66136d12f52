//! Sends imported facts in batches, and counts what became of them.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use super::{DRY_RUN, Terms};
use crate::cli::exit::{self, Exit};
use crate::cli::output::{self, say, words};
use crate::client::{Client, Method, Request};
use crate::engine::names::NodeName;
use crate::wire::migration::{FactImport, ImportedReport, MAX_REPORTS_A_BATCH, Receipt};
use crate::wire::reports::{MAX_REPORT_BYTES, ReportOutcome};

/// Small enough that the nodes of a batch are locked for only a moment.
pub const BATCH_BYTES: usize = 3 << 20;
pub const BATCH_REPORTS: usize = MAX_REPORTS_A_BATCH / 2;
/// More than a report's name, time stamp and trusted data can take up.
const ENVELOPE_BYTES: usize = 128 << 10;
/// Longer lists are cut, so that memory does not grow with the import.
const LONGEST_LIST: usize = 1000;

/// A report that was read, or why it could not be.
pub struct Found {
    /// The file or the node, for messages.
    pub place: String,
    pub report: Result<ImportedReport, String>,
    /// The moment at which the report's `age` was right.
    pub read_at: Instant,
}

/// What became of one report.
pub struct Fate {
    place: String,
    name: Option<NodeName>,
    receipt: Receipt,
}

pub async fn send(
    client: &Client,
    terms: &Terms,
    origin: &str,
    all: Vec<Found>,
) -> anyhow::Result<Vec<Fate>> {
    let (mut fates, mut all) = (Vec::new(), all.into_iter().peekable());
    while all.peek().is_some() {
        let (mut body, mut sent) = (Vec::with_capacity(BATCH_BYTES + ENVELOPE_BYTES), Vec::new());
        while let Some(found) =
            all.next_if(|_| body.len() < 2 * BATCH_BYTES && sent.len() < BATCH_REPORTS)
        {
            let (place, waited) = (found.place, found.read_at.elapsed());
            match found.report.and_then(within_limit) {
                Ok(mut report) => {
                    report.age += waited.as_secs_f64();
                    add_line(&mut body, &report)?;
                    sent.push((place, Some(report.name)));
                }
                Err(error) => fates.push(Fate {
                    place,
                    name: None,
                    receipt: Receipt {
                        error: Some(error),
                        ..Receipt::default()
                    },
                }),
            }
        }
        if sent.is_empty() {
            continue;
        }
        let request = Request::api(Method::POST, &["import", "facts"])?
            .query("origin", origin)
            .query("dry_run", terms.dry_run)
            .optional_query("reason", terms.reason.as_ref())
            .body("application/x-ndjson", body);
        let FactImport { items } = client.json(request).await?;
        let answered = sent.into_iter().zip(items);
        fates.extend(answered.map(|((place, name), receipt)| Fate {
            place,
            name,
            receipt,
        }));
    }
    Ok(fates)
}

fn within_limit(report: ImportedReport) -> Result<ImportedReport, String> {
    match report.facts.get().len() {
        ..=MAX_REPORT_BYTES => Ok(report),
        _ => Err("the facts are larger than the limit of 32 MiB".to_owned()),
    }
}

fn add_line(body: &mut Vec<u8>, report: &ImportedReport) -> serde_json::Result<()> {
    let start = body.len();
    serde_json::to_writer(&mut *body, report)?;
    // In JSON a line break can only be white space.
    for byte in &mut body[start..] {
        *byte = if *byte == b'\n' { b' ' } else { *byte };
    }
    body.push(b'\n');
    Ok(())
}

#[derive(Serialize)]
struct Skipped {
    place: String,
    error: String,
}

#[derive(Default, Serialize)]
pub struct Tally {
    dry_run: bool,
    pub read: usize,
    stored: usize,
    /// The reports that were ignored, by cause.
    ignored: BTreeMap<ReportOutcome, usize>,
    bad: usize,
    /// The first of the bad ones.
    skipped: Vec<Skipped>,
    /// How many nodes get another environment than they were last served.
    moves: usize,
    /// The first of them.
    moved: Vec<NodeName>,
}

impl Tally {
    pub fn ignore(&mut self, outcome: ReportOutcome, count: usize) {
        if count > 0 {
            self.read += count;
            *self.ignored.entry(outcome).or_default() += count;
        }
    }

    pub fn add(&mut self, fates: Vec<Fate>) {
        for Fate {
            place,
            name,
            receipt,
        } in fates
        {
            self.moves += usize::from(receipt.moves);
            self.moved
                .extend(name.filter(|_| receipt.moves && self.moves <= LONGEST_LIST));
            match receipt.outcome {
                Some(ReportOutcome::Stored) => {
                    (self.read, self.stored) = (self.read + 1, self.stored + 1)
                }
                Some(outcome) => self.ignore(outcome, 1),
                None => {
                    let error = receipt.error.unwrap_or_default();
                    exit::warn(format!("skipped `{place}`: {error}"));
                    (self.read, self.bad) = (self.read + 1, self.bad + 1);
                    self.skipped
                        .extend((self.bad <= LONGEST_LIST).then_some(Skipped { place, error }));
                }
            }
        }
    }

    /// For an import that fails half-way. What was stored stays.
    pub fn interrupted(&self, error: anyhow::Error) -> anyhow::Error {
        if self.read > 0 {
            exit::warn(format!(
                "stopped after {}; run it again for the rest",
                words::count(self.read, "report")
            ));
        }
        error
    }

    pub fn finish(mut self, terms: &Terms) -> anyhow::Result<Exit> {
        self.dry_run = terms.dry_run;
        let printed = match terms.json {
            true => output::json(&self),
            false => self.print().map_err(Into::into),
        };
        match self.bad {
            0 => printed.map(|()| Exit::Success),
            _ => Ok(Exit::Failure),
        }
    }

    fn print(&self) -> std::io::Result<()> {
        let ignored = self.ignored.iter().map(|(outcome, count)| match outcome {
            ReportOutcome::Older => format!("; {count} older than the cached facts"),
            ReportOutcome::Forgotten => format!("; {count} from before the node was forgotten"),
            ReportOutcome::Empty => format!("; {count} empty"),
            ReportOutcome::Duplicate | ReportOutcome::Stored => format!("; {count} already known"),
        });
        let bad = (self.bad > 0).then(|| format!("; {} bad and skipped", self.bad));
        let rest: String = ignored.chain(bad).collect();
        let (verb, end) = if self.dry_run {
            ("Would store", DRY_RUN)
        } else {
            ("Stored", "")
        };
        if self.moves > 0 {
            let names = words::first_few(&self.moved, 10, self.moves as u64);
            say!("These facts change the environment of {names}.")?;
        }
        say!(
            "{verb} the facts of {}{rest}.{end}",
            words::count(self.stored, "node")
        )
    }
}
