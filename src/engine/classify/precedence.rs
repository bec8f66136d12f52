//! Chooses among the sources that name an environment.

use super::{Candidate, Decision, Rules, Selection, Subject};
use crate::engine::holds::Hold;
use crate::engine::names::EnvName;
use crate::engine::node::{Node, Tool};
use crate::engine::policy::WithoutFacts;
use crate::engine::rollouts::progress::RolloutState;
use crate::engine::status::Source;

fn named(source: Source, environment: &EnvName) -> Candidate {
    Candidate {
        source,
        environment: Some(environment.clone()),
        group: None,
    }
}

impl Rules {
    pub fn decide(&self, subject: &Subject<'_>, tool: Tool) -> Decision {
        self.decide_with(subject, tool, self.select(subject))
    }

    /// Applies precedence to a selection already made for this subject.
    pub fn decide_with(&self, subject: &Subject<'_>, tool: Tool, selection: Selection) -> Decision {
        let node = subject.node;
        let mut states = self.policy.rollouts().map(|(_, _, it)| it.state);
        let selection = match tool != subject.tool && states.any(|it| it == RolloutState::Halted) {
            true => self.select(&subject.for_tool(tool)),
            false => selection,
        };
        let pinned = node.pin.as_ref().map(|pin| &pin.environment);
        let above_rules = [
            (node.frozen.get(&tool)).map(|it| named(Source::Freeze, &it.environment)),
            pinned.map(|name| named(Source::Pin, name)),
            node.assigned_environment()
                .map(|name| named(Source::Assignment, name)),
            node.hold().map(|hold| self.held(hold, tool, &selection)),
            self.provisional(subject, tool),
        ];
        let by_rules = selection.environments.iter().rev().map(|(index, name)| {
            let group = self.policy.groups().get(*index);
            Candidate {
                group: group.map(|group| group.name().to_owned()),
                ..named(Source::Rule, name)
            }
        });
        let mut candidates = above_rules.into_iter().flatten().chain(by_rules);
        let default = named(Source::Default, self.default_for(tool));
        let (winner, overridden) = match candidates.next() {
            Some(winner) => (winner, candidates.chain([default]).collect()),
            None => (default, Vec::new()),
        };
        Decision {
            tool,
            winner,
            overridden,
            selection,
        }
    }

    fn provisional(&self, subject: &Subject<'_>, tool: Tool) -> Option<Candidate> {
        if subject.reported[tool].is_some() || self.policy.without_facts == WithoutFacts::Default {
            return None;
        }
        Some(Candidate {
            source: Source::Provisional,
            environment: None,
            group: Some(self.awaiting_group(subject, tool)?),
        })
    }

    fn held(&self, hold: &Hold, tool: Tool, selection: &Selection) -> Candidate {
        if tool == Tool::Salt && self.is_held_by_default(hold, selection) {
            named(Source::Default, self.default_for(tool))
        } else {
            named(Source::Hold, &hold.environment)
        }
    }

    /// Whether the hold keeps the node in Puppet's default, which no group named. Its minion then keeps Salt's.
    fn is_held_by_default(&self, hold: &Hold, selection: &Selection) -> bool {
        let in_loop = self
            .policy
            .groups()
            .iter()
            .filter(|group| hold.groups.contains(group.name()));
        let mut named = in_loop
            .filter_map(|group| group.written.environment.as_ref())
            .chain(selection.environments.iter().map(|(_, name)| name));
        hold.environment == self.policy.default_environment
            && !named.any(|name| *name == hold.environment)
    }

    pub(super) fn default_for(&self, tool: Tool) -> &EnvName {
        match tool {
            Tool::Puppet => &self.policy.default_environment,
            Tool::Salt => &self.policy.default_saltenv,
        }
    }

    /// The decided environment as the asking tool knows it.
    pub fn tools_environment<'a>(&'a self, decision: &'a Decision) -> Option<&'a EnvName> {
        let name = decision.winner.environment.as_ref()?;
        Some(self.tools_name(decision.tool, decision.winner.source, name))
    }

    /// As [`Self::tools_environment`], but a freeze keeps the name that it found.
    pub(crate) fn sent_environment<'a>(
        &'a self,
        node: &'a Node,
        decision: &'a Decision,
    ) -> Option<&'a EnvName> {
        let frozen = node.frozen.get(&decision.tool).map(|it| &it.sent_as);
        frozen.or_else(|| self.tools_environment(decision))
    }

    /// The tool's name for an environment from this source. Salt's default is in Salt's words already.
    pub fn tools_name<'a>(&'a self, tool: Tool, source: Source, name: &'a EnvName) -> &'a EnvName {
        if tool == Tool::Salt && source != Source::Default {
            self.policy.saltenv(name)
        } else {
            name
        }
    }
}
