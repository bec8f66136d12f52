//! Warns of a misspelt `--kind`, which would otherwise look as if nothing had happened.

use crate::engine::names::{closest, quoted};
use crate::wire::events::kinds::EventKind;
use crate::wording::words;

/// A warning, not a refusal, since a newer server may have more kinds.
pub fn doubt(typed: &str) -> Option<String> {
    let typed = typed.trim().trim_end_matches(['*', '.']);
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
