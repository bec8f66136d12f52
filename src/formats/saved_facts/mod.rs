//! The facts that Puppet Server saves before it calls a classifier, and the output of `facter` and `puppet facts`.

mod folders;
pub(super) mod psych;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

pub use folders::{SavedFile, folders_under, newest, usual_folders};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::tree::{self, Author, Content};
use super::{document, json, text};
use crate::engine::values;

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
    #[error("these are Salt's grains, not Puppet's facts; use `holdfast import grains`")]
    Grains,
    #[error("this holds the facts of several nodes; give a file for each")]
    Fleet,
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

/// Whether a file's name for its node is a certname, or only what the host calls itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Naming {
    Certain,
    Guessed,
}

/// What only an import needs to know of a file.
pub(crate) struct Provenance {
    pub naming: Naming,
    /// Only the body of a `POST /node` has it.
    pub trusted: Option<serde_json::Value>,
}

/// In a flat file these are facts, which can have any name and any type.
struct TopLevel<'a>(HashMap<String, &'a RawValue>);

impl<'a> TopLevel<'a> {
    fn of(json: &'a str) -> Result<Self, Error> {
        serde_json::from_str(json).map(Self).map_err(|error| {
            // Salt prints one document for each minion.
            let first = serde_json::Deserializer::from_str(json).into_iter().next();
            match first.and_then(Result::ok).map(Self) {
                Some(first) if first.is_from_salt() => Error::Grains,
                _ => error.into(),
            }
        })
    }

    fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    fn map(&self, key: &str) -> Option<&'a RawValue> {
        self.0.get(key).copied().filter(|it| is_map(it))
    }

    fn has_only(&self, keys: &[&str]) -> bool {
        self.0.keys().all(|key| keys.contains(&key.as_str()))
    }

    fn host_name(&self) -> Option<String> {
        let networking = self.get::<Networking>("networking");
        networking.map(|it| it.fqdn).or_else(|| self.get("fqdn"))
    }

    /// PuppetDB's fact sets, Puppet's saved nodes and `holdfast facts --json` would all pass for flat files.
    fn is_record(&self) -> bool {
        self.map("facts").is_some()
            || self.0.contains_key("grains_gathered_at")
            || (self.0.contains_key("name") && self.map("parameters").is_some())
    }

    /// Salt prints grains under each minion's id, or under `local`.
    fn is_from_salt(&self) -> bool {
        let are_grains = |(key, value): (&String, &&'a RawValue)| {
            let inner = serde_json::from_str(value.get()).map(TopLevel);
            inner.is_ok_and(|it| {
                let id = it.get::<String>("id");
                (key == "local" && (id.is_some() || self.0.len() == 1))
                    || id.as_ref() == Some(key)
                    || it.0.contains_key("saltversioninfo")
                    || it.map("ret").is_some()
            })
        };
        self.0.iter().any(are_grains)
    }

    /// A map of hosts to their facts.
    fn is_fleet(&self) -> bool {
        let is_host = |value: &&'a RawValue| {
            let inner = serde_json::from_str(value.get()).map(TopLevel);
            inner.is_ok_and(|it| it.host_name().is_some() || it.0.contains_key("clientcert"))
        };
        !self.0.is_empty() && self.0.values().all(is_host)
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
    parse_with_provenance(bytes).map(|(facts, _)| facts)
}

pub(crate) fn parse_with_provenance(bytes: &[u8]) -> Result<(SavedFacts, Provenance), Error> {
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
    let tree = psych::value(&root, psych::unquoted)?;
    Ok(values::plain_json(tree.to_string()))
}

fn from_json(json: &str) -> Result<(SavedFacts, Provenance), Error> {
    const SAVED: [&str; 4] = ["name", "values", "timestamp", "expiration"];
    const POSTED: [&str; 6] = [
        "facts",
        "trusted",
        "age",
        "timestamp",
        "collected_in",
        "run",
    ];
    let top = TopLevel::of(json)?;
    let timestamp = top.get("timestamp");
    let (certname, host_name) = (top.get::<String>("clientcert"), top.host_name());
    let is_named = certname.is_some() || host_name.is_some();
    if let Some(name) = top
        .get("name")
        .filter(|_| top.0.contains_key("values") && (!is_named || top.has_only(&SAVED)))
    {
        let (name, values) = (
            Some(name),
            top.map("values").ok_or(Error::NotFacts)?.to_owned(),
        );
        return Ok((
            SavedFacts {
                name,
                timestamp,
                values,
            },
            Provenance {
                naming: Naming::Certain,
                trusted: None,
            },
        ));
    }
    // The body of a `POST /node`.
    let posted = top.map("facts").filter(|_| top.has_only(&POSTED));
    let trusted = posted.and_then(|_| top.get("trusted")).flatten();
    let (flat, timestamp) = match posted {
        Some(facts) => (facts.get(), timestamp),
        None if is_named => (json, None),
        None if top.is_record() => return Err(Error::Record),
        None if top.is_from_salt() => return Err(Error::Grains),
        None if top.is_fleet() => return Err(Error::Fleet),
        None => (json, None),
    };
    let facts = TopLevel(serde_json::from_str(flat)?);
    let (name, naming) = match facts.get("clientcert") {
        Some(name) => (Some(name), Naming::Certain),
        None => (facts.host_name(), Naming::Guessed),
    };
    let values = RawValue::from_string(flat.to_owned())?;
    Ok((
        SavedFacts {
            name,
            timestamp,
            values,
        },
        Provenance { naming, trusted },
    ))
}

fn is_map(value: &RawValue) -> bool {
    value.get().starts_with('{')
}
