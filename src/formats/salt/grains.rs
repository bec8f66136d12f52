//! What `salt '*' grains.items` and `salt-call grains.items` print: as JSON, as YAML, or in Salt's usual layout.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use serde_json::value::RawValue;

use super::nested;
use crate::engine::names::quoted;
use crate::engine::values;
use crate::formats::saved_facts::psych;
use crate::formats::tree::{self, Author};
use crate::formats::{json, text};

pub(crate) struct Minion {
    pub id: String,
    /// A JSON object, or what the minion gave instead.
    pub grains: Result<Box<RawValue>, String>,
}

/// Parses one minion at a time, since a fleet's tree would be many times larger than its text.
pub(crate) fn read(bytes: &[u8]) -> Result<Vec<Minion>, String> {
    let text = text::decode(bytes).map_err(|error| error.to_string())?;
    let replies = match text.trim_start().starts_with('{') {
        true => from_json(&text)?,
        false => from_blocks(&text)?,
    };
    let minions = Vec::from_iter(replies.into_iter().map(minion));
    match minions.iter().any(|it| it.grains.is_ok()) {
        true => Ok(minions),
        false => Err("it holds no minion's grains; give what `salt '*' grains.items --out json` prints, or for Puppet use `holdfast import facts`".to_owned()),
    }
}

/// Without `--static`, Salt prints one document for each minion. A closing remark such as `ERROR: …` may follow.
fn from_json(text: &str) -> Result<Vec<(String, Box<RawValue>)>, String> {
    let text = text
        .rsplit_once("\nERROR: ")
        .map_or(text, |(documents, _)| documents);
    let text = quote_non_numbers(text);
    let text = json::repair(text.as_bytes(), usize::MAX).map_err(|error| error.to_string())?;
    let documents = serde_json::Deserializer::from_str(&text).into_iter::<BTreeMap<_, _>>();
    let documents = documents.collect::<Result<Vec<_>, _>>();
    let documents = documents.map_err(|error| format!("invalid JSON: {error}"))?;
    Ok(documents.into_iter().flatten().collect())
}

/// Python prints `NaN` and `Infinity`, which JSON lacks.
fn quote_non_numbers(json: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|(NaN|-?Infinity)"#).ok());
    let may_have_any = json.contains("NaN") || json.contains("Infinity");
    match TOKEN.as_ref().filter(|_| may_have_any) {
        Some(token) => token.replace_all(json, |found: &Captures| match found.get(2) {
            Some(word) => format!("\"{}\"", word.as_str()),
            None => found[0].to_owned(),
        }),
        None => json.into(),
    }
}

/// Each reply starts with the minion's id in the first column.
fn from_blocks(text: &str) -> Result<Vec<(String, Box<RawValue>)>, String> {
    let lines = Vec::from_iter(text.lines());
    let mut replies = Vec::new();
    for block in lines.chunk_by(|_, next| next.trim().is_empty() || next.starts_with(' ')) {
        let heading = block[0];
        if heading.trim().is_empty()
            || heading.starts_with(['#', '-', '['])
            || heading.starts_with("ERROR: ")
        {
            continue;
        }
        let reply = match (heading.trim_end().strip_suffix(':'), block.get(1)) {
            (Some(id), Some(next)) if next.starts_with("    ") => {
                Value::from_iter([(id, nested::value(&block[1..], 4, 0)?)])
            }
            _ => {
                let yaml = block.join("\n");
                let root = tree::from_yaml(&yaml, Author::PyYaml);
                let reply = root.and_then(|root| psych::value(&root, super::scalar));
                reply.map_err(|error| format!("after {}: {error}", quoted(heading)))?
            }
        };
        for (id, grains) in reply.as_object().into_iter().flatten() {
            let grains = RawValue::from_string(values::plain_json(grains.to_string()));
            replies.push((
                values::key_as_text(id).to_owned(),
                grains.map_err(|it| it.to_string())?,
            ));
        }
    }
    Ok(replies)
}

fn minion((key, reply): (String, Box<RawValue>)) -> Minion {
    let fields = serde_json::from_str::<BTreeMap<String, &RawValue>>(reply.get()).ok();
    // The job cache and `--full-return` wrap each reply.
    let wrapper = fields.as_ref().filter(|it| !it.contains_key("id"));
    if let Some(inner) = wrapper.and_then(|it| it.get("ret").or(it.get("return"))) {
        return minion((key, (*inner).to_owned()));
    }
    let id = fields
        .as_ref()
        .and_then(|it| serde_json::from_str::<Value>(it.get("id")?.get()).ok());
    let id = id.as_ref().and_then(crate::engine::rule::scalar_text);
    let is_grains = id.is_some();
    let said =
        serde_json::from_str::<String>(reply.get()).unwrap_or_else(|_| reply.get().to_owned());
    Minion {
        grains: match is_grains {
            true => Ok(reply.clone()),
            false if fields.is_some() => {
                Err("it lacks the grain `id`, which names the minion".to_owned())
            }
            false => Err(format!("it gave no grains, but {}", quoted(&said))),
        },
        // Salt vouches for the key. The grain is the minion's own word, and is all that `salt-call` gives.
        id: id
            .filter(|_| key == "local")
            .map_or(key.clone(), str::to_owned),
    }
}
