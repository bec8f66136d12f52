//! Hands back a form that could not be taken, so that nothing typed is lost.

use askama::Template;
use axum::response::Response;

use super::fields::Fields;
use super::frame::Frame;
use super::parts::Notice;
use crate::service::{Caller, Error, ErrorKind, Result};

/// The fields that people type into, with their labels.
const TYPED: [(&str, &str); 7] = [
    ("environment", "Environment"),
    ("starts", "Starts"),
    ("ends", "Ends"),
    ("label", "Label"),
    ("value", "Value"),
    ("reason", "Reason"),
    ("document", "Your text"),
];

#[derive(Template)]
#[template(path = "unsent.html", config = "src/console/askama.toml")]
struct Page<'a> {
    heading: &'static str,
    notice: Notice,
    needs_sign_in: bool,
    address: &'a str,
    /// Absent if the form was too large to take from someone who is not signed in.
    fields: Option<&'a Fields>,
    typed: Vec<(&'static str, &'a str)>,
}

pub fn hand_back(
    caller: Option<&Caller>,
    address: &str,
    fields: Option<&Fields>,
    error: Error,
) -> Result<Response> {
    let typed = |(name, label)| Some((label, fields?.all(name).find(|it| !it.trim().is_empty())?));
    let page = Page {
        heading: match error.kind {
            ErrorKind::Unavailable => "The database is unavailable",
            ErrorKind::Unauthenticated => "Sign in again",
            ErrorKind::Forbidden => "Not allowed",
            _ => "That did not work",
        },
        notice: Notice::of(&error),
        needs_sign_in: matches!(
            error.kind,
            ErrorKind::Unauthenticated | ErrorKind::Forbidden
        ),
        address,
        fields,
        typed: TYPED.into_iter().filter_map(typed).collect(),
    };
    Frame::bare(page.heading)
        .of(caller)
        .refusing(&page, Some(error))
}
