//! The paths and regexes of a set of rules, each kept once, so that a node's values are looked up once.

use std::collections::HashMap;
use std::sync::Arc;

use regex_automata::meta::Regex;

use super::{Path, patterns};

/// For all rules together, with their regexes.
const MAX_COMPILED_BYTES: usize = 96 << 20;
const MAX_SEARCH_BYTES: usize = 16 << 20;

#[derive(Debug, Default, Clone)]
pub struct Symbols {
    paths: Vec<Path>,
    slots: HashMap<Path, usize>,
    regexes: HashMap<String, Arc<Regex>>,
    compiled_bytes: usize,
    /// A stored policy was accepted once, so later limits do not apply to it.
    is_stored: bool,
    is_search: bool,
    /// The first edition of the policy language did not fold what is compared with `name`.
    pub(super) keeps_case: bool,
    pub(crate) has_folded_name: bool,
    pub(crate) compares_versions: bool,
}

impl Symbols {
    pub(crate) fn for_policy(is_stored: bool, folds_names: bool) -> Self {
        Self {
            keeps_case: !folds_names,
            is_stored,
            ..Self::default()
        }
    }

    pub(crate) fn for_search() -> Self {
        Self {
            is_search: true,
            ..Self::default()
        }
    }

    pub(crate) fn compiled_bytes(&self) -> usize {
        self.compiled_bytes
    }

    /// Counts memory that a rule takes.
    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.compiled_bytes += bytes;
        if self.compiled_bytes > MAX_SEARCH_BYTES && self.is_search {
            return Err("the search compiles to more than the limit of 16 MiB".to_owned());
        }
        if self.compiled_bytes > MAX_COMPILED_BYTES && !self.is_stored {
            return Err(r"the rules together compile to more than the limit of 96 MiB; in a regex, `[a-z0-9_]` is far smaller than `\w`".to_owned());
        }
        Ok(())
    }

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
        if !self.is_stored {
            patterns::check(pattern)?;
        }
        let regex = patterns::compile(pattern)?;
        self.spend(regex.memory_usage() + pattern.len())?;
        self.regexes.insert(pattern.to_owned(), regex.clone());
        Ok(regex)
    }
}
