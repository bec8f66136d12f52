//! Turns what someone typed into a rule.

use serde_json::json;

use super::fields::{Fields, equals};
use crate::engine::names::{closest, quoted};
use crate::service::nodes::search;
use crate::service::{Permit, Read, Result};
use crate::wire::nodes::{Counting, Search};

/// The paths whose values a word is looked for among, with the words for their nodes.
const MEANINGS: [(&str, &str); 5] = [
    ("environment", "in the environment"),
    ("group", "in the group"),
    ("warning", "with the warning"),
    ("status", "with the status"),
    ("source", "placed by"),
];

const STATES: [(&str, &str); 3] = [
    ("pinned", "pin.environment is not null"),
    ("frozen", r#"source = "freeze""#),
    ("assigned", r#"source = "assignment""#),
];

/// Text that cannot be a rule: words, perhaps with `*` and `?`.
fn word(fields: &Fields) -> Option<&str> {
    let typed = fields.text("query");
    let is_word = typed
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "._-*? ".contains(it));
    let is_keyword =
        |word: &str| ["is", "in", "not", "and", "or"].contains(&word.to_lowercase().as_str());
    let is_phrase = !typed.contains(' ') || !typed.split(' ').any(is_keyword);
    let is_path = ["facts.", "grains.", "labels.", "trusted."]
        .iter()
        .any(|root| typed.starts_with(root));
    (is_word && is_phrase && !is_path && !typed.is_empty()).then_some(typed)
}

/// A word is searched for as part of a name, and a pattern as a whole name, with or without its domain.
pub fn rule(fields: &Fields) -> Option<String> {
    let Some(word) = word(fields) else {
        return fields.given("query");
    };
    let pattern = regex::escape(&word.to_lowercase());
    Some(match word.contains(['*', '?']) {
        true => format!(
            r"name ~ '^{}(\.|$)'",
            pattern.replace(r"\*", ".*").replace(r"\?", ".")
        ),
        false => format!("name ~ '{pattern}'"),
    })
}

/// For a word that is part of no name: the rule for what was probably meant, and a sentence that says so.
pub async fn guess(permit: &Permit<Read>, fields: &Fields) -> Result<Option<(String, String)>> {
    let Some(word) = word(fields).filter(|it| !it.contains(['*', '?'])) else {
        return Ok(None);
    };
    let first = Search {
        query: rule(fields),
        limit: Some(1),
        ..Search::default()
    };
    if !search::search(permit, &first).await?.items.is_empty() {
        return Ok(None);
    }
    let opening = format!("no name has {} in it, so these are the nodes", quoted(word));
    if let Some((state, rule)) = STATES.iter().find(|it| it.0.eq_ignore_ascii_case(word)) {
        return Ok(Some((
            rule.to_string(),
            format!("{opening} that are {state}"),
        )));
    }
    let by = Some(MEANINGS.map(|it| it.0).join(","));
    // It fails where there are too many combinations, and then only names are compared.
    let counts = search::count(
        permit,
        &Counting {
            by,
            ..Counting::default()
        },
    )
    .await;
    let values = |column: usize| {
        counts
            .iter()
            .flat_map(|it| &it.items)
            .filter_map(move |it| it.values.get(column)?.as_str())
    };
    let meaning = |find: &dyn Fn(usize) -> Option<String>| {
        let mut all = MEANINGS.iter().enumerate();
        let (value, (path, place)) = all.find_map(|(column, it)| Some((find(column)?, it)))?;
        Some((
            equals(path, &value),
            format!("{opening} {place} {}", quoted(&value)),
        ))
    };
    if let exact @ Some(_) = meaning(&|column| {
        values(column)
            .find(|it| it.eq_ignore_ascii_case(word))
            .map(String::from)
    }) {
        return Ok(exact);
    }
    Ok(match search::similar_names(permit, word).await? {
        none if none.is_empty() => {
            meaning(&|column| closest(word, values(column)).map(String::from))
        }
        names => Some((
            format!("name in {}", json!(names)),
            format!("{opening} with the nearest spelling"),
        )),
    })
}
