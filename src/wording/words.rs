//! The phrases that commands and pages share.

use std::fmt::Display;

use serde_json::Value;

use crate::engine::answer::{Difference, Item, ItemKind};
use crate::engine::cause::FactChange;
use crate::engine::classify::Candidate;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::status::Source;
use crate::engine::values;
use crate::wire::access::{Role, Scope};
use crate::wire::policy::{Effect, PlannedChange};

const LONGEST_VALUE: usize = 80;

/// `1 node`, `2 nodes`.
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let ending = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

pub fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// The first few of `total` things, and how many more there are.
pub fn first_few(items: impl IntoIterator<Item = impl Display>, few: usize, total: u64) -> String {
    let shown: Vec<_> = items.into_iter().take(few).collect();
    match total.saturating_sub(shown.len() as u64) {
        0 => joined(shown),
        more => format!("{} and {more} more", joined(shown)),
    }
}

pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A value as a rule would spell it.
pub fn value(value: &Value) -> String {
    shortened(&values::shown(value))
}

/// As [`value`], for a path that the node may lack.
pub fn fact(found: &Value) -> String {
    match found {
        Value::Null => "missing".to_owned(),
        _ => value(found),
    }
}

/// Leaves out the paths that the node never had, unless there are no others.
pub fn telling(facts: &[FactChange]) -> impl Iterator<Item = &FactChange> {
    let is_telling = |fact: &FactChange| !fact.old.is_null() || !fact.new.is_null();
    let has_any = facts.iter().any(is_telling);
    facts
        .iter()
        .filter(move |fact| !has_any || is_telling(fact))
}

pub fn fact_changes(facts: &[FactChange]) -> String {
    joined(telling(facts).map(fact_change))
}

pub fn fact_change(change: &FactChange) -> String {
    let FactChange { path, old, new } = change;
    if old == new || old.is_null() {
        format!("{path} was {}", fact(new))
    } else {
        format!("{path} went from {} to {}", fact(old), fact(new))
    }
}

pub fn tool(tool: Tool) -> &'static str {
    match tool {
        Tool::Puppet => "Puppet",
        Tool::Salt => "Salt",
    }
}

pub fn environment(name: Option<&EnvName>) -> &str {
    name.map_or("undecided", EnvName::as_str)
}

/// `pin`, `default`, or `group web`.
pub fn source(source: Source, group: Option<&str>) -> String {
    match (source, group) {
        (Source::Rule, Some(group)) => format!("group {group}"),
        _ => source.as_str().to_owned(),
    }
}

/// `canary (group web canaries)`.
pub fn candidate(candidate: &Candidate) -> String {
    match &candidate.environment {
        Some(name) => format!(
            "{name} ({})",
            source(candidate.source, candidate.group.as_deref())
        ),
        None => "undecided (awaits facts)".to_owned(),
    }
}

/// `: "the reason"`, to end a clause.
pub fn reason(reason: Option<&str>) -> String {
    reason
        .filter(|text| !text.is_empty())
        .map(|text| format!(": \"{text}\""))
        .unwrap_or_default()
}

pub(crate) fn item_kind(kind: ItemKind) -> &'static str {
    match kind {
        ItemKind::Class => "class",
        ItemKind::ClassParameter => "class parameter",
        ItemKind::Parameter => "parameter",
        ItemKind::State => "state",
        ItemKind::Data => "Hiera data",
    }
}

pub fn item(item: &Item) -> String {
    format!("{} {}", item_kind(item.kind), item.name)
}

pub fn item_with_value(named: &Item, given: &Value) -> String {
    match named.kind {
        ItemKind::Class | ItemKind::State => item(named),
        _ => format!("{} = {}", item(named), value(given)),
    }
}

pub fn difference(difference: &Difference) -> String {
    let named = &difference.item;
    match (&difference.old, &difference.new) {
        (Some(old), Some(new)) => format!("~ {}: {} -> {}", item(named), value(old), value(new)),
        (None, Some(new)) => format!("+ {}", item_with_value(named, new)),
        (Some(_), None) => format!("- {}", item(named)),
        (None, None) => named.name.clone(),
    }
}

/// `added`, or `changed: 4 -> 8`.
pub(crate) fn effect(change: &PlannedChange) -> String {
    let word = match change.effect {
        Effect::Added => "added",
        Effect::Removed => "removed",
        Effect::Changed => "changed",
    };
    let values = Vec::from_iter(change.old.iter().chain(&change.new).map(value));
    match (values.join(" -> "), change.varies) {
        (none, _) if none.is_empty() => word.to_owned(),
        (values, false) => format!("{word}: {values}"),
        (values, true) => format!("{word}: {values}, and other values"),
    }
}

/// The first few differences, on one line.
pub fn differences(all: &[Difference]) -> String {
    first_few(all.iter().map(difference), 3, all.len() as u64)
}

/// `the role operator, for nodes lab*`.
pub fn rights(role: Role, narrowed: Option<&Scope>) -> String {
    match narrowed.map(scope).filter(|text| !text.is_empty()) {
        Some(scope) => format!("the role {} for {scope}", role.as_str()),
        None => format!("the role {}", role.as_str()),
    }
}

pub fn scope(scope: &Scope) -> String {
    let parts = [
        ("nodes", &scope.names),
        ("environments", &scope.environments),
    ];
    let parts = parts
        .into_iter()
        .filter_map(|(kind, patterns)| Some(format!("{kind} {}", joined(patterns.as_ref()?))));
    let delegated = scope.parts.iter().map(|it| format!("parts {}", joined(it)));
    parts.chain(delegated).collect::<Vec<_>>().join(" and ")
}
