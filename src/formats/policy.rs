//! Reads a policy file as people save it.

use super::{document, text};
use crate::engine::policy::{Edition, MAX_POLICY_BYTES, Policy, PolicyDocument, PolicyError};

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
    pub policy: Policy,
    /// The memory that it takes.
    pub weight: usize,
}

/// Where a policy comes from.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    New(Edition),
    /// It was accepted once, so later limits do not apply to it.
    Stored(Edition),
}

pub fn read(bytes: &[u8]) -> Result<PolicyFile, Error> {
    let Compiled { text, policy, .. } = compile(bytes, Origin::New(Edition::LATEST))?;
    let document = document::parse(&text)?;
    Ok(PolicyFile {
        text,
        document,
        policy,
    })
}

pub(crate) fn compile(bytes: &[u8], origin: Origin) -> Result<Compiled, Error> {
    if bytes.len() > MAX_POLICY_BYTES {
        return Err(Error::TooLarge);
    }
    let (edition, is_stored, limit) = match origin {
        Origin::New(edition) => (edition, false, MAX_POLICY_WEIGHT),
        Origin::Stored(edition) => (edition, true, usize::MAX),
    };
    let text = text::decode(bytes)?.into_owned();
    let (document, weight) = document::parse_within(&text, limit)?;
    let policy = Policy::compile_as(document, edition, is_stored)?;
    let weight = weight + policy.compiled_bytes();
    Ok(Compiled {
        text,
        policy,
        weight,
    })
}

/// Whether parsing the document could take much memory: it is long, or may have aliases.
pub(crate) fn is_large(text: &str) -> bool {
    text.len() > 64 << 10 || text.contains('&')
}
