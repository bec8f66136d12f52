//! What each environment's code offers: Puppet's classes with the names of their parameters, and Salt's states.

use std::collections::BTreeMap;
use std::sync::Arc;

use wildmatch::WildMatch;

use super::names::{EnvName, closest};
use super::node::PerTool;

/// Every class takes these, without declaring them.
const METAPARAMETERS: [&str; 11] = [
    "alias",
    "audit",
    "before",
    "loglevel",
    "noop",
    "notify",
    "require",
    "schedule",
    "stage",
    "subscribe",
    "tag",
];

/// The lists that are kept.
pub(crate) type Code = PerTool<BTreeMap<EnvName, Arc<CodeList>>>;

/// One environment's classes or states.
#[derive(Debug, PartialEq)]
pub(crate) struct CodeList {
    /// Sorted. Each is a name, then any parameters, with spaces between. Branches share most of theirs.
    pub entries: Vec<Arc<str>>,
    /// If not, absence proves nothing.
    pub is_complete: bool,
}

pub(crate) fn name_of(entry: &str) -> &str {
    entry.split(' ').next().unwrap_or_default()
}

/// Puppet ignores the case of a class's name.
pub(crate) fn class_key(name: &str) -> String {
    name.to_ascii_lowercase()
}

/// To Salt, `a/b`, `a.b` and `a.b.init` are one state.
pub(crate) fn state_key(name: &str) -> String {
    let name = name.replace('/', ".");
    name.strip_suffix(".init").unwrap_or(&name).to_owned()
}

impl CodeList {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| name_of(entry))
    }

    fn entry(&self, name: &str) -> Option<&str> {
        let found = self.entries.binary_search_by(|it| name_of(it).cmp(name));
        Some(self.entries.get(found.ok()?)?)
    }

    /// The parameters that the class declares, if it is listed.
    pub fn parameters_of(&self, class: &str) -> Option<Parameters<'_>> {
        self.entry(&class_key(class)).map(Parameters)
    }

    /// A pattern such as `role.*` needs one match.
    pub fn has_state(&self, name: &str) -> bool {
        let key = state_key(name);
        if !key.contains('*') {
            return self.entry(&key).is_some();
        }
        let pattern = WildMatch::new(&key);
        self.names().any(|name| pattern.matches(name))
    }

    pub fn closest(&self, typed: &str) -> Option<&str> {
        closest(typed, self.names())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Parameters<'a>(&'a str);

impl<'a> Parameters<'a> {
    fn names(self) -> impl Iterator<Item = &'a str> {
        self.0.split(' ').skip(1)
    }

    pub fn accepts(self, name: &str) -> bool {
        self.names().chain(METAPARAMETERS).any(|it| it == name)
    }

    pub fn closest(self, typed: &str) -> Option<&'a str> {
        closest(typed, self.names())
    }
}
