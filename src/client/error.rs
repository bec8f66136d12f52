//! What can go wrong between a command and the service.

use std::fmt;

use serde::Deserialize;

use crate::formats::text::one_line;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting or an argument is wrong, and nothing was sent.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Tls(#[from] crate::tls::Error),
    #[error("{0}")]
    Refused(Box<Problem>),
    #[error("holdfast did not answer: {}; check that it runs, and the setting `url`", joined(.0))]
    Unreachable(Vec<Failure>),
    #[error("the change was not confirmed: {0}; check whether it was applied before you repeat it")]
    Unconfirmed(Failure),
    #[error(
        "cannot read the reply of `{url}`: {cause}; check that client and server have the same version"
    )]
    Unreadable { url: String, cause: String },
}

impl Error {
    /// The HTTP status of a refusal.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused(problem) => Some(problem.status),
            _ => None,
        }
    }
}

/// Why one replica gave no answer.
#[derive(Debug)]
pub struct Failure {
    pub url: String,
    pub cause: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.url, one_line(&self.cause))
    }
}

fn joined(failures: &[Failure]) -> String {
    failures
        .iter()
        .map(Failure::to_string)
        .collect::<Vec<_>>()
        .join("; ")
}

/// An RFC 9457 problem document.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Problem {
    /// Empty if the refusal came without a problem document, so probably not from holdfast.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    pub detail: Option<String>,
    pub remedy: Option<String>,
    #[serde(flatten)]
    pub extensions: serde_json::Map<String, serde_json::Value>,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_line(self.detail.as_ref().unwrap_or(&self.title)))?;
        match self.remedy.as_deref() {
            None | Some("") => Ok(()),
            Some(remedy) => write!(f, "; {}", one_line(remedy)),
        }
    }
}
