//! What a classifier for Salt prints, as Foreman's and reclass do.

use serde_json::{Value, json};

use crate::formats::enc_output::{environment, named, top_level};
use crate::formats::tree::Author;

/// The answer in the shape of holdfast's own for a minion.
pub(crate) fn read(output: &[u8]) -> Result<Value, String> {
    let mut answer = top_level(output, Author::PyYaml, super::scalar)?;
    // reclass lists its own classes under `classes`, and Salt's states under `applications`.
    let mut take = |keys: &[&str]| {
        keys.iter()
            .find_map(|key| answer.remove(*key))
            .unwrap_or_default()
    };
    let states = match take(&["applications", "classes"]) {
        Value::Null => Vec::new(),
        Value::Array(names) if names.iter().all(Value::is_string) => names,
        map @ Value::Object(_) => named(map, "`classes`")?
            .into_iter()
            .map(|(name, _)| name.into())
            .collect(),
        _ => return Err("`classes` is neither a list of names nor a map".to_owned()),
    };
    let pillar = named(take(&["parameters", "pillar"]), "`parameters`")?;
    let name = environment(take(&["environment"]))?.unwrap_or_else(|| "base".to_owned());
    let mut seen = std::collections::HashSet::new();
    let states = Vec::from_iter(states.into_iter().filter(|it| seen.insert(it.clone())));
    let states = Value::from_iter((!states.is_empty()).then_some((name.clone(), states)));
    let mut shaped = json!({"environment": name, "pillar": null, "states": states});
    shaped["pillar"] = pillar.into();
    Ok(shaped)
}
