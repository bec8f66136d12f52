//! What Foreman's `node.rb` and its report processor send.

mod report;

use std::collections::BTreeMap;

pub(crate) use report::{ReportUpload, time_of_run};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// The script adds these even to a node that reported nothing.
const ADDITIONS: [&str; 2] = ["puppetmaster_fqdn", "environment"];
/// A longer upload has real facts, and need not be parsed here.
const LONGEST_ADDITIONS: usize = 2048;

pub fn has_only_additions(facts: &RawValue) -> bool {
    facts.get().len() <= LONGEST_ADDITIONS
        && serde_json::from_str::<BTreeMap<String, IgnoredAny>>(facts.get())
            .is_ok_and(|facts| facts.keys().all(|name| ADDITIONS.contains(&name.as_str())))
}
