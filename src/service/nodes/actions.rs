//! What each action does to a node.

use serde_json::json;

use super::overrides;
use crate::engine::cause::Signature;
use crate::engine::holds::Course;
use crate::engine::node::{Assignment, MAX_ASSIGNMENT_WEIGHT, MAX_LABELS_WEIGHT, Tool};
use crate::engine::redact::{REDACTED_COPY, Sensitive, has_redactions};
use crate::engine::rule::Root;
use crate::engine::weight;
use crate::kernel::{NodeEdit, sizes};
use crate::service::{Error, Result};
use crate::wire::events::kinds::{EventData, HoldChange, replaced};
use crate::wire::nodes::changes::{Action, Adopted};

pub(crate) fn perform(
    edit: &mut NodeEdit,
    action: &Action,
    by: &Signature,
    replace_others: bool,
) -> Result<()> {
    let node = &edit.state.node;
    match action {
        Action::Pin(wanted) => overrides::pin(edit, wanted, by, replace_others),
        Action::Unpin => overrides::unpin(edit, by),
        Action::Freeze(wanted) => overrides::freeze(edit, wanted, by, replace_others),
        Action::Thaw => overrides::thaw(edit, by),
        Action::Assign(assignment) => assign(edit, assignment.clone(), by),
        Action::Patch(patch) => {
            let mut assignment = json!(node.assignment);
            json_patch::merge(&mut assignment, &json!(patch));
            let assignment = serde_json::from_value(assignment).map_err(Error::invalid)?;
            assign(edit, assignment, by)
        }
        Action::Adopt(answer) => assign(edit, adopted(edit, answer), by),
        Action::Unassign => assign(edit, Assignment::default(), by),
        Action::Prune => assign(edit, edit.rules.pruned_assignment(&edit.state), by),
        Action::Release if node.hold().is_some() => {
            let event = EventData::NodeReleased(HoldChange {
                before: node.hold().cloned(),
                ..HoldChange::default()
            });
            edit.change(event, by, |node| {
                drop(node.course.as_mut().and_then(Course::release))
            })
        }
        Action::Release => Ok(()),
        Action::Forget => edit.forget(by),
    }
}

fn assign(edit: &mut NodeEdit, assignment: Assignment, by: &Signature) -> Result<()> {
    let old = edit.state.node.assigned_environment();
    overrides::check_expected(edit, assignment.environment.as_ref(), old)?;
    replace_assignment(edit, assignment, by)
}

fn adopted(edit: &NodeEdit, answer: &Adopted) -> Assignment {
    let mut trial = edit.state.clone();
    let assignment = trial.node.assignment.get_or_insert_default();
    assignment.environment.clone_from(&answer.environment);
    assignment.classes.clone_from(&answer.classes);
    assignment.parameters.clone_from(&answer.parameters);
    Assignment {
        states: assignment.states.clone(),
        ..edit.rules.pruned_assignment(&trial)
    }
}

/// Takes an environment whether or not it is deployed.
pub(crate) fn replace_assignment(
    edit: &mut NodeEdit,
    assignment: Assignment,
    by: &Signature,
) -> Result<()> {
    let tree = json!(assignment);
    if has_redactions(&tree) {
        return Err(Error::invalid(REDACTED_COPY));
    }
    let old = edit.state.node.assignment.as_ref();
    let has_new_labels = old.is_none_or(|old| old.labels != assignment.labels);
    if has_new_labels && weight::of(&tree["labels"]) > MAX_LABELS_WEIGHT {
        return Err(Error::too_large(
            "once parsed, the labels would be larger than the limit of 1 MiB",
        ));
    }
    // One from before the limit can still be made smaller.
    let weight = weight::of(&{ tree });
    if weight > MAX_ASSIGNMENT_WEIGHT && weight > weight::of(&json!(old)) {
        return Err(Error::too_large(
            "once parsed, the assignment would be larger than the limit of 16 MiB",
        ));
    }
    let new = (!assignment.is_empty()).then_some(assignment);
    if new == edit.state.node.assignment {
        return Ok(());
    }
    let change = replaced(edit.state.node.assignment.clone(), new.clone());
    let event = match new {
        Some(_) => EventData::AssignmentSet(change),
        None => EventData::AssignmentRemoved(change),
    };
    let has_content = new.as_ref().is_some_and(|assignment| {
        !assignment.content().is_empty() || !assignment.labels.is_empty()
    });
    edit.change(event, by, |node| {
        (node.assigned_by, node.assignment) = (new.is_some().then(|| by.clone()), new)
    })?;
    for tool in Tool::BOTH.into_iter().filter(|_| has_content) {
        let answer = edit.rules.answer(&edit.state.subject(), &edit.decide(tool));
        sizes::check_answer("this node", &answer)?;
    }
    Ok(())
}

/// Whether the action sets a label, or a part of one, whose value its caller may not see.
pub(crate) fn sets_hidden_label(action: &Action, hidden: &Sensitive) -> bool {
    let labels = match action {
        _ if hidden.is_empty() => return false,
        Action::Assign(assignment) => json!(assignment.labels),
        Action::Patch(patch) => json!(patch.get("labels")),
        _ => return false,
    };
    let mut shown = labels.clone();
    hidden.hide_tree(Root::Labels, &mut shown);
    shown != labels
}

/// Records the assignment as set although it is as before.
pub(crate) fn record_as_set(edit: &mut NodeEdit, by: &Signature) -> Result<()> {
    let assignment = edit.state.node.assignment.clone();
    let event = EventData::AssignmentSet(replaced(assignment.clone(), assignment));
    edit.change(event, by, |node| node.assigned_by = Some(by.clone()))
}
