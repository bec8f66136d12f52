//! Compiles regexes, within limits.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use regex_automata::meta::Regex;
use sha2::{Digest, Sha256};

const MAX_REGEX_BYTES: usize = 4 << 20;
/// A pattern is expanded before its size can be checked, and one Unicode class takes up to 20 kB.
const MAX_PATTERN_BYTES: usize = 128 << 10;
const MAX_PATTERN_CLASSES: usize = 2000;
const REGEX_CACHE_BYTES: usize = 256 << 10;
const SWEEP_EVERY: usize = 1024;

/// The regexes in use, by their patterns' hashes. A policy and its successor mostly have the same, at 7 kB or more each.
static IN_USE: Mutex<BTreeMap<[u8; 32], Weak<Regex>>> = Mutex::new(BTreeMap::new());

pub(super) fn check(pattern: &str) -> Result<(), String> {
    let is_class = |pair: &&[u8]| matches!(pair, [b'[', _] | [b'\\', b'w' | b'W' | b'p' | b'P']);
    if pattern.len() > MAX_PATTERN_BYTES {
        Err("the regex is longer than the limit of 128 KiB; for many names, use `in [...]`".into())
    } else if pattern.as_bytes().windows(2).filter(is_class).count() > MAX_PATTERN_CLASSES {
        Err(r"the regex has more than the limit of 2,000 classes, such as `\w` or `[a-z]`".into())
    } else {
        Ok(())
    }
}

pub(super) fn compile(pattern: &str) -> Result<Arc<Regex>, String> {
    let key: [u8; 32] = Sha256::digest(pattern).into();
    if let Some(shared) = IN_USE.lock().get(&key).and_then(Weak::upgrade) {
        return Ok(shared);
    }
    let regex = Arc::new(build(pattern)?);
    let mut in_use = IN_USE.lock();
    if in_use.len().is_multiple_of(SWEEP_EVERY) {
        in_use.retain(|_, regex| regex.strong_count() > 0);
    }
    in_use.insert(key, Arc::downgrade(&regex));
    Ok(regex)
}

fn build(pattern: &str) -> Result<Regex, String> {
    let config = Regex::config()
        .which_captures(regex_automata::nfa::thompson::WhichCaptures::Implicit)
        .nfa_size_limit(Some(MAX_REGEX_BYTES))
        .hybrid_cache_capacity(REGEX_CACHE_BYTES)
        .onepass(false);
    let built = Regex::builder().configure(config).build(pattern);
    built.map_err(
        |error| match error.syntax_error().map(ToString::to_string) {
            Some(report) => {
                let cause = report.lines().last().unwrap_or_default();
                format!("invalid regex: {}", cause.trim_start_matches("error: "))
            }
            None => {
                "the regex compiles to more than the limit of 4 MiB; use smaller repetition counts"
                    .to_owned()
            }
        },
    )
}
