//! Why a use case was refused or failed.

use std::fmt::Display;

use crate::engine::names::{NameError, NodeName};
use crate::engine::rule::RuleError;
use crate::{formats, store};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request cannot be read.
    Malformed,
    /// The request can be read, but makes no sense.
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Conflict,
    PolicyChanged,
    TooLarge,
    TooSlow,
    TooManyFailures,
    Overloaded,
    Unavailable,
    /// Only the log has the cause, unless the error has a remedy.
    Internal,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub kind: ErrorKind,
    pub detail: String,
    pub remedy: Option<String>,
    pub pointer: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, detail: impl Display) -> Self {
        Self {
            kind,
            detail: detail.to_string(),
            remedy: None,
            pointer: None,
        }
    }

    pub fn invalid(detail: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, detail)
    }

    pub fn malformed(detail: impl Display) -> Self {
        Self::new(ErrorKind::Malformed, detail)
    }

    pub fn internal(detail: impl Display) -> Self {
        Self::new(ErrorKind::Internal, detail)
    }

    pub(crate) fn conflict(detail: impl Display) -> Self {
        Self::new(ErrorKind::Conflict, detail)
    }

    pub(crate) fn not_found(detail: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, detail)
    }

    pub(crate) fn too_large(detail: impl Display) -> Self {
        Self::new(ErrorKind::TooLarge, detail)
    }

    pub(crate) fn forbidden(detail: impl Display) -> Self {
        Self::new(ErrorKind::Forbidden, detail)
    }

    pub fn remedy(self, remedy: impl Display) -> Self {
        Self {
            remedy: Some(remedy.to_string()),
            ..self
        }
    }

    /// Whether the remedy names this flag of the command line.
    pub(crate) fn advises(&self, flag: &str) -> bool {
        self.remedy
            .as_deref()
            .is_some_and(|remedy| remedy.contains(flag))
    }

    /// The cause and the remedy, as far as a caller may know them.
    pub(crate) fn for_caller(&self) -> (&str, Option<&str>) {
        match (self.kind, self.remedy.as_deref()) {
            (ErrorKind::Internal, None) => (
                "holdfast failed",
                Some("look for this request's `x-request-id` in the server's log"),
            ),
            (_, remedy) => (&self.detail, remedy),
        }
    }

    pub(crate) fn outage() -> Self {
        Self::new(ErrorKind::Unavailable, "the database is unavailable").remedy(
            "try again when it is back; if this was a write, it may or may not have taken effect",
        )
    }

    pub(crate) fn unknown_node(name: &NodeName) -> Self {
        Self::new(ErrorKind::NotFound, format!("no node is named `{name}`"))
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        let kind = match error {
            store::Error::Unavailable(_) | store::Error::Silent | store::Error::Unsuitable(_) => {
                ErrorKind::Unavailable
            }
            store::Error::Unstorable(_) => ErrorKind::Invalid,
            store::Error::Duplicate => ErrorKind::Conflict,
            store::Error::Refused(_) => ErrorKind::Internal,
            store::Error::Corrupt(_) => {
                return Self::internal(error)
                    .remedy("if a later release wrote it, upgrade this replica");
            }
        };
        Self::new(kind, error)
    }
}

impl From<NameError> for Error {
    fn from(error: NameError) -> Self {
        Self::malformed(error)
    }
}

impl From<RuleError> for Error {
    fn from(error: RuleError) -> Self {
        Self {
            pointer: Some(error.pointer.clone()),
            ..Self::malformed(error)
        }
    }
}

impl From<formats::policy::Error> for Error {
    fn from(error: formats::policy::Error) -> Self {
        let kind = if matches!(error, formats::policy::Error::TooLarge) {
            ErrorKind::TooLarge
        } else {
            ErrorKind::Invalid
        };
        Self {
            pointer: error.pointer().map(str::to_owned),
            ..Self::new(kind, error)
        }
    }
}
