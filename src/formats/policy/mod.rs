//! Reads a policy file as people save it.

pub(crate) mod folder;
mod places;

use serde_json::json;

use super::{document, text};
use crate::engine::names::PartName;
pub(crate) use crate::engine::policy::Origin;
use crate::engine::policy::{
    EMPTY_PART, Edition, GroupDocument, MAX_POLICY_BYTES, Parts, Policy, PolicyDocument,
    PolicyError,
};

const MAX_POLICY_WEIGHT: usize = 96 << 20;

pub struct PolicyFile {
    /// As written, comments included, with plain line ends.
    pub text: String,
    pub document: PolicyDocument,
    pub policy: Policy,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the policy is larger than the limit of 8 MiB")]
    TooLarge,
    #[error(transparent)]
    Text(#[from] text::Error),
    #[error(transparent)]
    Document(#[from] document::Error),
    #[error(transparent)]
    Policy(#[from] PolicyError),
}

impl Error {
    /// For a broken rule, its text with a caret under the spot.
    pub fn pointer(&self) -> Option<&str> {
        match self {
            Self::Policy(error) => error.pointer.as_deref(),
            _ => None,
        }
    }
}

/// A policy without the copy of its document.
pub(crate) struct Compiled {
    pub text: String,
    /// The documents of the parts that it delegates to.
    pub parts: Parts<String>,
    pub policy: Policy,
    /// The memory that it takes.
    pub weight: usize,
}

impl Compiled {
    /// A part's document, or the main one.
    pub fn text_of(&self, part: Option<&PartName>) -> &str {
        part.map_or(&self.text, |part| text_of(&self.parts, part))
    }
}

pub(crate) fn text_of<'a>(parts: &'a Parts<String>, part: &PartName) -> &'a str {
    parts.get(part).map_or(EMPTY_PART, String::as_str)
}

pub fn read(bytes: &[u8]) -> Result<PolicyFile, Error> {
    let Compiled { text, policy, .. } =
        compile(bytes, &Parts::new(), Origin::New(Edition::LATEST))?;
    let document = document::parse(&text)?;
    Ok(PolicyFile {
        text,
        document,
        policy,
    })
}

/// Of `parts`, it reads only those that the document delegates to.
pub(crate) fn compile(
    bytes: &[u8],
    parts: &Parts<String>,
    origin: Origin,
) -> Result<Compiled, Error> {
    let limit = match origin {
        Origin::Stored(_) => usize::MAX,
        _ => MAX_POLICY_WEIGHT,
    };
    compile_within(bytes, parts, origin, limit)
}

pub(crate) fn compile_within(
    bytes: &[u8],
    known: &Parts<String>,
    origin: Origin,
    limit: usize,
) -> Result<Compiled, Error> {
    if bytes.len() > MAX_POLICY_BYTES {
        return Err(Error::TooLarge);
    }
    let text = text::decode(bytes)?.into_owned();
    let (document, mut weight) = document::parse_within::<PolicyDocument>(&text, limit)?;
    let delegated = document.delegated_parts().into_iter();
    let parts =
        Parts::from_iter(delegated.filter_map(|it| Some((it.clone(), known.get(it)?.clone()))));
    if bytes.len() + parts.values().map(String::len).sum::<usize>() > MAX_POLICY_BYTES {
        return Err(Error::TooLarge);
    }
    let in_part = |part: &PartName, error: Error| PolicyError {
        place: format!("in the part `{part}`"),
        message: error.to_string(),
        pointer: error.pointer().map(str::to_owned),
    };
    let mut children = Parts::new();
    for (part, text) in &parts {
        let read = read_part(text, limit.saturating_sub(weight));
        let (groups, more) = read.map_err(|error| in_part(part, error))?;
        children.insert(part.clone(), groups);
        weight += more;
    }
    let policy =
        Policy::assemble(document, children, origin).map_err(|fault| match fault.part.clone() {
            Some(part) => in_part(
                &part,
                places::located(text_of(&parts, &part), *fault).into(),
            ),
            None => places::located(&text, *fault),
        })?;
    Ok(Compiled {
        weight: weight + policy.compiled_bytes(),
        text,
        parts,
        policy,
    })
}

/// A part's groups, and their weight.
fn read_part(text: &str, limit: usize) -> Result<(Vec<GroupDocument>, usize), Error> {
    let (mut document, weight) = document::parse_within::<PolicyDocument>(text, limit)?;
    let groups = std::mem::take(&mut document.groups);
    let rest = json!(document);
    let mut keys = rest.as_object().into_iter().flat_map(|it| it.keys());
    match keys.find(|key| *key != "groups") {
        None => Ok((groups, weight)),
        Some(key) => Err(Error::Document(document::Error {
            message: format!("a part has only `groups`; only the main policy can set `{key}`"),
            line: places::line_of(text, &[], key, None).map(|it| it as u64),
            column: None,
        })),
    }
}

/// Whether parsing the document could take much memory: it is long, or may have aliases.
pub(crate) fn is_large(text: &str) -> bool {
    text.len() > 64 << 10 || text.contains('&')
}
