//! What can go wrong between a command and the service.

use std::collections::BTreeSet;
use std::fmt;

use crate::wire::Problem;
use crate::wording::text::one_line;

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
    /// None if holdfast gave the cause itself, which then ends in its remedy.
    pub remedy: Option<&'static str>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.url, one_line(&self.cause))
    }
}

/// The remedy for what the HTTP and TLS libraries report, which they tell apart only in words.
pub(super) fn remedy_for(cause: &str) -> &'static str {
    let says = |words| cause.starts_with(words);
    if says("invalid HTTP version") {
        "if that port speaks TLS, start the URL with `https://`"
    } else if says("received corrupt message") {
        "if that port does not speak TLS, start the URL with `http://`"
    } else if says("invalid peer certificate: UnknownIssuer") {
        "name the server's authority in the setting `ssldir` or `ca_file`"
    } else if says("invalid peer certificate") {
        "check the server's certificate, and that the URL has a name that it is for"
    } else if is_refused_certificate(cause) {
        "the server refuses this host's certificate, so get a new one from its authority"
    } else {
        "check that it runs, and the setting `url`"
    }
}

pub(super) fn is_refused_certificate(cause: &str) -> bool {
    cause.starts_with("received fatal alert: Certificate")
        || cause.starts_with("received fatal alert: UnknownCA")
}

fn describe_outage(failures: &[Failure]) -> String {
    let mut parts: Vec<String> = failures.iter().map(Failure::to_string).collect();
    let remedies: BTreeSet<&str> = failures
        .iter()
        .filter_map(|failure| failure.remedy)
        .collect();
    parts.extend(remedies.into_iter().map(str::to_owned));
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
