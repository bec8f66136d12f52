//! Changes to one locked node. Each notes what it did to the node's answer, so that the next check-in can name its cause.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::{ActiveRules, Error, Result};
use crate::engine::answer_id::AnswerId;
use crate::engine::cause::{Cause, Signature};
use crate::engine::classify::{Decision, Rules, Selection};
use crate::engine::deadlines::Due;
use crate::engine::names::{EnvName, NodeName};
use crate::engine::node::{FactChange, Node, Pending, PerTool, Reported, Tool};
use crate::engine::transitions::NodeState;
use crate::store::{Batch, NewEvent, StoredNode};
use crate::wire::events::kinds::{EventData, EventKind, HoldChange, Lost, PinRecord, replaced};
use crate::wire::nodes::Placement;

/// The actor of what no person did, such as the end of a pin.
pub(crate) const SYSTEM_ACTOR: &str = "holdfast";

/// Only a transaction opens and saves one.
pub(crate) struct NodeEdit {
    pub rules: Arc<ActiveRules>,
    pub state: NodeState,
    pub selection: Selection,
    pub now: DateTime<Utc>,
    /// Whether the node had a record when it was locked.
    pub existed: bool,
    pub forgotten_at: Option<DateTime<Utc>>,
    /// The JSON of the answers last served, if the transaction loads them.
    pub last_answers: PerTool<Option<String>>,
    /// Whether a replica of the first release is connected, if the transaction has looked.
    pub is_beside_first_release: bool,
    pub(super) original: Snapshot,
    /// The record could not be decoded, so the state is blank, and only `forget` is allowed.
    pub(super) is_unreadable: bool,
    pub(super) is_forgotten: bool,
    /// The events and the history of this edit.
    pub(super) batch: Batch,
}

/// The node before one step of an edit.
pub(crate) struct Snapshot {
    pub state: NodeState,
    pub selection: Selection,
}

pub(crate) fn system_signature(at: DateTime<Utc>, reason: Option<&str>) -> Signature {
    Signature {
        actor: SYSTEM_ACTOR.to_owned(),
        at,
        reason: reason.map(str::to_owned),
    }
}

pub(super) fn new_event(
    data: &EventData,
    by: &Signature,
    node: Option<NodeName>,
) -> Result<NewEvent> {
    let mut detail = data.detail().map_err(Error::internal)?;
    detail.reason.clone_from(&by.reason);
    Ok(NewEvent {
        kind: data.kind().as_str(),
        actor: by.actor.clone(),
        node,
        detail,
    })
}

/// The event of a change that is due, and who is behind it.
fn describe(due: Due, node: &Node, at: DateTime<Utc>) -> (EventData, Signature) {
    const DELETED: Option<&str> = Some("its environment was deleted");
    let (pin, overrides) = (PinRecord::of(node), node.overrides.clone());
    let mut by = system_signature(at, DELETED);
    let event = match due {
        Due::PinIsOrphaned => EventData::PinExpired(replaced(pin, None)),
        Due::ScheduleIsOrphaned => EventData::PinCancelled(replaced(overrides.scheduled_pin, None)),
        Due::PinExpires => {
            by.reason = node.pin.as_ref().and_then(|it| it.reason.clone());
            EventData::PinExpired(replaced(pin, None))
        }
        Due::PinBegins => {
            let begun = overrides.scheduled_pin.map(|it| {
                (by.actor, by.reason) = (it.owner.clone(), it.reason.clone());
                PinRecord {
                    pin: it.begun(),
                    until_deleted: it.until_deleted,
                }
            });
            EventData::PinSet(replaced(pin, begun))
        }
        Due::FreezeExpires => {
            by.reason = overrides.freeze.as_ref().and_then(|it| it.reason.clone());
            EventData::FreezeExpired(replaced(overrides.freeze, None))
        }
    };
    (event, by)
}

/// The parts of a record that answers depend on. The pattern names every field of `Node`, so that a new one must be judged here.
fn answer_inputs(node: &Node) -> impl PartialEq {
    let Node {
        pin,
        overrides,
        pinned_tools,
        frozen,
        assignment,
        keeps_order,
        assigned_by,
        trusted,
        course,
        contact,
        admissions,
        minion_id,
        machine,
        seen_at: _,
    } = node;
    let hold = course.as_ref().and_then(|course| course.hold.as_ref());
    let hold = hold.map(|hold| (&hold.environment, &hold.groups, hold.since));
    let contacts = Tool::BOTH.map(|tool| (contact[tool].report.is_some(), &contact[tool].served));
    (
        (pin, overrides, pinned_tools, frozen, admissions),
        (assignment, keeps_order),
        assigned_by,
        trusted,
        hold,
        contacts,
        minion_id,
        machine,
    )
}

impl NodeEdit {
    /// Begins by making the changes that are due.
    pub(super) fn open(
        rules: Arc<ActiveRules>,
        stored: StoredNode,
        now: DateTime<Utc>,
    ) -> Result<Self> {
        let (selection, state) = (rules.select(&stored.state.subject()), stored.state);
        let mut edit = Self {
            original: Snapshot {
                state: state.clone(),
                selection: selection.clone(),
            },
            rules,
            state,
            selection,
            now,
            existed: stored.exists,
            forgotten_at: stored.forgotten_at,
            last_answers: PerTool::default(),
            is_beside_first_release: false,
            is_unreadable: false,
            is_forgotten: false,
            batch: Batch::default(),
        };
        while let Some((at, due)) = edit.rules.due(&edit.state.node, now) {
            let (event, by) = describe(due, &edit.state.node, at);
            edit.change(event, &by, |node| due.apply(node))?;
        }
        Ok(edit)
    }

    pub(super) fn is_changed(&self) -> bool {
        self.is_forgotten || self.state.node != self.original.state.node
    }

    /// Whether every replica must hear of the edit before its next answer (promise 4).
    pub(super) fn must_be_published(&self) -> bool {
        !self.batch.is_empty() || self.may_answer_otherwise(&self.original)
    }

    fn may_answer_otherwise(&self, before: &Snapshot) -> bool {
        let (old, new) = (&before.state, &self.state);
        before.selection != self.selection
            || answer_inputs(&old.node) != answer_inputs(&new.node)
            // The other tool's provisional answer can depend on these values even when no group's result does.
            || (new.node.tools().count() > 1 && old.reported != new.reported)
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            state: self.state.clone(),
            selection: self.selection.clone(),
        }
    }

    pub fn decide(&self, tool: Tool) -> Decision {
        self.rules
            .decide_with(&self.state.subject(), tool, self.selection.clone())
    }

    fn environment(&self) -> Option<EnvName> {
        self.decide(self.state.node.main_tool()).winner.environment
    }

    /// Makes a change other than a Puppet report, with its event.
    pub fn change(
        &mut self,
        event: EventData,
        by: &Signature,
        alter: impl FnOnce(&mut Node),
    ) -> Result<()> {
        let (before, from) = (self.snapshot(), self.environment());
        alter(&mut self.state.node);
        self.reclassify(&before);
        self.record_move(&event, by, from, self.environment())?;
        self.conclude(&before, event.kind().as_str(), by)
    }

    /// Ends the hold if the rules that replace `previous` change a group behind it, and says whether they did.
    pub fn review_hold(
        &mut self,
        previous: &Rules,
        cause: EventKind,
        by: &Signature,
    ) -> Result<bool> {
        let before = self.snapshot();
        let has_ended = self.rules.review_hold(previous, &mut self.state).is_some();
        self.conclude(&before, cause.as_str(), by)?;
        Ok(has_ended)
    }

    /// Flags a name that is used again after its machine was destroyed: a new machine would inherit the old one's pin.
    pub fn note_return(&mut self, by: &Signature) -> Result<()> {
        let machine = self.state.node.machine.as_mut();
        let Some(machine) = machine.filter(|machine| machine.destroyed_at.is_some()) else {
            return Ok(());
        };
        let event = EventData::NodeReturned(replaced(Some(machine.clone()), None));
        (machine.destroyed_at, machine.returned_at) = (None, Some(self.now));
        self.record(&event, by)
    }

    /// Drops the record, the facts and the runs, and closes the history.
    pub fn forget(&mut self, by: &Signature) -> Result<()> {
        let node = std::mem::take(&mut self.state.node);
        (self.is_forgotten, self.state.reported) = (true, Reported::default());
        self.selection = self.rules.select(&self.state.subject());
        let cause = Cause::new(EventKind::NodeForgotten.as_str(), by.clone());
        let ended = Placement {
            environment: None,
            source: None,
            group: None,
            groups: Vec::new(),
            placed_by: cause.clone(),
            cause,
        };
        for tool in Tool::BOTH {
            if node.served(tool).is_some() || self.is_unreadable {
                self.batch.remember(&self.state.name, tool, None, &ended)?;
            }
        }
        let from = node.served_environment(node.main_tool()).cloned();
        let lost = Lost {
            pin: node.pin,
            overrides: node.overrides,
            assignment: node.assignment,
        };
        let event = EventData::NodeForgotten(Box::new(replaced(Some(lost), None)));
        self.record_move(&event, by, from, None)
    }

    pub(super) fn reclassify(&mut self, before: &Snapshot) {
        self.selection = self.rules.select(&self.state.subject());
        self.rules.follow_change(
            before.state.node.is_overridden(),
            &mut self.state,
            &self.selection,
        );
    }

    /// Records an event that concerns no environment.
    pub fn record(&mut self, event: &EventData, by: &Signature) -> Result<()> {
        self.record_move(event, by, None, None)
    }

    pub(super) fn record_move(
        &mut self,
        data: &EventData,
        by: &Signature,
        from: Option<EnvName>,
        to: Option<EnvName>,
    ) -> Result<()> {
        let mut event = new_event(data, by, Some(self.state.name.clone()))?;
        (event.detail.from, event.detail.to) = (from, to);
        Ok(self.batch.record(event)?)
    }

    /// Records what a step did to the hold, and notes the step as the cause of any change in the answers.
    pub(super) fn conclude(
        &mut self,
        before: &Snapshot,
        cause: &str,
        by: &Signature,
    ) -> Result<()> {
        let (old, new) = (before.state.node.hold(), self.state.node.hold());
        let is_recorded = cause == EventKind::NodeReleased.as_str();
        if old.map(|hold| hold.since) != new.map(|hold| hold.since) && !is_recorded {
            let change = HoldChange {
                before: old.cloned(),
                after: new.cloned(),
                cause: Some(cause.to_owned()),
                facts: self.changed_values(before, true),
            };
            let event = match new {
                Some(_) => EventData::NodeHeld(change),
                None => EventData::NodeReleased(change),
            };
            let from = before.state.node.served_environment(Tool::Puppet).cloned();
            self.record_move(&event, by, from, self.environment())?;
        }
        if self.may_answer_otherwise(before) {
            for tool in self.state.node.tools() {
                self.note_cause(before, tool, cause, by);
            }
        }
        Ok(())
    }

    fn changed_values(&self, before: &Snapshot, environment_only: bool) -> Vec<FactChange> {
        let old = (&before.state, &before.selection);
        let new = (&self.state, &self.selection);
        self.rules.changed_values(old, new, environment_only)
    }

    fn note_cause(&mut self, before: &Snapshot, tool: Tool, kind: &str, by: &Signature) {
        let (old_subject, new_subject) = (before.state.subject(), self.state.subject());
        let old = self
            .rules
            .decide_with(&old_subject, tool, before.selection.clone());
        let new = self.decide(tool);
        let answer = self.rules.answer(&new_subject, &new);
        // A pin that replaces another keeps the source, but has a new owner and reason.
        let is_placement = old.winner != new.winner || kind == EventKind::PinSet.as_str();
        if !is_placement && answer == self.rules.answer(&old_subject, &old) {
            return;
        }
        let mut cause = Cause::new(kind, by.clone());
        cause.facts = match old.winner.environment == new.winner.environment {
            true => self.changed_values(before, false),
            false => (self.rules).moving_values(
                (&before.state, &before.selection),
                (&self.state, &self.selection),
            ),
        };
        let pending = Box::new(Pending {
            cause,
            environment: new.winner.environment,
            answer: AnswerId::of(&answer.to_string()),
        });
        let contact = &mut self.state.node.contact[tool];
        if is_placement {
            (contact.moved_by, contact.changed_by) = (Some(pending), None);
        } else {
            contact.changed_by = Some(pending);
        }
    }
}
