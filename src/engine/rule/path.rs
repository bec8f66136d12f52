//! Paths into what is known about a node.

use std::fmt;

use serde_json::Value;

use super::field::Field;
use crate::engine::words::words;

words! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum Root {
        Name = "name",
        Labels = "labels",
        Trusted = "trusted",
        Facts = "facts",
        Grains = "grains",
        Environment = "environment",
        Served = "served",
        Source = "source",
        Status = "status",
        Group = "group",
        Warning = "warning",
        LastSeen = "last_seen",
    }
    pub fn word; pub(super) const ALL;
}

impl Root {
    /// Whether the root is a map, so that a path goes on after it.
    pub fn is_tree(self) -> bool {
        matches!(
            self,
            Self::Labels | Self::Trusted | Self::Facts | Self::Grains
        )
    }

    /// Whether the root is a result of classification, which a group's rule therefore cannot read.
    pub fn is_search_only(self) -> bool {
        self != Self::Name && !self.is_tree()
    }

    /// Whether a node has several values, any of which may satisfy a comparison.
    pub fn is_multi_valued(self) -> bool {
        matches!(self, Self::Group | Self::Warning)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Step {
    /// Follows the steps into a value. Null counts as missing.
    pub fn follow<'a>(steps: &[Self], start: &'a Value) -> Option<&'a Value> {
        let found = steps.iter().try_fold(start, |value, step| match step {
            Self::Key(key) => value.get(key),
            Self::Index(index) => value.get(index),
        });
        found.filter(|value| !value.is_null())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path {
    pub root: Root,
    pub steps: Vec<Step>,
}

impl Path {
    pub(crate) fn whole(root: Root) -> Self {
        let steps = Vec::new();
        Self { root, steps }
    }

    pub(crate) fn keyed(root: Root, key: &str) -> Self {
        let steps = vec![Step::Key(key.to_owned())];
        Self { root, steps }
    }

    /// `Root` is released, and cannot gain variants. So a field is a key under `status`, which no rule can spell.
    pub(crate) fn of_field(field: Field) -> Self {
        Self::keyed(Root::Status, field.word())
    }

    pub(crate) fn field(&self) -> Option<Field> {
        let word = self.keys().next().filter(|_| self.root == Root::Status)?;
        Field::ALL.into_iter().find(|field| field.word() == word)
    }

    pub(crate) fn is_multi_valued(&self) -> bool {
        self.root.is_multi_valued() || self.field().is_some_and(Field::is_multi_valued)
    }

    pub fn follow<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        Step::follow(&self.steps, root)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Key(key) => Some(key.as_str()),
            Step::Index(_) => None,
        })
    }
}

pub(super) fn is_bare_key_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '-'
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(field) = self.field() {
            return formatter.write_str(field.word());
        }
        formatter.write_str(self.root.word())?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Index(index) => write!(formatter, "[{index}]"),
            Step::Key(key) if !key.is_empty() && key.chars().all(is_bare_key_character) => {
                write!(formatter, ".{key}")
            }
            Step::Key(key) => write!(formatter, ".{}", Value::from(key.as_str())),
        })
    }
}
