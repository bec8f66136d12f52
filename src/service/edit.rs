//! Changes to one locked node. Each notes what it did to the node's answer, so that the next check-in can name its cause.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Result, SYSTEM_ACTOR};
use crate::engine::answer_id::AnswerId;
use crate::engine::cause::{Cause, Signature};
use crate::engine::classify::{Decision, Rules, Selection};
use crate::engine::names::EnvName;
use crate::engine::node::{Node, Pending, ReportStamp, Tool};
use crate::engine::transitions::{Gathering, NodeState};
use crate::store::{Batch, NewEvent};
use crate::wire::events::EventDetail;

pub(super) struct NodeEdit<'a> {
    pub rules: &'a Rules,
    pub state: NodeState,
    pub selection: Selection,
    pub now: DateTime<Utc>,
    pub batch: &'a mut Batch,
    /// Whether something changed that another replica's remembered answers may depend on.
    pub concerns_replicas: bool,
}

/// The node before one step of an edit.
pub(super) struct Snapshot {
    pub state: NodeState,
    pub selection: Selection,
}

pub(super) fn system_signature(at: DateTime<Utc>, reason: Option<&str>) -> Signature {
    Signature {
        actor: SYSTEM_ACTOR.to_owned(),
        at,
        reason: reason.map(str::to_owned),
    }
}

/// The detail of an event that replaced one value with another.
pub(super) fn replaced<T: Serialize>(before: Option<&T>, after: Option<&T>) -> EventDetail {
    EventDetail {
        before: before.map(|value| json!(value)),
        after: after.map(|value| json!(value)),
        ..EventDetail::default()
    }
}

impl<'a> NodeEdit<'a> {
    /// Begins with the end of a pin whose time is up.
    pub fn open(
        rules: &'a Rules,
        state: NodeState,
        now: DateTime<Utc>,
        batch: &'a mut Batch,
    ) -> Result<Self> {
        let selection = rules.select(&state.subject());
        let mut edit = Self {
            rules,
            state,
            selection,
            now,
            batch,
            concerns_replicas: false,
        };
        if let Some(pin) = edit
            .state
            .node
            .pin
            .clone()
            .filter(|_| edit.state.node.has_expired_pin(now))
        {
            let signature = system_signature(pin.expires_at.unwrap_or(now), pin.reason.as_deref());
            edit.change(
                "pin.expired",
                &signature,
                replaced(Some(&pin), None),
                |node| node.pin = None,
            )?;
        }
        Ok(edit)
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
        kind: &'static str,
        by: &Signature,
        detail: EventDetail,
        alter: impl FnOnce(&mut Node),
    ) -> Result<()> {
        let (before, from) = (self.snapshot(), self.environment());
        alter(&mut self.state.node);
        self.reclassify(&before);
        self.record(
            kind,
            by,
            EventDetail {
                from,
                to: self.environment(),
                ..detail
            },
        )?;
        self.conclude(&before, kind, by)
    }

    pub fn take_trusted(&mut self, trusted: Value, by: &Signature) -> Result<()> {
        if self.state.node.trusted.as_ref() == Some(&trusted) {
            return Ok(());
        }
        let before = self.snapshot();
        self.state.node.trusted = Some(trusted);
        self.concerns_replicas = true;
        self.reclassify(&before);
        self.conclude(&before, "trusted", by)
    }

    /// Takes in new facts or grains. Only a live Puppet report has a `gathering`, and can begin a loop.
    pub fn take_report(
        &mut self,
        tool: Tool,
        values: Value,
        stamp: ReportStamp,
        gathering: Option<Gathering>,
        cause: &str,
        by: &Signature,
    ) -> Result<()> {
        let before = self.snapshot();
        let values_differ = self.state.reported[tool].as_ref() != Some(&values);
        let is_first = self.state.node.contact[tool]
            .report
            .replace(stamp)
            .is_none();
        self.state.reported[tool] = Some(values);
        // The other tool's first-contact answer can turn on these values even when no group's result does.
        self.concerns_replicas |=
            is_first || (values_differ && self.state.node.tools().count() > 1);
        match gathering {
            Some(gathering) => {
                if values_differ {
                    self.selection = self.rules.select(&self.state.subject());
                }
                self.rules.follow_report(
                    (&before.state, &before.selection),
                    &mut self.state,
                    &self.selection,
                    gathering,
                );
            }
            None => self.reclassify(&before),
        }
        self.conclude(&before, cause, by)
    }

    fn reclassify(&mut self, before: &Snapshot) {
        self.selection = self.rules.select(&self.state.subject());
        self.rules.follow_change(
            before.state.node.is_overridden(),
            &mut self.state,
            &self.selection,
        );
    }

    pub fn record(
        &mut self,
        kind: &'static str,
        by: &Signature,
        detail: EventDetail,
    ) -> Result<()> {
        self.concerns_replicas = true;
        let detail = EventDetail {
            reason: by.reason.clone(),
            ..detail
        };
        Ok(self.batch.record(NewEvent {
            kind,
            actor: by.actor.clone(),
            node: Some(self.state.name.clone()),
            detail,
        })?)
    }

    /// Records what a step did to the hold, and notes it as the cause of any change in the answers.
    pub fn conclude(&mut self, before: &Snapshot, kind: &str, by: &Signature) -> Result<()> {
        self.concerns_replicas |= before.selection != self.selection;
        let (old, new) = (before.state.node.hold(), self.state.node.hold());
        if old.map(|hold| hold.since) != new.map(|hold| hold.since) && kind != "node.released" {
            let (from, to) = (
                before.state.node.served_environment(Tool::Puppet).cloned(),
                self.environment(),
            );
            let facts = self.rules.changed_values(
                (&before.state, &before.selection),
                (&self.state, &self.selection),
                true,
            );
            let detail = EventDetail {
                from,
                to,
                cause: Some(kind.to_owned()),
                facts,
                ..replaced(old, new)
            };
            self.record(
                if new.is_some() {
                    "node.held"
                } else {
                    "node.released"
                },
                by,
                detail,
            )?;
        }
        if self.concerns_replicas {
            self.state
                .node
                .tools()
                .for_each(|tool| self.note_cause(before, tool, kind, by));
        }
        Ok(())
    }

    fn note_cause(&mut self, before: &Snapshot, tool: Tool, kind: &str, by: &Signature) {
        let (old_subject, new_subject) = (before.state.subject(), self.state.subject());
        let (old, new) = (
            self.rules
                .decide_with(&old_subject, tool, before.selection.clone()),
            self.decide(tool),
        );
        let answer = self.rules.answer(&new_subject, &new);
        // A pin that replaces another keeps the source, but has a new owner and reason.
        let is_placement = old.winner != new.winner || kind == "pin.set";
        if !is_placement && answer == self.rules.answer(&old_subject, &old) {
            return;
        }
        let facts = self.rules.changed_values(
            (&before.state, &before.selection),
            (&self.state, &self.selection),
            false,
        );
        let cause = Cause {
            kind: kind.to_owned(),
            by: by.clone(),
            facts,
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

    pub fn save(self) -> Result<NodeState> {
        self.batch.save(&self.state.name, Some(&self.state.node))?;
        Ok(self.state)
    }
}
