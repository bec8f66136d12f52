//! What each action does to a node.

use serde_json::{Map, Value, json};

use super::overrides;
use crate::engine::cause::Signature;
use crate::engine::content::Data;
use crate::engine::holds::Course;
use crate::engine::layer::Content;
use crate::engine::node::{Assignment, MAX_ASSIGNMENT_WEIGHT, MAX_LABELS_WEIGHT, Machine, Tool};
use crate::engine::redact::{REDACTED_COPY, Sensitive, has_pasted_redactions, has_redactions};
use crate::engine::rule::Root;
use crate::engine::{values, weight};
use crate::kernel::{NodeEdit, sizes};
use crate::service::{Error, Result};
use crate::wire::events::kinds::{EventData, HoldChange, replaced};
use crate::wire::nodes::changes::Action;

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
        Action::Assign(assignment) => write(edit, assignment.clone(), by),
        Action::Patch(patch) => {
            let assignment = patched(node.assignment.as_ref(), patch)?;
            match touches_content(patch) {
                true => write(edit, assignment, by),
                false => assign(edit, assignment, node.keeps_order, by),
            }
        }
        Action::Adopt(theirs) => {
            if node.has_tool() && node.main_tool() == Tool::Salt && !theirs.classes.is_empty() {
                let detail = "only Salt knows this node, and would get none of these classes";
                return Err(Error::invalid(detail).remedy("to import them as states, add `--salt`"));
            }
            let content = (&theirs.classes, &theirs.parameters);
            let own =
                edit.rules
                    .adopt_for_puppet(&edit.state, theirs.environment.as_ref(), content);
            adopt(edit, own, by)
        }
        Action::AdoptMinion(theirs) => {
            // The old classifier has shown it to be a minion.
            if !node.has_tool() {
                edit.state.node.machine = Some(Machine::default());
            }
            let content = (theirs.states.as_slice(), &theirs.pillar);
            let own = edit
                .rules
                .adopt_for_salt(&edit.state, &theirs.environment, content);
            adopt(edit, own.map_err(Error::invalid)?, by)
        }
        Action::Unassign => assign(edit, Assignment::default(), false, by),
        Action::Prune => assign(
            edit,
            edit.rules.pruned_assignment(&edit.state),
            node.keeps_order,
            by,
        ),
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

pub(crate) fn touches_content(patch: &Map<String, Value>) -> bool {
    let mut parts = patch.keys().map(String::as_str);
    parts.any(|it| matches!(it, "classes" | "parameters" | "states" | "data" | "remove"))
}

fn patched(old: Option<&Assignment>, patch: &Map<String, Value>) -> Result<Assignment> {
    let (mut assignment, mut patch) = (json!(old), patch.clone());
    // Only within a value can a key be other than text.
    for (part, changes) in &mut patch {
        match changes {
            Value::Object(changes) if part != "remove" => values::name_keys(changes),
            _ if part != "classes" => values::untype_keys(changes),
            _ => {}
        }
    }
    // Removing a parameter of a class that is not assigned must not assign it.
    if let Some(Value::Object(classes)) = patch.get_mut("classes") {
        classes.retain(|class, given| {
            let given = given.as_object().filter(|it| !it.is_empty());
            !given.is_some_and(|it| it.values().all(Value::is_null))
                || assignment["classes"].get(class).is_some()
        });
    }
    values::merge_patch(&mut assignment, &patch.into());
    serde_json::from_value(assignment).map_err(Error::invalid)
}

/// Whether a policy of the first edition would sort the assignment, or its place in the answer.
fn needs_own_order(edit: &NodeEdit, assignment: &Assignment) -> bool {
    let content = assignment.content();
    if !Content::are_sorted(std::iter::once(content)) || !content.data.keys().is_sorted() {
        return true;
    }
    let answer = |keeps_order, tool| {
        let mut trial = edit.state.clone();
        trial.node.thaw();
        (trial.node.assignment, trial.node.keeps_order) = (Some(assignment.clone()), keeps_order);
        let subject = trial.subject();
        edit.rules
            .answer(&subject, &edit.rules.decide(&subject, tool))
    };
    let differs = |tool| !values::same(&answer(true, tool), &answer(false, tool));
    !content.is_empty() && edit.rules.policy.sorts() && Tool::BOTH.into_iter().any(differs)
}

/// Beside the first release, whose replicas would sort it, an assignment is stored as that release stores it.
fn write(edit: &mut NodeEdit, mut assignment: Assignment, by: &Signature) -> Result<()> {
    if !edit.is_beside_first_release {
        return adopt(edit, assignment, by);
    }
    assignment.sort();
    assign(edit, assignment, false, by)
}

fn adopt(edit: &mut NodeEdit, assignment: Assignment, by: &Signature) -> Result<()> {
    let keeps_order = needs_own_order(edit, &assignment);
    assign(edit, assignment, keeps_order, by)
}

fn assign(
    edit: &mut NodeEdit,
    assignment: Assignment,
    keeps_order: bool,
    by: &Signature,
) -> Result<()> {
    let old = edit.state.node.assigned_environment();
    // An export may hold such a list, and an assignment that has one can still be changed.
    if has_pasted_redactions(&json!(assignment))
        && !has_pasted_redactions(&json!(edit.state.node.assignment))
    {
        return Err(Error::invalid(REDACTED_COPY));
    }
    overrides::check_expected(edit, assignment.environment.as_ref(), old)?;
    replace_assignment(edit, (assignment, keeps_order), by)
}

/// Takes an environment whether or not it is deployed.
pub(crate) fn replace_assignment(
    edit: &mut NodeEdit,
    (mut assignment, keeps_order): (Assignment, bool),
    by: &Signature,
) -> Result<()> {
    // Rules read labels by paths of text, and mind no order.
    for Data(value) in assignment.labels.values_mut() {
        values::untype_keys(value);
        value.sort_all_objects();
    }
    let keeps_order = keeps_order && !assignment.content().is_empty();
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
    if new == edit.state.node.assignment && keeps_order == edit.state.node.keeps_order {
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
        node.keeps_order = keeps_order;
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
