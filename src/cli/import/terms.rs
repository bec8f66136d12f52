//! The flags and the messages that all imports share.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::cli::exit;
use crate::cli::output::{DRY_RUN, words};

/// What every import takes.
#[derive(clap::Args)]
pub struct Terms {
    /// Why, for the audit trail
    #[arg(long, short = 'm', global = true, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Show what would happen, and change nothing
    #[arg(long, short = 'n', global = true)]
    pub dry_run: bool,
    /// With `csv` or `enc`, fail if more than N nodes would change
    #[arg(long, global = true, value_name = "N")]
    pub max_changes: Option<u64>,
    /// Accept classes, parameters and states that an environment lacks
    #[arg(long, global = true)]
    pub allow_unknown: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Terms {
    pub fn reason_or(&self, usual: &str) -> Option<String> {
        Some(self.reason.clone().unwrap_or_else(|| usual.to_owned()))
    }

    /// The closing sentence: what was done to `object`, or what would be.
    pub fn conclusion(&self, done: &str, would: &str, object: impl Display) -> String {
        match self.dry_run {
            true => format!("Would {would} {object}. {DRY_RUN}"),
            false => format!("{done} {object}."),
        }
    }
}

/// Prints each complaint, and returns the error that ends the import.
pub fn refuse(complaints: impl IntoIterator<Item = impl Display>) -> anyhow::Error {
    complaints.into_iter().for_each(exit::complain);
    anyhow::anyhow!("nothing was imported")
}

pub fn warn_of_secrets(names: &BTreeSet<String>) {
    if !names.is_empty() {
        exit::warn(format!(
            "these look like secrets, and every viewer can read them: {}; list them under `sensitive` in the policy, or move them to Hiera",
            words::joined(names.iter().map(|name| format!("`{name}`")))
        ));
    }
}
