//! Checks a policy document and flattens its groups.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::{Edition, Group, GroupDocument, MAX_GROUP_DEPTH, MAX_GROUPS, Policy, PolicyDocument};
use crate::engine::names::{EnvName, quoted};
use crate::engine::redact::{REDACTED, REDACTED_COPY, Sensitive, has_redactions};
use crate::engine::rollouts::terms::Rollout;
use crate::engine::rule::{Path, Rule, RuleError, Symbols, Usage};
use crate::engine::{values, weight};

/// One node may get them all, and each request about it makes a copy.
const MAX_VALUES_WEIGHT: usize = 40 << 20;
/// A node's record names each that it is in.
const MAX_ROLLOUTS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct PolicyError {
    /// Such as "group `web` (groups[1])".
    pub place: String,
    pub message: String,
    /// For a broken rule, its text with a caret under the spot.
    pub pointer: Option<String>,
}

impl Policy {
    pub fn compile(document: PolicyDocument) -> Result<Self, PolicyError> {
        Self::compile_as(document, Edition::LATEST, false)
    }

    pub(crate) fn compile_as(
        document: PolicyDocument,
        edition: Edition,
        is_stored: bool,
    ) -> Result<Self, PolicyError> {
        let refuse = |place: &str, message: String| PolicyError {
            place: place.to_owned(),
            message,
            pointer: None,
        };
        if count(&document.groups) > MAX_GROUPS {
            return Err(refuse(
                "groups",
                "the policy has more than the limit of 20,000 groups".to_owned(),
            ));
        }
        for key in document.saltenvs.keys().filter(|key| *key != "*") {
            key.parse()
                .and_then(EnvName::for_puppet)
                .map_err(|error| refuse("saltenvs", error.0))?;
        }
        if document
            .sensitive
            .iter()
            .any(|pattern| pattern.is_empty() || pattern.contains('\0'))
        {
            return Err(refuse(
                "sensitive",
                "a pattern is empty or holds NUL".to_owned(),
            ));
        }
        let mut compiler = Compiler {
            symbols: Symbols::for_policy(is_stored, edition >= Edition::Second),
            ..Compiler::default()
        };
        compiler.add_all(document.groups, None, 0, "")?;
        if edition == Edition::First {
            let groups = compiler.groups.iter_mut();
            groups.for_each(|it| untype_keys(&mut it.written));
        }
        let all_values = compiler.groups.iter().flat_map(|it| values(&it.written));
        let weight: usize = all_values.map(weight::of).sum();
        if !is_stored && weight > MAX_VALUES_WEIGHT {
            let message =
                "once parsed, the parameters' values would be larger than the limit of 40 MiB";
            return Err(refuse("groups", message.to_owned()));
        }
        let with_rollout = compiler
            .groups
            .iter()
            .filter(|it| it.written.rollout.is_some());
        if with_rollout.count() > MAX_ROLLOUTS {
            let message = "the policy has more than the limit of 200 roll-outs";
            return Err(refuse("groups", message.to_owned()));
        }
        Ok(Self {
            progress: BTreeMap::new(),
            default_environment: document
                .default_environment
                .unwrap_or_else(EnvName::production),
            default_saltenv: document.default_saltenv.unwrap_or_else(EnvName::base),
            without_facts: document.without_facts.unwrap_or_default(),
            sensitive: Sensitive::new(document.sensitive),
            edition,
            order: document.order.unwrap_or_default(),
            names_order: document.order.is_some(),
            saltenvs: document.saltenvs,
            groups: compiler.groups.into(),
            symbols: compiler.symbols.into(),
        })
    }
}

impl Policy {
    /// Gives each group whose rule reads a sensitive path the rule that it has in `current`, if that one does too.
    /// What follows from this policy then says nothing of whether a guess at a hidden rule was right.
    pub(crate) fn keep_hidden_rules(&mut self, current: &Self) -> Result<(), RuleError> {
        let is_hidden = |symbols: &Symbols, group: &Group| {
            let mut slots = group.rule.iter().flat_map(Rule::slots);
            slots.any(|slot| {
                (symbols.paths().get(*slot)).is_some_and(|it| current.sensitive.covers(it))
            })
        };
        let hidden = current
            .groups
            .iter()
            .filter(|it| is_hidden(&current.symbols, it));
        let hidden = HashMap::<_, _>::from_iter(hidden.map(|it| (it.name(), &it.written.rule)));
        let symbols = Arc::make_mut(&mut self.symbols);
        for group in Arc::make_mut(&mut self.groups) {
            if is_hidden(symbols, group) {
                let text = hidden.get(group.name()).copied().and_then(Option::as_deref);
                // A text that no rule has, so that the group counts as one with a new rule on a sensitive path.
                group.written.rule = Some(text.unwrap_or(REDACTED).to_owned());
                if let Some(text) = text {
                    group.rule = Some(Rule::parse(text, Usage::Policy, symbols)?);
                }
            }
        }
        Ok(())
    }
}

fn count(groups: &[GroupDocument]) -> usize {
    groups.iter().map(|group| 1 + count(&group.groups)).sum()
}

fn values(group: &GroupDocument) -> impl Iterator<Item = &Value> {
    group.content().values().map(|data| &data.0)
}

fn untype_keys(group: &mut GroupDocument) {
    let of_classes = group.classes.0.values_mut().flat_map(|it| it.values_mut());
    let all = of_classes.chain(group.parameters.values_mut());
    all.for_each(|data| values::untype_keys(&mut data.0));
}

fn is_redacted(group: &GroupDocument) -> bool {
    group.rule.as_deref() == Some(REDACTED) || values(group).any(has_redactions)
}

#[derive(Default)]
struct Compiler {
    groups: Vec<Group>,
    names: HashSet<String>,
    symbols: Symbols,
}

impl Compiler {
    fn add_all(
        &mut self,
        documents: Vec<GroupDocument>,
        parent: Option<usize>,
        depth: usize,
        prefix: &str,
    ) -> Result<(), PolicyError> {
        for (position, mut written) in documents.into_iter().enumerate() {
            let address = format!("{prefix}groups[{position}]");
            let children = std::mem::take(&mut written.groups);
            let index = self.groups.len();
            let group = self.compile(written, parent, depth, &address)?;
            self.groups.push(group);
            self.add_all(children, Some(index), depth + 1, &format!("{address}."))?;
            let end = self.groups.len();
            if let Some(group) = self.groups.get_mut(index) {
                group.end = end;
            }
        }
        Ok(())
    }

    fn compile(
        &mut self,
        written: GroupDocument,
        parent: Option<usize>,
        depth: usize,
        address: &str,
    ) -> Result<Group, PolicyError> {
        let refuse = |message: String, pointer| PolicyError {
            place: format!("group {} ({address})", quoted(written.name.as_str())),
            message,
            pointer,
        };
        let complaint = if depth >= MAX_GROUP_DEPTH {
            Some("groups are nested deeper than the limit of 32 levels")
        } else if !self.names.insert(written.name.to_string()) {
            Some("another group has this name; names must be unique")
        } else if written
            .percent
            .is_some_and(|percent| !(0.0..=100.0).contains(&percent))
        {
            Some("`percent` must be from 0 to 100")
        } else if written.percent.is_some() && written.rollout.is_some() {
            Some("give `percent` or `rollout`, not both")
        } else if written.rollout.is_some() && matches!(written.name.as_str(), "." | "..") {
            Some("a URL cannot hold this name, so its roll-out could not be steered")
        } else if is_redacted(&written) {
            Some(REDACTED_COPY)
        } else if written.environment.is_some() && written.environment_from.is_some() {
            Some("give `environment` or `environment_from`, not both")
        } else {
            None
        };
        if let Some(complaint) = complaint {
            return Err(refuse(complaint.to_owned(), None));
        }
        let terms = written.rollout.as_ref().map_or(Ok(()), Rollout::check);
        terms.map_err(|message| refuse(format!("in `rollout`: {message}"), None))?;
        let rule = written
            .rule
            .as_deref()
            .map(|text| Rule::parse(text, Usage::Policy, &mut self.symbols));
        let rule = rule
            .transpose()
            .map_err(|error| refuse(error.to_string(), Some(error.pointer)))?;
        let path = written
            .environment_from
            .as_deref()
            .map(|text| Path::parse(text, Usage::Policy));
        let path = path.transpose().map_err(
            |RuleError {
                 message, pointer, ..
             }| refuse(format!("`environment_from`: {message}"), Some(pointer)),
        )?;
        let environment_slot = path.map(|path| self.symbols.slot(path));
        Ok(Group {
            written,
            parent,
            depth,
            end: 0,
            rule,
            environment_slot,
        })
    }
}
