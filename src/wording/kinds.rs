//! Names a misspelt kind of event, which would otherwise look as if nothing had happened.

use super::words;
use crate::engine::names::{closest, quoted};
use crate::wire::events::kinds::EventKind;

/// A family may be written as `pin`, `pin.` or `pin.*`.
pub fn plain(typed: &str) -> &str {
    typed.trim().trim_end_matches(['*', '.'])
}

pub fn doubt(typed: &str) -> Option<String> {
    let typed = plain(typed);
    let kinds = || EventKind::all().map(EventKind::as_str);
    let known = || kinds().chain(EventKind::all().map(EventKind::family));
    if known().any(|kind| kind == typed) {
        return None;
    }
    let by_ending = known().find(|kind| kind.ends_with(&format!(".{typed}")));
    let advice = match by_ending.or_else(|| closest(typed, known())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the kinds are {}", words::joined(kinds().map(quoted))),
    };
    Some(format!(
        "{} is not a kind of event; {advice}",
        quoted(typed)
    ))
}
