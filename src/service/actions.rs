//! What each action does to a node.

use serde_json::json;

use super::edit::{NodeEdit, replaced};
use super::{Error, ErrorKind, Result, inputs, sizes};
use crate::engine::cause::{Cause, Signature};
use crate::engine::names::{EnvName, quoted};
use crate::engine::node::{Assignment, Pin, Reported, Tool};
use crate::engine::redact::{REDACTED_COPY, has_redactions};
use crate::wire::changes::{Action, Adopted, NewPin};
use crate::wire::events::EventDetail;
use crate::wire::nodes::Placement;

impl NodeEdit<'_> {
    pub fn perform(&mut self, action: &Action, by: &Signature, replace_others: bool) -> Result<()> {
        match action {
            Action::Pin(pin) => self.pin(pin, by, replace_others),
            Action::Unpin => match self.state.node.pin.clone() {
                Some(pin) => self.change("pin.removed", by, replaced(Some(&pin), None), |node| {
                    node.pin = None
                }),
                None => Ok(()),
            },
            Action::Assign(assignment) => self.assign(assignment.clone(), by),
            Action::Patch(patch) => {
                let mut assignment = json!(self.state.node.assignment);
                json_patch::merge(&mut assignment, &json!(patch));
                self.assign(
                    serde_json::from_value(assignment).map_err(Error::invalid)?,
                    by,
                )
            }
            Action::Adopt(answer) => self.assign(self.adopted(answer), by),
            Action::Unassign => self.assign(Assignment::default(), by),
            Action::Prune => self.assign(self.rules.pruned_assignment(&self.state), by),
            Action::Release => match self.state.node.hold().cloned() {
                Some(hold) => {
                    self.change("node.released", by, replaced(Some(&hold), None), |node| {
                        node.course
                            .iter_mut()
                            .for_each(|course| drop(course.release()));
                    })
                }
                None => Ok(()),
            },
            Action::Forget => self.forget(by),
        }
    }

    /// A name that the node already has is not brought in by this write, so a pin can be renewed in a deleted environment.
    fn check_deployed(&self, new: Option<&EnvName>, old: Option<&EnvName>) -> Result<()> {
        match new.filter(|name| new != old && !self.rules.deployed.allows(name, &self.rules.policy))
        {
            Some(name) => Err(Error::invalid(self.rules.deployed.refusal(name))
                .remedy("`holdfast env list` shows the deployed ones")),
            None => Ok(()),
        }
    }

    fn pin(&mut self, wanted: &NewPin, by: &Signature, replace_others: bool) -> Result<()> {
        let old = self.state.node.pin.clone();
        self.check_deployed(
            Some(&wanted.environment),
            old.as_ref().map(|pin| &pin.environment),
        )?;
        if let Some(theirs) = old
            .as_ref()
            .filter(|pin| pin.owner != by.actor && !replace_others)
        {
            let why = theirs
                .reason
                .as_deref()
                .map(|reason| format!(" for {}", quoted(reason)))
                .unwrap_or_default();
            let detail = format!(
                "{} pinned it to `{}`{why}",
                quoted(&theirs.owner),
                theirs.environment
            );
            return Err(Error::new(ErrorKind::Conflict, detail)
                .remedy("ask them, or replace the pin with `--replace`"));
        }
        let by = Signature {
            reason: inputs::reason(wanted.reason.clone())?.or_else(|| by.reason.clone()),
            ..by.clone()
        };
        let expires_at = inputs::expiry(wanted.expires_at, wanted.expires_in, self.now)?;
        let pin = Pin {
            environment: wanted.environment.clone(),
            owner: by.actor.clone(),
            reason: by.reason.clone(),
            created_at: self.now,
            expires_at,
        };
        let as_if_set_now = old.clone().map(|old| Pin {
            created_at: self.now,
            ..old
        });
        if as_if_set_now.as_ref() == Some(&pin) {
            return Ok(());
        }
        self.change("pin.set", &by, replaced(old.as_ref(), Some(&pin)), |node| {
            node.pin = Some(pin)
        })
    }

    fn assign(&mut self, assignment: Assignment, by: &Signature) -> Result<()> {
        self.check_deployed(
            assignment.environment.as_ref(),
            self.state.node.assigned_environment(),
        )?;
        self.replace_assignment(assignment, by)
    }

    fn adopted(&self, answer: &Adopted) -> Assignment {
        let mut trial = self.state.clone();
        let assignment = trial.node.assignment.get_or_insert_default();
        assignment.environment.clone_from(&answer.environment);
        assignment.classes.clone_from(&answer.classes);
        assignment.parameters.clone_from(&answer.parameters);
        Assignment {
            states: assignment.states.clone(),
            ..self.rules.pruned_assignment(&trial)
        }
    }

    /// Takes an environment whether or not it is deployed.
    pub fn replace_assignment(&mut self, assignment: Assignment, by: &Signature) -> Result<()> {
        if has_redactions(&json!(assignment)) {
            return Err(Error::invalid(REDACTED_COPY));
        }
        let new = (!assignment.is_empty()).then_some(assignment);
        if new == self.state.node.assignment {
            return Ok(());
        }
        let kind = match new {
            Some(_) => "assignment.set",
            None => "assignment.removed",
        };
        let detail = replaced(self.state.node.assignment.as_ref(), new.as_ref());
        let has_content = new.as_ref().is_some_and(|assignment| {
            !assignment.content().is_empty() || !assignment.labels.is_empty()
        });
        self.change(kind, by, detail, |node| {
            (node.assigned_by, node.assignment) = (new.is_some().then(|| by.clone()), new)
        })?;
        for tool in Tool::BOTH.into_iter().filter(|_| has_content) {
            let answer = self.rules.answer(&self.state.subject(), &self.decide(tool));
            sizes::check_answer("this node", &answer)?;
        }
        Ok(())
    }

    fn forget(&mut self, by: &Signature) -> Result<()> {
        let node = std::mem::take(&mut self.state.node);
        self.state.reported = Reported::default();
        self.selection = self.rules.select(&self.state.subject());
        let cause = Cause {
            kind: "node.forgotten".to_owned(),
            by: by.clone(),
            facts: Vec::new(),
        };
        let ended = Placement {
            environment: None,
            source: None,
            group: None,
            groups: Vec::new(),
            placed_by: cause.clone(),
            cause,
        };
        for tool in Tool::BOTH
            .into_iter()
            .filter(|tool| node.served(*tool).is_some())
        {
            self.batch.remember(&self.state.name, tool, None, &ended)?;
        }
        let (from, before) = (
            node.served_environment(node.main_tool()).cloned(),
            json!({"pin": node.pin, "assignment": node.assignment}),
        );
        self.record(
            "node.forgotten",
            by,
            EventDetail {
                from,
                before: Some(before),
                ..EventDetail::default()
            },
        )
    }
}
