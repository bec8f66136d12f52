//! Checks a policy document and flattens its groups.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use wildmatch::WildMatch;

use super::{
    Delegation, Edition, Group, GroupDocument, MAX_GROUP_DEPTH, MAX_GROUPS, Parts, Policy,
    PolicyDocument,
};
use crate::engine::names::{EnvName, NameError, PartName, quoted};
use crate::engine::redact::{
    REDACTED, REDACTED_COPY, Sensitive, has_pasted_redactions, has_redactions,
};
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

/// A [`PolicyError`], with the way to its spot in a document.
#[derive(Debug)]
pub(crate) struct Fault {
    error: PolicyError,
    pub part: Option<PartName>,
    /// The group's position in `groups`, at each level.
    pub trail: Vec<usize>,
    pub key: &'static str,
    /// For a rule, which of its lines is broken.
    pub line_in_rule: Option<usize>,
}

impl Fault {
    /// The error, with the group's address added to its place.
    pub fn into_error(mut self) -> PolicyError {
        let address = Vec::from_iter(self.trail.iter().map(|it| format!("groups[{it}]")));
        if !address.is_empty() {
            self.error.place += &format!(" ({})", address.join("."));
        }
        self.error
    }
}

/// Where a policy comes from.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    New(Edition),
    /// An export's, which has all its secrets, so nothing in it is taken for a redaction without its quotes.
    Exported(Edition),
    /// It was accepted once, so later limits do not apply to it.
    Stored(Edition),
}

impl Policy {
    pub fn compile(document: PolicyDocument) -> Result<Self, PolicyError> {
        Self::assemble(document, Parts::new(), Origin::New(Edition::LATEST))
            .map_err(|it| it.into_error())
    }

    /// A delegated part that is not among `parts` has no groups.
    pub(crate) fn assemble(
        document: PolicyDocument,
        parts: Parts<Vec<GroupDocument>>,
        origin: Origin,
    ) -> Result<Self, Box<Fault>> {
        let (Origin::New(edition) | Origin::Exported(edition) | Origin::Stored(edition)) = origin;
        let is_stored = matches!(origin, Origin::Stored(_));
        let refuse = |key: &'static str, message: String| {
            let (place, pointer) = (key.to_owned(), None);
            Box::new(Fault {
                error: PolicyError {
                    place,
                    message,
                    pointer,
                },
                part: None,
                trail: Vec::new(),
                key,
                line_in_rule: None,
            })
        };
        if count(&document.groups) + parts.values().map(|it| count(it)).sum::<usize>() > MAX_GROUPS
        {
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
            is_new: matches!(origin, Origin::New(_)),
            delegated: document.delegated_parts().into_iter().cloned().collect(),
            parts,
            ..Compiler::default()
        };
        compiler.add_all(document.groups, &Place::default())?;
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
            index: Self::index_groups(&compiler.groups),
            progress: BTreeMap::new(),
            default_environment: document
                .default_environment
                .unwrap_or_else(EnvName::production),
            default_saltenv: document.default_saltenv.unwrap_or_else(EnvName::base),
            without_facts: document.without_facts.unwrap_or_default(),
            sensitive: Sensitive::new(document.sensitive),
            protected_labels: (document.protected_labels.iter())
                .map(|it| WildMatch::new_case_insensitive(it.as_str()))
                .collect(),
            edition,
            order: document.order.unwrap_or_default(),
            names_order: document.order.is_some(),
            saltenvs: document.saltenvs,
            groups: compiler.groups.into(),
            symbols: compiler.symbols.into(),
        })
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

#[derive(Default)]
struct Compiler {
    groups: Vec<Group>,
    names: HashSet<String>,
    symbols: Symbols,
    is_new: bool,
    /// Every part that the main document names.
    delegated: Vec<PartName>,
    /// Those that are still to be added.
    parts: Parts<Vec<GroupDocument>>,
}

/// Where a list of groups, or one of them, stands.
#[derive(Clone, Default)]
struct Place {
    parent: Option<usize>,
    depth: usize,
    within: Option<Arc<Delegation>>,
    /// See [`Fault::trail`].
    trail: Vec<usize>,
}

impl Compiler {
    fn add_all(&mut self, documents: Vec<GroupDocument>, list: &Place) -> Result<(), Box<Fault>> {
        for (position, written) in documents.into_iter().enumerate() {
            let (mut place, index) = (list.clone(), self.groups.len());
            place.trail.push(position);
            let mut group = self.compile(written, &place)?;
            let mut children = std::mem::take(&mut group.written.groups);
            (place.parent, place.depth) = (Some(index), place.depth + 1);
            if let Some(terms) = &group.written.delegate {
                children = self.parts.remove(&terms.part).unwrap_or_default();
                (place.within, place.trail) = (Some(Arc::new(terms.clone())), Vec::new());
            }
            self.groups.push(group);
            self.add_all(children, &place)?;
            let end = self.groups.len();
            if let Some(group) = self.groups.get_mut(index) {
                group.end = end;
            }
        }
        Ok(())
    }

    /// The key that is at fault, and what is wrong with it.
    fn complaint(
        &self,
        written: &GroupDocument,
        place: &Place,
    ) -> Option<(&'static str, &'static str)> {
        let is_redacted = if self.is_new {
            has_pasted_redactions
        } else {
            has_redactions
        };
        let name = written.name.as_str();
        let has_prefix =
            |part: &PartName| name.split_once('/').is_some_and(|it| it.0 == part.as_str());
        let is_repeated = |it: &Delegation| {
            self.delegated
                .iter()
                .filter(|part| **part == it.part)
                .count()
                > 1
        };
        Some(if place.depth >= MAX_GROUP_DEPTH {
            (
                "name",
                "groups are nested deeper than the limit of 32 levels",
            )
        } else if written
            .percent
            .is_some_and(|percent| !(0.0..=100.0).contains(&percent))
        {
            ("percent", "`percent` must be from 0 to 100")
        } else if written.percent.is_some() && written.rollout.is_some() {
            ("percent", "give `percent` or `rollout`, not both")
        } else if written.rollout.is_some() && matches!(name, "." | "..") {
            (
                "name",
                "a URL cannot hold this name, so its roll-out could not be steered",
            )
        } else if written.rule.as_deref() == Some(REDACTED) || values(written).any(is_redacted) {
            ("name", REDACTED_COPY)
        } else if written.environment.is_some() && written.environment_from.is_some() {
            (
                "environment_from",
                "give `environment` or `environment_from`, not both",
            )
        } else if place.within.is_none() && self.delegated.iter().any(has_prefix) {
            (
                "name",
                "names that start with a part's name and `/` are kept for that part's groups",
            )
        } else if written.delegate.is_some() && place.within.is_some() {
            ("delegate", "only the main policy can delegate")
        } else if written.delegate.is_some() && !written.groups.is_empty() {
            (
                "delegate",
                "give `delegate` or `groups`, not both; move the children into the part",
            )
        } else if written.delegate.as_ref().is_some_and(is_repeated) {
            (
                "delegate",
                "another group delegates to this part; a part has one parent",
            )
        } else {
            return None;
        })
    }

    fn compile(&mut self, mut written: GroupDocument, place: &Place) -> Result<Group, Box<Fault>> {
        let fault = |key, message: String, broken: Option<RuleError>| {
            Box::new(Fault {
                part: place.within.as_ref().map(|it| it.part.clone()),
                trail: place.trail.clone(),
                key,
                line_in_rule: broken.as_ref().map(|it| it.line),
                error: PolicyError {
                    place: format!("group {}", quoted(written.name.as_str())),
                    message,
                    pointer: broken.map(|it| it.pointer),
                },
            })
        };
        let refuse = |key, message| fault(key, message, None);
        if let Some((key, complaint)) = self.complaint(&written, place) {
            return Err(refuse(key, complaint.to_owned()));
        }
        let mut name = written.name.clone();
        if let Some(terms) = &place.within {
            // So that no team can take a name from another, nor a roll-out's progress along with it.
            let qualified = format!("{}/{name}", terms.part).parse();
            name = qualified.map_err(|NameError(message)| refuse("name", message))?;
            let of_states = written
                .content()
                .named_states()
                .filter_map(|(it, _)| Some(("states", it?)));
            let mut named = written
                .environment
                .iter()
                .map(|it| ("environment", it))
                .chain(of_states);
            if let Some((key, environment)) = named.find(|(_, it)| !terms.allows(it)) {
                return Err(refuse(key, terms.refusal(environment)));
            }
        }
        if !self.names.insert(name.to_string()) {
            return Err(refuse(
                "name",
                "another group has this name; names must be unique".to_owned(),
            ));
        }
        let terms = written.rollout.as_ref().map_or(Ok(()), Rollout::check);
        terms.map_err(|message| refuse("rollout", format!("in `rollout`: {message}")))?;
        let rule = (written.rule.as_deref())
            .map(|text| Rule::parse(text, Usage::Policy, &mut self.symbols));
        let rule =
            (rule.transpose()).map_err(|error| fault("rule", error.to_string(), Some(error)))?;
        let path =
            (written.environment_from.as_deref()).map(|text| Path::parse(text, Usage::Policy));
        let path = path.transpose().map_err(|error| {
            fault(
                "environment_from",
                format!("`environment_from`: {}", error.message),
                Some(error),
            )
        })?;
        written.name = name;
        Ok(Group {
            written,
            parent: place.parent,
            depth: place.depth,
            end: 0,
            rule,
            environment_slot: path.map(|path| self.symbols.slot(path)),
            within: place.within.clone(),
        })
    }
}
