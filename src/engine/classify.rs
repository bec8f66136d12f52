//! Decides a node's environment: the groups it matches, then precedence.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::deployed::Deployed;
use super::holds::Hold;
use super::names::{EnvName, NodeName};
use super::node::{Node, Reported, Tool};
use super::policy::{Group, Policy, WithoutFacts};
use super::rule::{Comparison, Operand, Path, Root, Truth, scalar_text};

/// What named the environment.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Pin,
    Assignment,
    Hold,
    Rule,
    Default,
    Provisional,
}

impl Source {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pin => "pin",
            Self::Assignment => "assignment",
            Self::Hold => "hold",
            Self::Rule => "rule",
            Self::Default => "default",
            Self::Provisional => "provisional",
        }
    }
}

/// All that shapes an answer, apart from the node.
#[derive(Debug, Clone)]
pub struct Rules {
    pub policy: Policy,
    pub deployed: Deployed,
}

/// One node, as rules see it.
pub struct Subject<'a> {
    pub name: &'a NodeName,
    pub node: &'a Node,
    pub reported: &'a Reported,
    name_value: Value,
}

impl<'a> Subject<'a> {
    pub fn new(name: &'a NodeName, node: &'a Node, reported: &'a Reported) -> Self {
        Self {
            name,
            node,
            reported,
            name_value: name.as_str().into(),
        }
    }

    pub fn value(&self, path: &Path) -> Option<&Value> {
        if path.root == Root::Name {
            Some(&self.name_value)
        } else {
            self.node.tree_value(self.reported, path)
        }
    }

    /// Whether the path could still turn out to hold anything, once `tool` sends its first report.
    fn awaits(&self, tool: Tool, root: Root) -> bool {
        root == tool.root()
            || (root == Root::Trusted && tool == Tool::Puppet && self.node.trusted.is_none())
    }
}

/// The groups that a node matches, and the environments they name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection {
    pub matched: Vec<usize>,
    /// In order, so the last wins.
    pub environments: Vec<(usize, EnvName)>,
}

/// A source that names an environment for the node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub source: Source,
    /// Absent when the source is `provisional`.
    pub environment: Option<EnvName>,
    /// For a rule, its group. For `provisional`, the group that awaits facts.
    pub group: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    pub tool: Tool,
    pub winner: Candidate,
    /// The other sources, in order of precedence.
    pub overridden: Vec<Candidate>,
    pub selection: Selection,
}

/// Hears the steps of a classification as they are taken, so that an explanation needs no second evaluator.
pub(super) trait Observer {
    fn compared(&mut self, _comparison: Comparison<'_>) {}
    fn judged(&mut self, _index: usize, _by_rule: Truth, _matched: bool) {}
}

impl Observer for () {}

/// Whether the group takes its environment from a path that is not known yet.
fn is_open(group: &Group, operands: &[Operand<'_>]) -> bool {
    group
        .environment_slot
        .is_some_and(|slot| operands.get(slot) == Some(&Operand::Unknown))
}

impl Rules {
    pub fn select(&self, subject: &Subject<'_>) -> Selection {
        self.select_observed(subject, &mut ())
    }

    pub(super) fn select_observed(
        &self,
        subject: &Subject<'_>,
        observer: &mut impl Observer,
    ) -> Selection {
        let operands = self.operands(subject, |_| false);
        let mut selection = Selection::default();
        self.walk(subject, &operands, observer, |index, group, _| {
            selection.matched.push(index);
            selection.environments.extend(
                self.environment_of(group, subject, &operands)
                    .map(|name| (index, name)),
            );
        });
        selection
    }

    /// Visits each group that matches or may match, with whether it certainly does.
    fn walk(
        &self,
        subject: &Subject<'_>,
        operands: &[Operand<'_>],
        observer: &mut impl Observer,
        mut visit: impl FnMut(usize, &Group, bool),
    ) {
        let (mut index, mut uncertain_until) = (0, 0);
        while let Some(group) = self.policy.groups().get(index) {
            let by_rule = match &group.rule {
                Some(rule) => {
                    rule.evaluate(operands, &mut |comparison| observer.compared(comparison))
                }
                None => Truth::True,
            };
            let matched = by_rule != Truth::False
                && group
                    .written
                    .percent
                    .is_none_or(|percent| group.rollout_position(subject.name) < percent);
            observer.judged(index, by_rule, matched);
            if !matched {
                index = group.end;
                continue;
            }
            if by_rule == Truth::Unknown {
                uncertain_until = uncertain_until.max(group.end);
            }
            visit(index, group, index >= uncertain_until);
            index += 1;
        }
    }

    fn environment_of(
        &self,
        group: &Group,
        subject: &Subject<'_>,
        operands: &[Operand<'_>],
    ) -> Option<EnvName> {
        let Some(slot) = group.environment_slot else {
            return group.written.environment.clone();
        };
        let value = operands
            .get(slot)?
            .value()
            .filter(|value| !value.is_boolean())?;
        let name: EnvName = scalar_text(value)?.parse().ok()?;
        // Deleting an environment must not move the nodes that are in it.
        let stays = || {
            Tool::BOTH
                .iter()
                .any(|&tool| subject.node.served_environment(tool) == Some(&name))
        };
        let is_deployed = match self.policy.paths().get(slot)?.root {
            Root::Facts | Root::Trusted => !self.deployed.lacks(Tool::Puppet, &name),
            Root::Grains => !self.deployed.lacks(Tool::Salt, self.policy.saltenv(&name)),
            _ => self.deployed.allows(&name, &self.policy),
        };
        (is_deployed || stays()).then_some(name)
    }

    /// The environment that the groups select, or else Puppet's default.
    pub fn selected<'a>(&'a self, selection: &'a Selection) -> &'a EnvName {
        selection
            .environments
            .last()
            .map_or(&self.policy.default_environment, |(_, name)| name)
    }

    /// A group that could change the environment once `tool` reports for the first time.
    fn awaiting_group(&self, subject: &Subject<'_>, tool: Tool) -> Option<String> {
        let operands = self.operands(subject, |root| subject.awaits(tool, root));
        let mut certain = self.default_for(tool).clone();
        let mut awaiting = None;
        self.walk(
            subject,
            &operands,
            &mut (),
            |_, group, is_certain| match self.environment_of(group, subject, &operands) {
                Some(name) if is_certain => (certain, awaiting) = (name, None),
                Some(name) if name != certain => awaiting = Some(group.name().to_owned()),
                None if is_open(group, &operands) => awaiting = Some(group.name().to_owned()),
                _ => {}
            },
        );
        awaiting
    }

    /// Whether the node lacks trusted data that could change the groups it matches.
    pub fn misses_trusted(&self, subject: &Subject<'_>) -> bool {
        if subject.node.trusted.is_some()
            || !subject.node.contact.puppet.exists()
            || !self.policy.reads(Root::Trusted)
        {
            return false;
        }
        let operands = self.operands(subject, |root| root == Root::Trusted);
        let mut matters = false;
        self.walk(subject, &operands, &mut (), |_, group, is_certain| {
            matters |= !is_certain || is_open(group, &operands)
        });
        matters
    }

    fn operands<'a>(
        &self,
        subject: &'a Subject<'_>,
        is_unknown: impl Fn(Root) -> bool,
    ) -> Vec<Operand<'a>> {
        let operand = |path: &Path| {
            if is_unknown(path.root) {
                Operand::Unknown
            } else {
                subject.value(path).into()
            }
        };
        self.policy.paths().iter().map(operand).collect()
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

    /// The environments that groups name for the node, or may once it has reported.
    pub fn possible_environments(&self, subject: &Subject<'_>) -> BTreeSet<EnvName> {
        let tool = subject.node.main_tool();
        let operands = self.operands(subject, |root| {
            subject.reported[tool].is_none() && subject.awaits(tool, root)
        });
        let mut possible = BTreeSet::new();
        self.walk(subject, &operands, &mut (), |_, group, is_certain| {
            if let Some(name) = self.environment_of(group, subject, &operands) {
                possible.retain(|_| !is_certain);
                possible.insert(name);
            }
        });
        possible
    }

    fn default_for(&self, tool: Tool) -> &EnvName {
        match tool {
            Tool::Puppet => &self.policy.default_environment,
            Tool::Salt => &self.policy.default_saltenv,
        }
    }

    pub fn decide(&self, subject: &Subject<'_>, tool: Tool) -> Decision {
        self.decide_with(subject, tool, self.select(subject))
    }

    /// Applies precedence to a selection already made for this subject.
    pub fn decide_with(&self, subject: &Subject<'_>, tool: Tool, selection: Selection) -> Decision {
        let node = subject.node;
        let named = |source, name: &EnvName| Candidate {
            source,
            environment: Some(name.clone()),
            group: None,
        };
        let may_wait =
            subject.reported[tool].is_none() && self.policy.without_facts != WithoutFacts::Default;
        let awaiting = may_wait
            .then(|| self.awaiting_group(subject, tool))
            .flatten();
        let mut candidates = (node
            .pin
            .iter()
            .map(|pin| named(Source::Pin, &pin.environment)))
        .chain(
            node.assigned_environment()
                .map(|name| named(Source::Assignment, name)),
        )
        .chain(node.hold().map(|hold| match tool {
            Tool::Salt if self.is_held_by_default(hold, &selection) => {
                named(Source::Default, self.default_for(tool))
            }
            _ => named(Source::Hold, &hold.environment),
        }))
        .chain(awaiting.map(|group| Candidate {
            source: Source::Provisional,
            environment: None,
            group: Some(group),
        }))
        .chain(selection.environments.iter().rev().map(|(index, name)| {
            Candidate {
                group: self
                    .policy
                    .groups()
                    .get(*index)
                    .map(|group| group.name().to_owned()),
                ..named(Source::Rule, name)
            }
        }));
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

    /// The decided environment as the asking tool knows it.
    pub fn tools_environment<'a>(&'a self, decision: &'a Decision) -> Option<&'a EnvName> {
        let name = decision.winner.environment.as_ref()?;
        let is_translated =
            decision.tool == Tool::Salt && decision.winner.source != Source::Default;
        Some(if is_translated {
            self.policy.saltenv(name)
        } else {
            name
        })
    }

    pub fn matched_groups<'a>(
        &'a self,
        selection: &'a Selection,
    ) -> impl Iterator<Item = &'a Group> {
        selection
            .matched
            .iter()
            .filter_map(|index| self.policy.groups().get(*index))
    }

    pub fn matched_names(&self, selection: &Selection) -> Vec<String> {
        self.matched_groups(selection)
            .map(|group| group.name().to_owned())
            .collect()
    }
}
