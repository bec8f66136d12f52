//! The engine's steps for people: rules beside the values they met, and where each class came from.

use std::io;

use crate::cli::output::{list, say, words};
use crate::engine::classify::Candidate;
use crate::engine::explain::{GroupOutcome, GroupTrace, Origin};
use crate::engine::status::Source;
use crate::wording::{reasons, why};

const NEAR_MISSES_SHOWN: usize = 5;

pub struct Reasoning<'a> {
    pub winner: &'a Candidate,
    pub overridden: &'a [Candidate],
    pub groups: &'a [GroupTrace],
    pub origins: &'a [Origin],
    pub removed: &'a [Origin],
}

impl Reasoning<'_> {
    /// The tests behind the deciding group, its ancestors' first.
    pub fn print_evidence(&self) -> io::Result<()> {
        self.print_tests("  ", self.winner)
    }

    fn print_tests(&self, indent: &str, candidate: &Candidate) -> io::Result<()> {
        if candidate.source != Source::Rule {
            return Ok(());
        }
        let is_before = |group: &&GroupTrace| Some(&group.name) != candidate.group.as_ref();
        let mut lineage: Vec<&GroupTrace> = Vec::new();
        for group in self.groups.iter().rev().skip_while(is_before) {
            if lineage.last().is_none_or(|child| group.depth < child.depth) {
                lineage.push(group);
            }
        }
        list::table(indent, lineage.into_iter().rev().flat_map(test_rows))
    }

    pub fn print_overridden(&self) -> io::Result<()> {
        // The sentence about the expiry already names the only overridden source.
        let is_told = matches!(self.winner.source, Source::Pin | Source::Freeze)
            && self.overridden.len() == 1;
        if self.overridden.is_empty() || is_told || self.winner.source == Source::Provisional {
            return Ok(());
        }
        say!()?;
        say!("That overrides:")?;
        for candidate in self.overridden {
            say!("  {}", words::candidate(candidate))?;
            self.print_tests("    ", candidate)?;
        }
        Ok(())
    }

    /// The groups that would have decided, had the node matched them.
    pub fn print_near_misses(&self) -> io::Result<()> {
        if !matches!(self.winner.source, Source::Rule | Source::Default) {
            return Ok(());
        }
        let is_later = |group: &&GroupTrace| Some(&group.name) != self.winner.group.as_ref();
        let misses: Vec<&GroupTrace> = (self.groups.iter().rev().take_while(is_later))
            .filter(|group| group.environment.is_some() || group.environment_from.is_some())
            .collect();
        if misses.is_empty() {
            return Ok(());
        }
        say!()?;
        say!("It is not placed by:")?;
        for group in misses.iter().take(NEAR_MISSES_SHOWN) {
            say!("  {}", title(group))?;
            list::table("    ", test_rows(group))?;
        }
        match misses.len().saturating_sub(NEAR_MISSES_SHOWN) {
            0 => Ok(()),
            more => say!("  and {more} more, which --all shows"),
        }
    }

    pub fn print_every_group(&self) -> io::Result<()> {
        say!()?;
        if self.groups.is_empty() {
            return say!("The policy has no groups.");
        }
        say!("Every group that was asked, in order:")?;
        for group in self.groups {
            let indent = "  ".repeat(group.depth + 1);
            let outcome = why::outcome(group.outcome);
            say!("{indent}{}: {outcome}", title(group))?;
            list::table(&format!("{indent}  "), test_rows(group))?;
        }
        Ok(())
    }

    pub fn print_content(&self) -> io::Result<()> {
        say!()?;
        let matched = self.groups.iter();
        let matched: Vec<&str> = matched
            .filter(|group| group.outcome == GroupOutcome::Matched)
            .map(|group| group.name.as_str())
            .collect();
        if !matched.is_empty() {
            say!("Its groups: {}", words::joined(matched))?;
        }
        if !self.removed.is_empty() {
            say!("It does not get:")?;
            let row = |it: &Origin| vec![words::item(&it.item), reasons::remover(it)];
            list::table("  ", self.removed.iter().map(row))?;
        }
        if self.origins.is_empty() {
            return say!("It gets no classes, parameters or states.");
        }
        say!("It gets:")?;
        let row = |origin: &Origin| {
            let item = words::item_with_value(&origin.item, &origin.value);
            vec![item, reasons::provenance_under(self.winner.source, origin)]
        };
        list::table("  ", self.origins.iter().map(row))
    }
}

fn title(group: &GroupTrace) -> String {
    match &group.environment {
        Some(name) => format!("{} (sets {name})", group.name),
        None => group.name.clone(),
    }
}

fn test_rows(group: &GroupTrace) -> Vec<Vec<String>> {
    let row = |test: reasons::Test| {
        let verdict = if test.holds { "yes" } else { "no" };
        let found = test.found.map(|found| format!("({found})"));
        vec![verdict.to_owned(), test.text, found.unwrap_or_default()]
    };
    reasons::tests(group).into_iter().map(row).collect()
}
