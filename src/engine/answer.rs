//! Merges the content of the matching groups and the assignment into the answer.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::classify::{Decision, Rules, Source, Subject};
use super::content::Content;
use super::names::{ClassName, EnvName, StateName};
use super::node::Tool;

/// Puppet Server refuses a little more.
pub const MAX_ANSWER_CHARACTERS: usize = 3_000_000;

/// Identifies an answer by its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AnswerId(pub [u8; 16]);

impl AnswerId {
    /// `json` is the answer in compact JSON, whose keys are sorted.
    pub fn of(json: &str) -> Self {
        Self(
            Sha256::digest(json)
                .first_chunk()
                .copied()
                .unwrap_or_default(),
        )
    }
}

impl From<AnswerId> for String {
    fn from(id: AnswerId) -> Self {
        hex::encode(id.0)
    }
}

impl TryFrom<String> for AnswerId {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

/// Identifies a list of group names.
pub fn groups_id(names: &[String]) -> u64 {
    u64::from_be_bytes(
        Sha256::digest(names.join("\n"))
            .first_chunk()
            .copied()
            .unwrap_or_default(),
    )
}

/// One group's or the assignment's part in an answer.
pub(super) struct Layer<'a> {
    /// Absent for the assignment.
    pub group: Option<&'a str>,
    pub content: Content<'a>,
}

impl Rules {
    /// In order: later wins.
    pub(super) fn layers<'a>(
        &'a self,
        subject: &Subject<'a>,
        decision: &'a Decision,
    ) -> impl Iterator<Item = Layer<'a>> {
        let groups = self.matched_groups(&decision.selection).map(|group| Layer {
            group: Some(group.name()),
            content: group.written.content(),
        });
        let own = subject.node.assignment.iter().map(|assignment| Layer {
            group: None,
            content: assignment.content(),
        });
        groups.chain(own).filter(|layer| !layer.content.is_empty())
    }

    /// The document that the deciding tool is sent.
    pub fn answer(&self, subject: &Subject<'_>, decision: &Decision) -> Value {
        let contents = self.layers(subject, decision).map(|layer| layer.content);
        let environment = self.tools_environment(decision);
        let mut answer = merge(decision.tool, environment, contents);
        if decision.winner.source == Source::Provisional {
            match decision.tool {
                Tool::Puppet => answer["classes"][ClassName::awaiting_facts().as_str()] = json!({}),
                Tool::Salt => answer["states"] = json!({"base": [StateName::awaiting_grains()]}),
            }
        }
        answer
    }
}

pub fn merge<'a>(
    tool: Tool,
    environment: Option<&EnvName>,
    contents: impl Iterator<Item = Content<'a>>,
) -> Value {
    let mut parameters = Map::new();
    let mut classes: BTreeMap<&str, Map<String, Value>> = BTreeMap::new();
    let mut states: BTreeMap<&EnvName, Vec<&StateName>> = BTreeMap::new();
    let mut listed_states = BTreeSet::new();
    for content in contents {
        parameters.extend(
            content
                .parameters
                .iter()
                .map(|(name, data)| (name.to_string(), data.0.clone())),
        );
        for (class, given) in &content.classes.0 {
            classes.entry(class.as_str()).or_default().extend(
                given
                    .iter()
                    .map(|(name, data)| (name.to_string(), data.0.clone())),
            );
        }
        for (named, state) in content.states.iter().flat_map(|state| state.entries()) {
            if let Some(from) = named
                .or(environment)
                .filter(|from| listed_states.insert((*from, state)))
            {
                states.entry(from).or_default().push(state);
            }
        }
    }
    let mut answer = Map::new();
    if environment.is_some() || tool == Tool::Salt {
        answer.insert("environment".to_owned(), json!(environment));
    }
    answer.extend(match tool {
        Tool::Puppet => [
            (
                "classes".to_owned(),
                classes
                    .into_iter()
                    .map(|(class, given)| (class, Value::Object(given)))
                    .collect(),
            ),
            ("parameters".to_owned(), Value::Object(parameters)),
        ],
        Tool::Salt => [
            ("states".to_owned(), json!(states)),
            ("pillar".to_owned(), Value::Object(parameters)),
        ],
    });
    Value::Object(answer)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    Class,
    ClassParameter,
    Parameter,
    State,
}

/// One class, parameter or state of an answer.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Item {
    pub kind: ItemKind,
    /// A class parameter reads `class::parameter`, and a state `environment:state`.
    pub name: String,
}

/// An answer's items with their values; classes and states have the value `true`.
pub fn items(answer: &Value) -> BTreeMap<Item, &Value> {
    const PRESENT: &Value = &Value::Bool(true);
    fn entries(map: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
        map.and_then(Value::as_object).into_iter().flatten()
    }
    let mut items = BTreeMap::new();
    let mut add = |kind, name: String, value| items.insert(Item { kind, name }, value);
    for (class, parameters) in entries(answer.get("classes")) {
        add(ItemKind::Class, class.clone(), PRESENT);
        for (name, value) in entries(Some(parameters)) {
            add(ItemKind::ClassParameter, format!("{class}::{name}"), value);
        }
    }
    for (name, value) in entries(answer.get("parameters").or(answer.get("pillar"))) {
        add(ItemKind::Parameter, name.clone(), value);
    }
    for (environment, states) in entries(answer.get("states")) {
        for state in states
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            add(ItemKind::State, format!("{environment}:{state}"), PRESENT);
        }
    }
    items
}

/// An item that two answers disagree on. `old` or `new` is left out where the item is absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    #[serde(flatten)]
    pub item: Item,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub old: Option<Value>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub new: Option<Value>,
}

/// Tells a null value from an absent key.
pub fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// `1.50` and `1.5` are one number to Puppet.
pub fn respell_floats(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(shortest) = number.as_f64().and_then(serde_json::Number::from_f64) {
                *number = shortest;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(respell_floats),
        Value::Object(map) => map.values_mut().for_each(respell_floats),
        _ => {}
    }
}

pub fn differences(old: &Value, new: &Value) -> Vec<Difference> {
    let (old, new) = (items(old), items(new));
    let all: BTreeSet<&Item> = old.keys().chain(new.keys()).collect();
    let value = |side: &BTreeMap<Item, &Value>, item| side.get(item).map(|value| (*value).clone());
    all.into_iter()
        .filter(|item| old.get(item) != new.get(item))
        .map(|item| Difference {
            item: item.clone(),
            old: value(&old, item),
            new: value(&new, item),
        })
        .collect()
}

impl Item {
    pub fn redact(&self, sensitive: &super::redact::Sensitive, value: &mut Value) {
        match (self.kind, self.name.rsplit_once("::")) {
            (ItemKind::ClassParameter, Some((class, name))) => {
                sensitive.hide_class_parameter(class, name, value)
            }
            (ItemKind::Parameter, _) => sensitive.hide_parameter(&self.name, value),
            _ => {}
        }
    }
}

impl Difference {
    pub fn redact(&mut self, sensitive: &super::redact::Sensitive) {
        self.old
            .iter_mut()
            .chain(&mut self.new)
            .for_each(|value| self.item.redact(sensitive, value));
    }
}
