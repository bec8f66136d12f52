//! What can go wrong between a command and the service.

use std::fmt;

use crate::formats::text::one_line;
use crate::wire::Problem;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting or an argument is wrong, and nothing was sent.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Tls(#[from] crate::tls::Error),
    /// Its `kind` is empty if there was no problem document, so the refusal was probably not holdfast's.
    #[error("{}", describe(.0))]
    Refused(Box<Problem>),
    #[error("holdfast did not answer: {}", describe_outage(.0))]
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
    /// holdfast gave the cause itself, so it runs and its URL is right.
    pub is_own_word: bool,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.url, one_line(&self.cause))
    }
}

fn describe_outage(failures: &[Failure]) -> String {
    let mut parts: Vec<String> = failures.iter().map(Failure::to_string).collect();
    if !failures.iter().all(|failure| failure.is_own_word) {
        parts.push("check that it runs, and the setting `url`".to_owned());
    }
    parts.join("; ")
}

/// A problem's cause and remedy. A refusal of several nodes has a line for each.
pub(super) fn describe(problem: &Problem) -> String {
    let cause = if problem.detail.is_empty() {
        &problem.title
    } else {
        &problem.detail
    };
    match &problem.remedy {
        Some(remedy) if cause.contains('\n') => format!("{cause}\n{remedy}"),
        Some(remedy) if cause.ends_with('?') => format!("{cause} {remedy}"),
        Some(remedy) => format!("{cause}; {remedy}"),
        None => cause.clone(),
    }
}
