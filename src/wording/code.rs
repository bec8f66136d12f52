//! What an environment lacks.

use super::words;
use crate::engine::answer::{Item, ItemKind};
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::wire::code::{CodeChange, Unknown};

/// Such as "`production` has no class `role::wbe`".
pub(crate) fn lacks(environment: &EnvName, item: &Item) -> String {
    match (item.kind, item.name.rsplit_once("::")) {
        (ItemKind::ClassParameter, Some((class, name))) => {
            format!("the class `{class}` in `{environment}` has no parameter `{name}`")
        }
        (kind, _) => {
            let kind = words::item_kind(kind);
            format!("`{environment}` has no {kind} `{}`", item.name)
        }
    }
}

pub(crate) fn did_you_mean(suggestion: Option<&str>) -> String {
    let hint = suggestion.map(|name| format!("; did you mean `{name}`?"));
    hint.unwrap_or_default()
}

/// One line, with the nodes concerned.
pub(crate) fn unknown(found: &Unknown) -> String {
    let lack = lacks(&found.environment, &found.item);
    let doubt = match found.complete {
        true => "",
        false => ", as far as its incomplete list shows",
    };
    let nodes = words::first_few(&found.examples, usize::MAX, found.count);
    let hint = did_you_mean(found.suggestion.as_deref());
    format!("{lack}{doubt} (for {nodes}){hint}")
}

pub(crate) fn change(change: &CodeChange) -> String {
    let noun = match (change.tool, change.count) {
        (Tool::Salt, 1) => "state",
        (Tool::Salt, _) => "states",
        (_, 1) => "class",
        _ => "classes",
    };
    let mut parts = vec![format!(
        "{} has {} {noun}",
        change.environment, change.count
    )];
    parts.extend((!change.complete).then(|| "the list is incomplete".to_owned()));
    for (word, names) in [("new", &change.added), ("gone", &change.removed)] {
        if !names.is_empty() {
            let more = if names.len() > 5 { ", …" } else { "" };
            let shown = words::joined(names.iter().take(5));
            parts.push(format!("{word}: {shown}{more}"));
        }
    }
    parts.join("; ")
}
