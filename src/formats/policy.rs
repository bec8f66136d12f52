//! Reads a policy file as people save it.

use super::{document, text};
use crate::engine::policy::{Edition, MAX_POLICY_BYTES, Policy, PolicyDocument, PolicyError};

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

pub fn read(bytes: &[u8]) -> Result<PolicyFile, Error> {
    read_as(bytes, Edition::LATEST)
}

pub(crate) fn read_as(bytes: &[u8], edition: Edition) -> Result<PolicyFile, Error> {
    if bytes.len() > MAX_POLICY_BYTES {
        return Err(Error::TooLarge);
    }
    let text = text::decode(bytes)?.into_owned();
    let document: PolicyDocument = document::parse(&text)?;
    let policy = Policy::compile_as(document.clone(), edition)?;
    Ok(PolicyFile {
        text,
        document,
        policy,
    })
}
