//! Paths into what is known about a node.

use std::fmt;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Root {
    Name,
    Labels,
    Trusted,
    Facts,
    Grains,
    Environment,
    Served,
    Source,
    Status,
    Group,
    Warning,
    LastSeen,
}

impl Root {
    pub(super) const ALL: [Self; 12] = [
        Self::Name,
        Self::Labels,
        Self::Trusted,
        Self::Facts,
        Self::Grains,
        Self::Environment,
        Self::Served,
        Self::Source,
        Self::Status,
        Self::Group,
        Self::Warning,
        Self::LastSeen,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Labels => "labels",
            Self::Trusted => "trusted",
            Self::Facts => "facts",
            Self::Grains => "grains",
            Self::Environment => "environment",
            Self::Served => "served",
            Self::Source => "source",
            Self::Status => "status",
            Self::Group => "group",
            Self::Warning => "warning",
            Self::LastSeen => "last_seen",
        }
    }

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
