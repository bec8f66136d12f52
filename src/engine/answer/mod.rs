//! Merges the content of the matching groups and the assignment into the answer.

mod items;
mod merged;

use std::collections::BTreeSet;

pub use items::{Difference, Item, ItemKind, differences, items, present, respell_floats};
pub(crate) use items::{MAX_CHANGES_WEIGHT, abridge, items_in_order};
pub(crate) use merged::{Merged, OWN_PARAMETER};
use serde_json::{Map, Value, json};

use super::classify::{Decision, Rules, Subject};
use super::layer::Content;
use super::names::{ClassName, EnvName, StateName};
use super::node::Tool;
use super::policy::Order;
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

    /// A policy of the first edition sorts all, but for an assignment that has been written since.
    pub(super) fn merged<'a>(
        &'a self,
        subject: &Subject<'a>,
        decision: &'a Decision,
    ) -> Merged<'a> {
        let (node, tool) = (subject.node, decision.tool);
        let mut merged = Merged::new(tool, self.sent_environment(node, decision));
        let is_frozen = node.frozen.contains_key(&tool);
        let comes_unsorted = |layer: &Layer<'_>| {
            layer.group.is_none()
                && (is_frozen || (node.keeps_order && self.policy.order != Order::Sorted))
        };
        let mut layers = self.layers(subject, decision).peekable();
        while let Some(layer) = layers.next_if(|it| !comes_unsorted(it)) {
            merged.add(layer.content);
        }
        if self.policy.sorts() {
            merged.sort();
        }
        layers.for_each(|layer| merged.add(layer.content));
        merged
    }

    /// The parameters that the node's groups and assignment give it.
    pub(crate) fn parameter_names<'a>(
        &'a self,
        subject: &Subject<'a>,
        decision: &'a Decision,
    ) -> BTreeSet<&'a str> {
        let mut merged = Merged::new(decision.tool, None);
        for layer in self.layers(subject, decision) {
            merged.add_parameters(&layer.content);
        }
        merged.parameters.into_keys().collect()
    }

    /// The classes that the node's groups and assignment give it.
    pub(crate) fn class_names<'a>(
        &'a self,
        subject: &Subject<'a>,
        decision: &'a Decision,
    ) -> BTreeSet<&'a str> {
        let classes = self.merged(subject, decision).classes;
        classes.into_keys().map(ClassName::as_str).collect()
    }

    /// The document that the deciding tool is sent.
    pub fn answer(&self, subject: &Subject<'_>, decision: &Decision) -> Value {
        let mut answer = self.merged(subject, decision).into_answer();
        if decision.winner.source == Source::Provisional {
            match decision.tool {
                Tool::Puppet => {
                    answer["classes"][ClassName::awaiting_facts().as_str()] = json!({});
                    let classes = answer["classes"].as_object_mut();
                    (classes.filter(|_| self.policy.sorts()).into_iter()).for_each(Map::sort_keys);
                }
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
    let mut merged = Merged::new(tool, environment);
    contents.for_each(|content| merged.add(content));
    merged.into_answer()
}

// Paths of the first release.
#[doc(hidden)]
pub use super::answer_id::{AnswerId, groups_id};
