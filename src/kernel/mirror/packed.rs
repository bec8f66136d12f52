//! Answers, ready to send, in little memory.
//!
//! Nearly every node of a large fleet has its own mix of groups, but the classes and parameters recur.
//! So an answer is a list of shared fragments, each holding its JSON and its YAML.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::engine::answer_id::AnswerId;
use crate::engine::values;
use crate::formats::yaml;

const YAML_START: &str = "---\n";

struct Fragment {
    json: Arc<str>,
    yaml: Box<str>,
    yaml_characters: usize,
}

#[derive(Clone)]
pub struct PackedAnswer {
    fragments: Arc<[Arc<Fragment>]>,
}

impl PackedAnswer {
    fn join<'a>(
        &'a self,
        start: &str,
        text: impl Fn(&'a Fragment) -> &'a str,
        end: &str,
    ) -> String {
        let size: usize = self
            .fragments
            .iter()
            .map(|fragment| text(fragment).len())
            .sum();
        let mut joined = String::with_capacity(start.len() + size + end.len());
        joined.push_str(start);
        joined.extend(self.fragments.iter().map(|fragment| text(fragment)));
        joined + end
    }

    pub fn json(&self) -> String {
        values::plain_json(self.typed_json())
    }

    pub(crate) fn typed_json(&self) -> String {
        self.join("{", |fragment| &fragment.json, "}")
    }

    pub fn yaml(&self) -> String {
        self.join(YAML_START, |fragment| &fragment.yaml, "")
    }

    /// The length of the YAML, which is the longer form.
    pub fn characters(&self) -> usize {
        YAML_START.len()
            + self
                .fragments
                .iter()
                .map(|fragment| fragment.yaml_characters)
                .sum::<usize>()
    }
}

#[derive(Default)]
pub(crate) struct Packer {
    answers: HashMap<AnswerId, PackedAnswer>,
    /// By their JSON: those of the top level, and those of the level below, whose YAML is indented.
    outer: HashMap<Arc<str>, Arc<Fragment>>,
    inner: HashMap<Arc<str>, Arc<Fragment>>,
}

fn intern(
    known: &mut HashMap<Arc<str>, Arc<Fragment>>,
    json: &str,
    yaml: impl FnOnce() -> serde_json::Result<String>,
) -> serde_json::Result<Arc<Fragment>> {
    if let Some(fragment) = known.get(json) {
        return Ok(fragment.clone());
    }
    let yaml = yaml()?;
    let fragment = Arc::new(Fragment {
        json: json.into(),
        yaml_characters: yaml.chars().count(),
        yaml: yaml.into(),
    });
    known.insert(fragment.json.clone(), fragment.clone());
    Ok(fragment)
}

fn yaml_after(lines: usize, document: &Value) -> String {
    yaml::to_ruby(document)
        .split_inclusive('\n')
        .skip(lines)
        .collect()
}

impl Packer {
    pub fn get(&self, id: &AnswerId) -> Option<PackedAnswer> {
        self.answers.get(id).cloned()
    }

    pub fn pack(&mut self, id: AnswerId, json: &str) -> serde_json::Result<PackedAnswer> {
        if let Some(known) = self.get(&id) {
            return Ok(known);
        }
        let key = |index: usize, name: &str| {
            format!(
                "{}{}:",
                if index == 0 { "" } else { "," },
                Value::from(name)
            )
        };
        let parsed = |raw: &RawValue| serde_json::from_str::<Value>(raw.get());
        let mut fragments = Vec::new();
        for (index, (section, body)) in serde_json::from_str::<IndexMap<String, &RawValue>>(json)?
            .into_iter()
            .enumerate()
        {
            let opening = key(index, &section);
            if !body.get().starts_with("{\"") {
                fragments.push(intern(&mut self.outer, &(opening + body.get()), || {
                    Ok(yaml_after(1, &json!({&section: parsed(body)?})))
                })?);
                continue;
            }
            fragments.push(intern(&mut self.outer, &(opening + "{"), || {
                Ok(format!("\"{section}\":\n"))
            })?);
            for (index, (name, value)) in
                serde_json::from_str::<IndexMap<String, &RawValue>>(body.get())?
                    .into_iter()
                    .enumerate()
            {
                let yaml = || Ok(yaml_after(2, &json!({&section: {&name: parsed(value)?}})));
                fragments.push(intern(
                    &mut self.inner,
                    &(key(index, &name) + value.get()),
                    yaml,
                )?);
            }
            fragments.push(intern(&mut self.outer, "}", || Ok(String::new()))?);
        }
        let packed = PackedAnswer {
            fragments: fragments.into(),
        };
        self.answers.insert(id, packed.clone());
        Ok(packed)
    }

    /// Drops what no node and no request refers to.
    pub fn sweep(&mut self) {
        self.answers
            .retain(|_, answer| Arc::strong_count(&answer.fragments) > 1);
        self.outer
            .retain(|_, fragment| Arc::strong_count(fragment) > 1);
        self.inner
            .retain(|_, fragment| Arc::strong_count(fragment) > 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_answer_reads_exactly_as_the_whole_document() {
        let mut packer = Packer::default();
        for answer in [
            json!({"classes": {}, "parameters": {}}),
            json!({"classes": {"a": {}, "parameters": {}, "z": {"x": [1, {"y": "a\nb"}]}}, "environment": "2026_01", "parameters": {}}),
            json!({"classes": {"a": {}}, "parameters": {"a": {}, "é\"": 1e21, "z": null}}),
            json!({"environment": null, "pillar": {"environment": null}, "states": {"base": ["a", "b"]}}),
        ] {
            let json = answer.to_string();
            let packed = packer.pack(AnswerId::of(&json), &json).unwrap();
            assert_eq!(
                (packed.json(), packed.yaml()),
                (json, yaml::to_ruby(&answer))
            );
            assert_eq!(packed.characters(), packed.yaml().chars().count());
        }
        packer.sweep();
        assert!(packer.answers.is_empty() && packer.inner.is_empty());
    }
}
