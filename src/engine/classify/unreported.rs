//! What rules may yet decide, once a node reports what it has not so far.

use std::collections::BTreeSet;

use super::{Rules, Subject};
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::policy::Group;
use crate::engine::rule::{Operand, Root};

impl Subject<'_> {
    /// Whether the path could still turn out to hold anything, once `tool` sends its first report.
    fn awaits(&self, tool: Tool, root: Root) -> bool {
        root == tool.root()
            || (root == Root::Trusted && tool == Tool::Puppet && self.node.trusted.is_none())
    }
}

/// Whether the group takes its environment from a path that is not known yet.
fn is_open(group: &Group, operands: &[Operand<'_>]) -> bool {
    group
        .environment_slot
        .is_some_and(|slot| operands.get(slot) == Some(&Operand::Unknown))
}

impl Rules {
    /// A group that could change the environment once `tool` reports for the first time.
    pub(super) fn awaiting_group(&self, subject: &Subject<'_>, tool: Tool) -> Option<String> {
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

    /// The groups that the node could match, and those that it surely does, whatever it reports.
    pub(in crate::engine) fn possible_groups(
        &self,
        subject: &Subject<'_>,
    ) -> (BTreeSet<usize>, BTreeSet<usize>) {
        let is_open = |root| Tool::BOTH.iter().any(|tool| subject.awaits(*tool, root));
        let operands = self.operands(subject, is_open);
        let (mut possible, mut certain) = (BTreeSet::new(), BTreeSet::new());
        self.walk(subject, &operands, &mut (), |index, _, is_certain| {
            possible.insert(index);
            certain.extend(is_certain.then_some(index));
        });
        (possible, certain)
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
}
