//! What is legal in a policy, but seldom meant.

use std::collections::BTreeSet;

use serde_json::Value;

use super::classify::{Decision, Observer, Rules, Subject};
use super::node::Tool;
use super::policy::Policy;
use super::redact::Sensitive;
use super::rule::{Comparison, Path, Root};

/// Each costs a look into every node's facts.
const MOST_NAMES: usize = 100;
/// Of one node.
const MOST_COMPARISONS: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Doubt {
    /// This comparison holds a plain number against a version at this path.
    VersionAsNumber { comparison: String, path: String },
    /// The parameter takes the place of the top-scope variable that the fact of this name would give.
    HidesFact(String),
}

struct Misreadings<'a> {
    paths: &'a [Path],
    subject: &'a Subject<'a>,
    hidden: &'a Sensitive,
    found: BTreeSet<Doubt>,
}

impl Observer for Misreadings<'_> {
    fn compared(&mut self, comparison: Comparison<'_>) {
        let Some(path) = self.paths.get(comparison.slot) else {
            return;
        };
        let misreads = |value: &Value| comparison.misreads(value);
        if self.found.len() < MOST_COMPARISONS
            && self.subject.value(path).is_some_and(misreads)
            && !self.hidden.covers(path)
        {
            self.found.insert(version_as_number(comparison.text, path));
        }
    }
}

fn version_as_number(comparison: &str, path: &Path) -> Doubt {
    Doubt::VersionAsNumber {
        comparison: comparison.to_owned(),
        path: path.to_string(),
    }
}

/// The facts that parameters of these names would hide.
pub(crate) fn facts_named<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Path> {
    let names = BTreeSet::from_iter(names).into_iter().take(MOST_NAMES);
    names.map(|it| Path::keyed(Root::Facts, it)).collect()
}

impl Policy {
    /// Those that the document shows by itself.
    pub(crate) fn doubts(&self, hidden: &Sensitive) -> impl Iterator<Item = Doubt> {
        let rules = self.groups().iter().filter_map(|it| it.rule.as_ref());
        let comparisons = rules.flat_map(|it| it.numbers_like_versions(self.paths()));
        comparisons.filter_map(|(text, slot)| {
            let path = self.paths().get(slot)?;
            (!hidden.covers(path)).then(|| version_as_number(text, path))
        })
    }
}

impl Rules {
    /// The comparisons that misread one of the node's values.
    pub(crate) fn misread_versions(
        &self,
        subject: &Subject<'_>,
        hidden: &Sensitive,
    ) -> BTreeSet<Doubt> {
        let mut observer = Misreadings {
            paths: self.policy.paths(),
            subject,
            hidden,
            found: BTreeSet::new(),
        };
        let mut values = self
            .policy
            .paths()
            .iter()
            .filter(|it| it.root != Root::Name)
            .filter_map(|it| subject.value(it)?.as_str());
        if values.any(|it| it.starts_with(|c: char| c.is_ascii_digit()) && it.contains('.')) {
            self.select_observed(subject, &mut observer);
        }
        observer.found
    }

    /// Judges by `facts`, which need hold only those that [`facts_named`] gives.
    pub(crate) fn hidden_facts(
        &self,
        subject: &Subject<'_>,
        decision: &Decision,
        facts: Option<&Value>,
    ) -> Vec<Doubt> {
        let facts = facts.filter(|_| decision.tool == Tool::Puppet);
        let names = facts.map(|facts| {
            let names = self.parameter_names(subject, decision).into_iter();
            names.filter(|name| facts.get(name).is_some_and(|it| !it.is_null()))
        });
        let names = names.into_iter().flatten();
        names.map(|it| Doubt::HidesFact(it.to_owned())).collect()
    }
}
