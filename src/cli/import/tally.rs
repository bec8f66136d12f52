//! Counts what became of imported facts.

use std::collections::BTreeMap;

use serde::Serialize;

use super::terms::Terms;
use super::upload::Outcome;
use crate::cli::exit::{self, Exit};
use crate::cli::output::{self, say, words};
use crate::engine::names::NodeName;
use crate::wire::nodes::classify::ReportOutcome;

/// Longer lists are cut, so that memory does not grow with the import.
const LONGEST_LIST: usize = 1000;

#[derive(Serialize)]
struct Skipped {
    place: String,
    error: String,
}

#[derive(Default, Serialize)]
pub struct Tally {
    /// `facts` or `grains`.
    #[serde(skip)]
    noun: &'static str,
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
    pub fn of(noun: &'static str) -> Self {
        Self {
            noun,
            ..Self::default()
        }
    }

    pub fn ignore(&mut self, outcome: ReportOutcome, count: usize) {
        if count > 0 {
            self.read += count;
            *self.ignored.entry(outcome).or_default() += count;
        }
    }

    pub fn add(&mut self, outcomes: Vec<Outcome>) {
        for outcome in outcomes {
            if outcome.receipt.moves {
                self.moves += 1;
                self.moved
                    .extend(outcome.name.filter(|_| self.moves <= LONGEST_LIST));
            }
            match outcome.receipt.outcome {
                Some(ReportOutcome::Stored) => {
                    self.read += 1;
                    self.stored += 1;
                }
                Some(outcome) => self.ignore(outcome, 1),
                None => self.skip(outcome.place, outcome.receipt.error.unwrap_or_default()),
            }
        }
    }

    fn skip(&mut self, place: String, error: String) {
        exit::warn(format!("skipped `{place}`: {error}"));
        self.read += 1;
        self.bad += 1;
        if self.bad <= LONGEST_LIST {
            self.skipped.push(Skipped { place, error });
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
        match terms.json {
            true => exit::ignore_closed_pipe(output::json(&self))?,
            false => exit::ignore_closed_pipe(self.print(terms))?,
        }
        Ok(if self.bad == 0 {
            Exit::Success
        } else {
            Exit::Failure
        })
    }

    fn print(&self, terms: &Terms) -> std::io::Result<()> {
        let noun = self.noun;
        let ignored = self.ignored.iter().map(|(outcome, count)| match outcome {
            ReportOutcome::Older => format!("; {count} older than the cached {noun}"),
            ReportOutcome::Forgotten => format!("; {count} from before the node was forgotten"),
            ReportOutcome::Empty => format!("; {count} empty"),
            ReportOutcome::Duplicate | ReportOutcome::Stored => format!("; {count} already known"),
        });
        let bad = (self.bad > 0).then(|| format!("; {} bad and skipped", self.bad));
        let rest: String = ignored.chain(bad).collect();
        if self.moves > 0 {
            let names = words::first_few(&self.moved, 10, self.moves as u64);
            say!("These {noun} change the environment of {names}.")?;
        }
        let object = format!("the {noun} of {}{rest}", words::count(self.stored, "node"));
        output::line(&terms.conclusion("Stored", "store", object))
    }
}
