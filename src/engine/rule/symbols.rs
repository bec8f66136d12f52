//! The paths and regexes of a set of rules, each kept once, so that a node's values are looked up once.

use std::collections::HashMap;
use std::sync::Arc;

use regex_automata::meta::Regex;

use super::Path;

const MAX_REGEX_BYTES: usize = 4 << 20;
const MAX_TOTAL_REGEX_BYTES: usize = 256 << 20;
const REGEX_CACHE_BYTES: usize = 256 << 10;

#[derive(Debug, Default, Clone)]
pub struct Symbols {
    paths: Vec<Path>,
    slots: HashMap<Path, usize>,
    regexes: HashMap<String, Arc<Regex>>,
    regex_bytes: usize,
}

impl Symbols {
    /// Every path, in slot order.
    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    pub fn slot(&mut self, path: Path) -> usize {
        *self.slots.entry(path).or_insert_with_key(|path| {
            self.paths.push(path.clone());
            self.paths.len() - 1
        })
    }

    pub(super) fn regex(&mut self, pattern: &str) -> Result<Arc<Regex>, String> {
        if let Some(known) = self.regexes.get(pattern) {
            return Ok(known.clone());
        }
        let config = Regex::config()
            .which_captures(regex_automata::nfa::thompson::WhichCaptures::Implicit)
            .nfa_size_limit(Some(MAX_REGEX_BYTES))
            .hybrid_cache_capacity(REGEX_CACHE_BYTES)
            .onepass(false);
        let regex = Regex::builder().configure(config).build(pattern).map_err(|error| match error.syntax_error() {
            Some(syntax) => {
                let report = syntax.to_string();
                format!("invalid regex: {}", report.lines().last().unwrap_or_default().trim_start_matches("error: "))
            }
            None => "the regex compiles to more than the limit of 4 MiB; use smaller repetition counts".to_owned(),
        })?;
        self.regex_bytes += regex.memory_usage();
        if self.regex_bytes > MAX_TOTAL_REGEX_BYTES {
            return Err(r"the regexes together compile to more than the limit of 256 MiB; `[a-z0-9_]` is far smaller than `\w`".to_owned());
        }
        let regex = Arc::new(regex);
        self.regexes.insert(pattern.to_owned(), regex.clone());
        Ok(regex)
    }
}
