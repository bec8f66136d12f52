//! Finds what an answer names and the deployed code lacks. The answer itself is never trimmed.

use std::collections::BTreeSet;

use super::answer::{Item, ItemKind};
use super::classify::{Decision, Rules, Selection, Subject};
use super::code::Code;
use super::names::{EnvName, closest};
use super::node::Tool;
use super::transitions::NodeState;

/// An environment that is not deployed, or something that one lacks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Missing {
    pub tool: Tool,
    /// By the tool's name for it.
    pub environment: EnvName,
    /// Absent if the environment itself is missing. A state is named without its environment.
    pub item: Option<Item>,
}

impl Missing {
    /// Whether it is surely missing: an incomplete list may only have left it out.
    pub fn is_certain(&self, code: &Code) -> bool {
        let list = code[self.tool].get(&self.environment);
        self.item.is_none() || list.is_some_and(|list| list.is_complete)
    }

    /// The name that was probably meant.
    pub fn suggestion<'a>(&self, rules: &'a Rules, code: &'a Code) -> Option<&'a str> {
        let Some(item) = &self.item else {
            let deployed = rules.deployed.list(self.tool)?.iter();
            return closest(self.environment.as_str(), deployed.map(EnvName::as_str));
        };
        let list = code[self.tool].get(&self.environment)?;
        match (item.kind, item.name.rsplit_once("::")) {
            (ItemKind::ClassParameter, Some((class, name))) => {
                list.parameters_of(class)?.closest(name)
            }
            _ => list.closest(&item.name),
        }
    }
}

impl Rules {
    /// Whether any list is kept to judge answers by.
    pub(crate) fn knows_code(&self, code: &Code) -> bool {
        let is_kept = |tool| self.deployed.list(tool).is_some() || !code[tool].is_empty();
        Tool::BOTH.into_iter().any(is_kept)
    }

    /// What the answers lack, for each tool that the node uses. A node that is still expected may use either.
    pub(crate) fn missing(
        &self,
        code: &Code,
        subject: &Subject<'_>,
        selection: &Selection,
    ) -> BTreeSet<Missing> {
        let (node, mut found) = (subject.node, BTreeSet::new());
        if node.is_destroyed() || !self.knows_code(code) {
            return found;
        }
        for tool in Tool::BOTH {
            if node.has_tool() && node.tools().all(|used| used != tool) {
                continue;
            }
            let decision = self.decide_with(subject, tool, selection.clone());
            self.find_missing(code, subject, &decision, &mut found);
        }
        if !node.has_tool() {
            let is_nowhere = |name: &EnvName| !self.deployed.allows(name, &self.policy);
            found.retain(|it| {
                it.item.is_some() || (it.tool == Tool::Puppet && is_nowhere(&it.environment))
            });
        }
        found
    }

    fn find_missing(
        &self,
        code: &Code,
        subject: &Subject<'_>,
        decision: &Decision,
        found: &mut BTreeSet<Missing>,
    ) {
        let (tool, sent) = (decision.tool, self.sent_environment(subject.node, decision));
        let Some(own) = sent else { return };
        let mut add = |environment: &EnvName, item: Option<(ItemKind, String)>| {
            found.insert(Missing {
                tool,
                environment: environment.clone(),
                item: item.map(|(kind, name)| Item { kind, name }),
            });
        };
        if self.deployed.lacks(tool, own) {
            add(own, None);
        }
        let merged = self.merged(subject, decision);
        for (from, state) in merged.states {
            if self.deployed.lacks(tool, from) {
                add(from, None);
            } else if (code.salt.get(from)).is_some_and(|it| !it.has_state(state.as_str())) {
                add(from, Some((ItemKind::State, state.to_string())));
            }
        }
        let Some(list) = code.puppet.get(own) else {
            return;
        };
        for (class, given) in merged.classes {
            let Some(declared) = list.parameters_of(class.as_str()) else {
                add(own, Some((ItemKind::Class, class.to_string())));
                continue;
            };
            for name in given.keys().filter(|it| !declared.accepts(it)) {
                let name = format!("{class}::{name}");
                add(own, Some((ItemKind::ClassParameter, name)));
            }
        }
    }

    /// What a change of the node newly lacks, now or later.
    pub(crate) fn missing_after_change(
        &self,
        code: &Code,
        states: [&NodeState; 2],
    ) -> BTreeSet<Missing> {
        if !self.knows_code(code) {
            return BTreeSet::new();
        }
        let selections = states.map(|state| self.select(&state.subject()));
        now_or_later(states, |states| {
            let [old, new] =
                [0, 1].map(|i| self.missing(code, &states[i].subject(), &selections[i]));
            &new - &old
        })
    }
}

/// What `compare` finds between two states of a node: now, and once its freeze ends, its pin ends, or its scheduled pin begins.
pub(crate) fn now_or_later(
    states @ [_, after]: [&NodeState; 2],
    compare: impl Fn([&NodeState; 2]) -> BTreeSet<Missing>,
) -> BTreeSet<Missing> {
    let (mut found, node) = (compare(states), &after.node);
    if node.pin.is_none() && node.overrides.is_empty() {
        return found;
    }
    let mut thawed = states.map(NodeState::clone);
    thawed.iter_mut().for_each(|it| it.node.thaw());
    let (mut unpinned, mut begun) = (thawed.clone(), thawed.clone());
    unpinned.iter_mut().for_each(|it| it.node.pin = None);
    begun.iter_mut().for_each(|it| it.node.begin_pin());
    found.extend([thawed, begun].iter().flat_map(|it| compare(it.each_ref())));
    // A node may try a branch's new class under a pin that only `unpin` ends, since that is checked in its turn.
    let is_endless =
        |expires_at: Option<_>, until_deleted: bool| expires_at.is_none() && !until_deleted;
    let stays_pinned = (node.pin.iter())
        .all(|it| is_endless(it.expires_at, node.overrides.until_deleted))
        && (node.overrides.scheduled_pin.iter())
            .all(|it| is_endless(it.expires_at, it.until_deleted));
    let below = compare(unpinned.each_ref()).into_iter();
    found.extend(below.filter(|it| it.item.is_none() || !stays_pinned));
    found
}
