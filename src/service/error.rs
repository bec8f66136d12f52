//! Why a use case was refused or failed.

use std::fmt::Display;

use crate::engine::names::{NameError, NodeName};
use crate::engine::rule::RuleError;
use crate::{formats, store};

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

    pub fn remedy(self, remedy: impl Display) -> Self {
        Self {
            remedy: Some(remedy.to_string()),
            ..self
        }
    }

    pub(super) fn outage() -> Self {
        Self::new(ErrorKind::Unavailable, "the database is unavailable").remedy(
            "try again when it is back; if this was a write, it may or may not have taken effect",
        )
    }

    pub(super) fn unknown_node(name: &NodeName) -> Self {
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
            store::Error::Corrupt(_) | store::Error::Refused(_) => ErrorKind::Internal,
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
