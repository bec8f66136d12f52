//! JSON or YAML as a tree that remembers positions, and leaves unquoted scalars unread.
//!
//! People and Psych mean different things by the same unquoted text, so each reader of the tree has its own rules.

mod json;
mod yaml;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

pub use json::{from_json, without_position};
pub(crate) use yaml::first_of_yaml;
pub use yaml::{from_yaml, from_yaml_within};

use crate::wording::text::one_line;

/// Below serde_json's 128, so that what is accepted can be stored and read again.
const MAX_DEPTH: usize = 120;

/// What is wrong with a document, and where. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub line: Option<u64>,
    pub column: Option<u64>,
}

impl Error {
    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self {
            message: one_line(&message.to_string()),
            line: None,
            column: None,
        }
    }

    /// Gives the error a position, unless it has a more exact one.
    pub(super) fn at(mut self, position: Position) -> Self {
        if self.line.is_none() {
            self.line = Some(position.line as u64);
            self.column = Some(position.column as u64);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (Some(line), Some(column)) => {
                write!(f, "line {line}, column {column}: {}", self.message)
            }
            (Some(line), None) => write!(f, "line {line}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Copy)]
pub struct Position {
    line: usize,
    column: usize,
}

impl Position {
    fn after(self, character: char) -> Self {
        let (line, column) = match character {
            '\n' => (self.line + 1, 1),
            _ => (self.line, self.column + 1),
        };
        Self { line, column }
    }
}

#[derive(Clone)]
pub struct Node<'a> {
    pub position: Position,
    pub content: Content<'a>,
}

#[derive(Clone)]
pub enum Content<'a> {
    Scalar(Cow<'a, str>, Style),
    List(Rc<Vec<Node<'a>>>),
    Map(Rc<Vec<(Node<'a>, Node<'a>)>>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Quoted, a block, or tagged as a string.
    Text,
    /// Unquoted YAML.
    Plain,
    /// A JSON number, boolean or null.
    Literal,
    /// Base64, tagged `!binary`.
    Binary,
}

/// Who wrote the document.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// Repeated keys and unknown tags are mistakes.
    Person,
    /// Tags name Ruby classes, and `1` and `"1"` are different keys.
    Psych,
    /// As `Psych`, but with YAML's own merges.
    PyYaml,
}

impl<'a> Node<'a> {
    fn list(position: Position, mut items: Vec<Self>) -> Self {
        items.shrink_to_fit();
        let content = Content::List(items.into());
        Self { position, content }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    /// The key and the value of a map's entry.
    pub(super) fn entry(&self, name: &str) -> Option<&(Self, Self)> {
        match &self.content {
            Content::Map(entries) => entries.iter().find(|(key, _)| key.text() == Some(name)),
            _ => None,
        }
    }

    pub(super) fn line(&self) -> usize {
        self.position.line
    }

    pub fn error(&self, message: impl fmt::Display) -> Error {
        Error::new(message).at(self.position)
    }

    /// Makes a map from alternating keys and values, and applies YAML's merge keys. A key keeps its first place.
    fn map(position: Position, children: Vec<Self>, author: Author) -> Result<Self, Error> {
        let mut entries = Entries::default();
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            let Content::Scalar(name, style) = &key.content else {
                return Err(key.error("a key must be text, not a list or a map; quote it"));
            };
            if name == "<<" && *style == Style::Plain {
                entries.merge(value.one_or_many(), author)?;
            } else {
                entries.add(key, value, author)?;
            }
        }
        let mut entries = entries.listed;
        entries.shrink_to_fit();
        Ok(Self {
            position,
            content: Content::Map(entries.into()),
        })
    }

    pub(super) fn one_or_many(&self) -> &[Self] {
        match &self.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}

#[derive(Default)]
struct Entries<'a> {
    listed: Vec<(Node<'a>, Node<'a>)>,
    /// By each key: its place, and whether it was written out rather than merged in.
    places: HashMap<(Cow<'a, str>, bool), (usize, bool)>,
}

impl<'a> Entries<'a> {
    /// Gives the key a place, unless it has one. Returns what is known of an earlier entry.
    fn place(
        &mut self,
        entry: &(Node<'a>, Node<'a>),
        author: Author,
    ) -> Option<&mut (usize, bool)> {
        let Content::Scalar(name, style) = &entry.0.content else {
            return None;
        };
        let may_be_typed = author != Author::Person
            && *style == Style::Plain
            && !name.starts_with(char::is_alphabetic);
        let next = self.listed.len();
        let known = self
            .places
            .entry((name.clone(), may_be_typed))
            .or_insert((next, false));
        if known.0 == next {
            self.listed.push(entry.clone());
        }
        Some(known)
    }

    fn add(&mut self, key: Node<'a>, value: Node<'a>, author: Author) -> Result<(), Error> {
        let entry = (key, value);
        let Some((place, is_written)) = self.place(&entry, author) else {
            return Ok(());
        };
        if std::mem::replace(is_written, true) && author == Author::Person {
            let name = entry.0.text().unwrap_or_default();
            return Err(entry
                .0
                .error(format!("duplicate key `{name}`; keep only one")));
        }
        let place = *place;
        self.listed[place].1 = entry.1;
        Ok(())
    }

    /// In YAML, what is merged in never wins. Psych lets it win over what stands before it, and takes a list from its end.
    fn merge(&mut self, sources: &[Node<'a>], author: Author) -> Result<(), Error> {
        let mut sources = Vec::from_iter(sources);
        if author == Author::Psych {
            sources.reverse();
        }
        for source in sources {
            let Content::Map(inherited) = &source.content else {
                return Err(source
                    .error("`<<` merges a map or a list of maps; quote it to use it as a key"));
            };
            for entry in inherited.iter() {
                let place = self.place(entry, author).map(|it| it.0);
                if let Some(place) = place.filter(|_| author == Author::Psych) {
                    self.listed[place].1 = entry.1.clone();
                }
            }
        }
        Ok(())
    }
}

fn check_depth(depth: usize, position: Position) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        return Err(Error::new(format!(
            "nested more than {MAX_DEPTH} levels deep; flatten it"
        ))
        .at(position));
    }
    Ok(())
}

pub(super) fn too_heavy(limit: usize) -> Error {
    let limit = limit >> 20;
    Error::new(format!(
        "once parsed, the document would be larger than the limit of {limit} MiB; use fewer maps, values and aliases"
    ))
}
