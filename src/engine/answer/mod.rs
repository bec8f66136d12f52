//! Merges the content of the matching groups and the assignment into the answer.

mod items;

use std::collections::{BTreeMap, BTreeSet};

pub use items::{Difference, Item, ItemKind, differences, items, present, respell_floats};
pub(crate) use items::{MAX_CHANGES_WEIGHT, abridge};
use serde_json::{Map, Value, json};

use super::classify::{Decision, Rules, Subject};
use super::content::{Content, Data};
use super::names::{ClassName, EnvName, StateName};
use super::node::Tool;
use super::status::Source;

/// Puppet Server refuses a little more.
pub const MAX_ANSWER_CHARACTERS: usize = 3_000_000;

/// One group's or the assignment's part in an answer.
pub(super) struct Layer<'a> {
    /// Absent for the assignment, and for a freeze.
    pub group: Option<&'a str>,
    pub content: Content<'a>,
}

impl Rules {
    /// In order: later wins. A freeze is the only layer.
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
        let frozen = subject.node.frozen.get(&decision.tool);
        let kept = frozen.map(|answer| Layer {
            group: None,
            content: answer.content(),
        });
        let layers = groups.chain(own).filter(move |_| frozen.is_none());
        layers.chain(kept).filter(|layer| !layer.content.is_empty())
    }

    /// The classes that the node's groups and assignment give it.
    pub(crate) fn class_names<'a>(
        &'a self,
        subject: &Subject<'a>,
        decision: &'a Decision,
    ) -> BTreeSet<&'a str> {
        let layers = self.layers(subject, decision);
        let classes = layers.flat_map(|layer| layer.content.classes.0.keys());
        classes.map(ClassName::as_str).collect()
    }

    /// The document that the deciding tool is sent.
    pub fn answer(&self, subject: &Subject<'_>, decision: &Decision) -> Value {
        let contents = self.layers(subject, decision).map(|layer| layer.content);
        let environment = self.sent_environment(subject.node, decision);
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
    let entry = |name: &str, data: &Data| (name.to_owned(), data.0.clone());
    for content in contents {
        let given = content.parameters.iter();
        parameters.extend(given.map(|(name, data)| entry(name.as_str(), data)));
        for (class, given) in &content.classes.0 {
            let given = given.iter().map(|(name, data)| entry(name.as_str(), data));
            classes.entry(class.as_str()).or_default().extend(given);
        }
        for (named, state) in content.states.iter().flat_map(|state| state.entries()) {
            if let Some(from) = named.or(environment)
                && listed_states.insert((from, state))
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

// Paths of the first release.
#[doc(hidden)]
pub use super::answer_id::{AnswerId, groups_id};
