//! The facts that Puppet Server saves before it calls a classifier, and the output of `facter` and `puppet facts`.

mod folders;
pub(super) mod psych;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::path::Path;

pub use folders::{SavedFile, folders_under, newest, usual_folders};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::tree::{self, Author, Content};
use super::{document, json, text};

const MAX_DEPTH: usize = 120;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Text(#[from] text::Error),
    #[error(transparent)]
    Yaml(#[from] document::Error),
    #[error("invalid JSON: {0}")]
    Json(serde_json::Error),
    #[error("the facts are nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("expected a map of facts, as Puppet Server saves or `facter --json` prints")]
    NotFacts,
    #[error(
        "this is a record about a node, not its facts; give a file as Puppet Server saves or `facter --json` prints"
    )]
    Record,
}

// Not `#[from]`, which would make the cause a source and so print it twice.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Json(error)
    }
}

#[derive(Debug)]
pub struct SavedFacts {
    /// The certname; for a flat file, the fact `clientcert` or else the host's full name.
    pub name: Option<String>,
    /// By the agent's clock, so only good for recognising a duplicate.
    pub timestamp: Option<String>,
    /// A JSON object.
    pub values: Box<RawValue>,
}

/// The top level of either layout. In a flat file these are facts, which can have any type.
#[derive(Deserialize)]
struct TopLevel<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    values: Option<&'a RawValue>,
    timestamp: Option<&'a RawValue>,
    clientcert: Option<&'a RawValue>,
    fqdn: Option<&'a RawValue>,
    networking: Option<&'a RawValue>,
    facts: Option<&'a RawValue>,
    parameters: Option<&'a RawValue>,
    grains_gathered_at: Option<&'a RawValue>,
}

impl TopLevel<'_> {
    /// PuppetDB's fact sets, Puppet's saved nodes and `holdfast facts --json` would all pass for flat files.
    fn is_record(&self) -> bool {
        self.facts.is_some_and(is_map)
            || self.grains_gathered_at.is_some()
            || (self.name.is_some() && self.parameters.is_some_and(is_map))
    }
}

#[derive(Deserialize)]
struct Networking {
    fqdn: String,
}

pub fn read(path: &Path) -> Result<SavedFacts, Error> {
    parse(&std::fs::read(path)?)
}

/// Reads JSON or YAML, whichever the bytes are. Invalid Unicode in a fact becomes U+FFFD.
pub fn parse(bytes: &[u8]) -> Result<SavedFacts, Error> {
    from_json(&to_json(bytes)?)
}

/// The whole file, whatever its layout.
pub fn whole(bytes: &[u8]) -> Result<serde_json::Value, Error> {
    Ok(serde_json::from_str(&to_json(bytes)?)?)
}

fn to_json(bytes: &[u8]) -> Result<String, Error> {
    let (decoded, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = match decoded.trim_ascii_end() {
        json if json.trim_ascii_start().starts_with('{') => Cow::Borrowed(json),
        yaml => yaml_to_json(yaml)?.into(),
    };
    let repaired = json::repair(text.as_bytes(), MAX_DEPTH).map_err(|_| Error::TooDeep)?;
    Ok(repaired.into_owned())
}

fn yaml_to_json(yaml: &str) -> Result<String, Error> {
    let root = tree::from_yaml(yaml, Author::Psych)?;
    if !matches!(root.content, Content::Map(_)) {
        return Err(Error::NotFacts);
    }
    Ok(psych::value(&root, psych::unquoted)?.to_string())
}

fn from_json(json: &str) -> Result<SavedFacts, Error> {
    let top: TopLevel<'_> = serde_json::from_str(json)?;
    match (typed(top.name), top.values) {
        (Some(name), Some(values)) if is_map(values) => Ok(SavedFacts {
            name: Some(name),
            timestamp: typed(top.timestamp),
            values: values.to_owned(),
        }),
        (Some(_), Some(_)) => Err(Error::NotFacts),
        _ if top.is_record() => Err(Error::Record),
        _ => Ok(SavedFacts {
            name: typed(top.clientcert)
                .or_else(|| typed(top.networking).map(|networking: Networking| networking.fqdn))
                .or_else(|| typed(top.fqdn)),
            timestamp: None,
            values: RawValue::from_string(json.to_owned())?,
        }),
    }
}

fn is_map(value: &RawValue) -> bool {
    value.get().starts_with('{')
}

fn typed<'a, T: Deserialize<'a>>(value: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(value?.get()).ok()
}
