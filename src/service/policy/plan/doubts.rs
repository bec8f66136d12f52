//! Adds up what a proposed policy does, but probably does not mean.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::EXAMPLES;
use crate::engine::classify::Rules;
use crate::engine::doubts::{Doubt, facts_named};
use crate::engine::node::Tool;
use crate::engine::policy::Policy;
use crate::engine::redact::Sensitive;
use crate::engine::rule::Path;
use crate::kernel::code::effect::Side;
use crate::wire::policy::Tally;
use crate::wording::{doubts, words};

const MOST_KEPT: usize = 20;

/// Only of groups that the plan touches, since each is looked for in every node's facts.
pub(super) fn hideable_facts(old: &Policy, new: &Policy) -> Vec<Path> {
    let touched = BTreeSet::from_iter(new.touched_since(old).changed);
    let groups = new.groups().iter().filter(|it| touched.contains(it.name()));
    facts_named(groups.flat_map(|it| it.written.parameters.keys().map(|it| it.as_str())))
}

pub(super) struct DoubtTallies {
    found: BTreeMap<Doubt, Tally>,
    parameters: BTreeSet<String>,
}

impl DoubtTallies {
    pub fn new(policy: &Policy, hidden: &Sensitive) -> Self {
        let written = policy.doubts(hidden).take(MOST_KEPT);
        let names = policy
            .groups()
            .iter()
            .flat_map(|it| it.written.parameters.keys());
        Self {
            found: written.map(|it| (it, Tally::default())).collect(),
            parameters: names.map(|it| it.to_string()).collect(),
        }
    }

    pub fn add(&mut self, rules: &Rules, node: Side<'_>, hidden: &Sensitive) {
        let (subject, facts) = (node.state.subject(), node.state.reported.puppet.as_ref());
        let mut found = rules.misread_versions(&subject, hidden);
        let mut names = facts.and_then(|it| it.as_object()).into_iter().flatten();
        if names.any(|(name, _)| self.parameters.contains(name)) {
            let decision = rules.decide_with(&subject, Tool::Puppet, node.selection.clone());
            found.extend(rules.hidden_facts(&subject, &decision, facts));
        }
        for doubt in found {
            if self.found.len() < 2 * MOST_KEPT || self.found.contains_key(&doubt) {
                self.found
                    .entry(doubt)
                    .or_default()
                    .add(&node.state.name, EXAMPLES);
            }
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.found.iter().map(|(doubt, nodes)| match nodes.count {
            0 => doubts::sentence(doubt),
            count => {
                let names = words::first_few(&nodes.examples, 3, count);
                format!("{} (for {names})", doubts::sentence(doubt))
            }
        })
    }
}
