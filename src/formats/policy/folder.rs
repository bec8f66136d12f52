//! Joins the files of a policy, or of one of its parts, into the one document that the server keeps.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::{Error, MAX_POLICY_WEIGHT, Origin, places, read_part};
use crate::engine::names::PartName;
use crate::engine::policy::{Edition, Parts, Policy, PolicyDocument};
use crate::formats::{document, text, yaml};
use crate::wording::text::one_line;

pub(crate) struct File {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// The main policy that a part is read under.
pub(crate) struct Within {
    pub main: PolicyDocument,
    pub part: PartName,
}

/// An error, with the index of its file if it has one.
pub(crate) type Refusal = (Option<usize>, Error);

/// The document to send, and the policy that it gives. One file is sent as it is, with its comments.
pub(crate) fn read(files: &[File], within: Option<Within>) -> Result<(String, Policy), Refusal> {
    let (mut texts, mut starts) = (Vec::new(), Vec::new());
    let (mut settings, mut groups, mut weight) = (Settings::default(), Vec::new(), 0);
    for (index, file) in files.iter().enumerate() {
        let mut add = || {
            let (text, room) = (
                text::decode(&file.bytes)?,
                MAX_POLICY_WEIGHT.saturating_sub(weight),
            );
            let mut lines = text
                .lines()
                .map(str::trim)
                .filter(|it| !matches!(*it, "" | "---"));
            // A file without even a comment may have been cut short, and is refused.
            let is_commented_out = text.contains('#') && lines.all(|it| it.starts_with('#'));
            let (own, more) = match within {
                _ if is_commented_out && files.len() > 1 => (Vec::new(), 0),
                Some(_) => read_part(&text, room)?,
                None => {
                    let (mut document, more) =
                        document::parse_within::<PolicyDocument>(&text, room)?;
                    let own = std::mem::take(&mut document.groups);
                    settings.add(&document, &file.name, &text)?;
                    (own, more)
                }
            };
            starts.push(groups.len());
            groups.extend(own);
            texts.push(text);
            weight += more;
            Ok(())
        };
        add().map_err(|error| (Some(index), error))?;
    }
    let joined = PolicyDocument {
        groups,
        ..settings.document().map_err(|error| (None, error))?
    };
    let text = match &texts[..] {
        [only] => only.to_string(),
        _ => {
            let names = files
                .iter()
                .map(|it| format!("#   {}\n", one_line(&it.name)));
            format!(
                "# Joined from:\n{}{}",
                String::from_iter(names),
                yaml::to_readable(&json!(joined))
            )
        }
    };
    let is_part = within.is_some();
    let (main, parts) = match within {
        Some(Within { main, part }) => (main, Parts::from([(part, joined.groups)])),
        None => (joined, Parts::new()),
    };
    let policy =
        Policy::assemble(main, parts, Origin::New(Edition::LATEST)).map_err(|mut fault| {
            let is_ours = fault.part.is_some() == is_part;
            let index = match fault.trail.first_mut() {
                Some(position) if is_ours => {
                    let index = starts.partition_point(|start| start <= position) - 1;
                    *position -= starts[index];
                    Some(index)
                }
                _ => (is_ours && texts.len() == 1).then_some(0),
            };
            match index {
                Some(index) => (Some(index), places::located(&texts[index], *fault).into()),
                None => (None, fault.into_error().into()),
            }
        })?;
    Ok((text, policy))
}

/// The top-level keys but `groups`. Lists grow, and any other value must not contradict an earlier file.
#[derive(Default)]
struct Settings<'a> {
    values: Map<String, Value>,
    /// The file that gave each key, or each entry of a map.
    givers: HashMap<String, &'a str>,
}

impl<'a> Settings<'a> {
    fn add(&mut self, document: &PolicyDocument, file: &'a str, text: &str) -> Result<(), Error> {
        let Value::Object(given) = json!(document) else {
            return Ok(());
        };
        for (key, value) in given {
            let mut set = |place: &mut Value, name: String, value: Value| {
                let earlier = *self.givers.entry(name.clone()).or_insert(file);
                if !place.is_null() && *place != value {
                    return Err(document::Error {
                        message: one_line(&format!(
                            "`{name}` has another value in `{earlier}`; keep only one"
                        )),
                        line: places::line_of(text, &[], &key, None).map(|it| it as u64),
                        column: None,
                    });
                }
                *place = value;
                Ok(())
            };
            match (self.values.entry(&key).or_insert(Value::Null), value) {
                (Value::Array(all), Value::Array(more)) => all.extend(more),
                (all, Value::Object(more)) => {
                    for (name, value) in more {
                        set(&mut all[&name], format!("{key}.{name}"), value)?;
                    }
                }
                (place, value) => set(place, key.clone(), value)?,
            }
        }
        Ok(())
    }

    fn document(self) -> Result<PolicyDocument, Error> {
        Ok(document::parse(&Value::from(self.values).to_string())?)
    }
}
