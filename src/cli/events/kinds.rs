//! The kinds of event, so that a slip in `--kind` does not pass for "nothing happened".

use crate::engine::names::{closest, quoted};

const KINDS: [&str; 19] = [
    "assignment.removed",
    "assignment.set",
    "certificate.granted",
    "certificate.revoked",
    "environments.synced",
    "events.pruned",
    "facts.imported",
    "node.changed",
    "node.forgotten",
    "node.held",
    "node.moved",
    "node.released",
    "node.returned",
    "pin.expired",
    "pin.removed",
    "pin.set",
    "policy.applied",
    "token.created",
    "token.revoked",
];

/// A warning, not a refusal, since a newer server may have more kinds.
pub fn doubt(typed: &str) -> Option<String> {
    let typed = typed.trim().trim_end_matches(['*', '.']);
    let family = |kind: &'static str| kind.split('.').next();
    let known = || {
        KINDS
            .into_iter()
            .chain(KINDS.into_iter().filter_map(family))
    };
    if typed.split('.').next() == Some("salt") || known().any(|kind| kind == typed) {
        return None;
    }
    let by_ending = known().find(|kind| kind.ends_with(&format!(".{typed}")));
    let advice = match by_ending.or_else(|| closest(typed, known())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the kinds are {} and `salt`", KINDS.map(quoted).join(", ")),
    };
    Some(format!(
        "{} is not a kind of event; {advice}",
        quoted(typed)
    ))
}
