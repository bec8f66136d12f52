//! Changes to any number of nodes, all or nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::actions::perform;
use super::search::matching_names;
use crate::engine::answer::differences;
use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::status::Source;
use crate::kernel::{NodeEdit, Transaction};
use crate::service::{Caller, Error, ErrorKind, Operate, Permit, Redacted, Result};
use crate::store::{Connection, Pool};
use crate::wire::nodes::changes::{
    Action, ChangeReport, ChangeRequest, MAX_NODES_A_CHANGE, NodeChange,
};

const REFUSALS_SHOWN: usize = 100;

/// The actions for each node, in order.
type Work<'a> = BTreeMap<NodeName, Vec<&'a Action>>;

/// Every node's result, or one error with a line for each node that was refused.
pub(crate) fn all_or_refuse<T>(
    outcomes: impl IntoIterator<Item = (NodeName, Result<T>)>,
) -> Result<Vec<T>> {
    let (mut results, mut refusals) = (Vec::new(), Vec::new());
    for (name, outcome) in outcomes {
        match outcome {
            Ok(result) => results.push(result),
            Err(error) => refusals.push((name, error)),
        }
    }
    let Some((_, first)) = refusals.first() else {
        return Ok(results);
    };
    if refusals.len() > 1
        && refusals
            .iter()
            .all(|(_, error)| error.detail == first.detail && error.kind == ErrorKind::Invalid)
    {
        return Err(first.clone());
    }
    let line = |(name, error): &(NodeName, Error)| {
        if error.detail.contains(&format!("`{name}`")) {
            error.detail.clone()
        } else {
            format!("`{name}`: {}", error.detail)
        }
    };
    let mut lines: Vec<String> = refusals.iter().take(REFUSALS_SHOWN).map(line).collect();
    lines.extend(
        (refusals.len() > REFUSALS_SHOWN)
            .then(|| format!("and {} more", refusals.len() - REFUSALS_SHOWN)),
    );
    Err(Error {
        detail: lines.join("\n"),
        ..first.clone()
    })
}

/// Changes one node, even if its name looks like a short form or its pin is someone else's.
pub(crate) async fn change_node(
    permit: &Permit<Operate>,
    name: &str,
    action: Action,
    reason: Option<String>,
) -> Result<Redacted<NodeChange>> {
    let name: NodeName = name.parse()?;
    let request = ChangeRequest {
        action: Some(action),
        names: vec![name.clone()],
        reason,
        allow_new: true,
        replace: true,
        ..ChangeRequest::default()
    };
    let report = change_nodes(permit, request).await?;
    report.try_map(|mut report| report.items.pop().ok_or_else(|| Error::unknown_node(&name)))
}

pub(crate) async fn change_nodes(
    permit: &Permit<Operate>,
    request: ChangeRequest,
) -> Result<Redacted<ChangeReport>> {
    let mut by = permit.sign(request.reason.clone())?;
    let work = work_of(permit, &request).await?;
    let mut transaction =
        Transaction::for_nodes(&permit.kernel, Pool::Administration, work.len()).await?;
    by.at = transaction.now;
    let (names, mut unknown) = (Vec::from_iter(work.keys().cloned()), BTreeSet::new());
    let actions = |name: &NodeName| work.get(name).map(Vec::as_slice).unwrap_or_default();
    let step = |edit: &mut NodeEdit| {
        unknown.extend((!edit.existed).then(|| edit.state.name.clone()));
        let actions = actions(&edit.state.name);
        change(permit, edit, actions, &by, request.replace)
    };
    let mut outcomes = transaction.edit(&names, step).await?;
    for (name, outcome) in outcomes
        .iter_mut()
        .filter(|(name, _)| unknown.contains(name))
    {
        let connection = &mut transaction.connection;
        if let Some(refusal) =
            refusal_of_unknown(connection, name, actions(name), request.allow_new).await?
        {
            *outcome = Err(refusal);
        }
    }
    let (items, dry_run) = (all_or_refuse(outcomes)?, request.dry_run);
    let report = permit.redact(&transaction.rules, ChangeReport { dry_run, items });
    if !dry_run && report.items.iter().any(|item| item.changed) {
        transaction.commit().await?;
    }
    Ok(report)
}

async fn work_of<'a>(caller: &Caller, request: &'a ChangeRequest) -> Result<Work<'a>> {
    let mut work = Work::new();
    let chooses_nodes = !request.names.is_empty() || request.query.is_some();
    match &request.action {
        Some(action) if chooses_nodes => {
            let mut names = request.names.clone();
            if let Some(query) = &request.query {
                names.extend(matching_names(caller, query, MAX_NODES_A_CHANGE + 1).await?);
            }
            work.extend(names.into_iter().map(|name| (name, vec![action])));
        }
        None if !chooses_nodes && !request.each.is_empty() => {}
        _ => {
            return Err(Error::invalid(
                "give `action` with `names` or `query`, or give `each`",
            ));
        }
    }
    for step in &request.each {
        work.entry(step.name.clone())
            .or_default()
            .push(&step.action);
    }
    if work.len() > MAX_NODES_A_CHANGE {
        return Err(Error::too_large(
            "the change covers more than the limit of 100,000 nodes",
        ));
    }
    let check = |(name, actions): (&NodeName, &Vec<&Action>)| {
        let check = |action: &&Action| caller.check_action(name, action);
        (name.clone(), actions.iter().try_for_each(check))
    };
    all_or_refuse(work.iter().map(check))?;
    Ok(work)
}

async fn refusal_of_unknown(
    connection: &mut Connection,
    name: &NodeName,
    actions: &[&Action],
    allow_new: bool,
) -> Result<Option<Error>> {
    let creates = matches!(
        actions.first(),
        Some(Action::Pin(_) | Action::Assign(_) | Action::Patch(_) | Action::Adopt(_))
    );
    if creates && allow_new {
        return Ok(None);
    }
    let longer: Vec<String> = connection
        .longer_names(name)
        .await?
        .iter()
        .map(|known| format!("`{known}`"))
        .collect();
    let guess = format!(
        "no node is named `{name}`; did you mean {}?",
        longer.join(" or ")
    );
    Ok(match (creates, longer.is_empty()) {
        (true, true) => None,
        (true, false) => {
            Some(Error::conflict(guess).remedy("if it really is a new node, add `--allow-new`"))
        }
        (false, true) => Some(Error::unknown_node(name)),
        (false, false) => Some(Error::not_found(guess)),
    })
}

fn change(
    caller: &Caller,
    edit: &mut NodeEdit,
    actions: &[&Action],
    by: &Signature,
    replace: bool,
) -> Result<NodeChange> {
    let tool = edit.state.node.main_tool();
    let (start, before) = (edit.state.clone(), edit.decide(tool));
    let forgets = actions.contains(&&Action::Forget);
    if forgets && actions.len() > 1 {
        return Err(Error::invalid(
            "`forget` cannot be combined with another action on the same node",
        ));
    }
    for action in actions {
        let snapshot = edit.snapshot();
        perform(edit, action, by, replace)?;
        caller.check_effect(&snapshot, edit)?;
    }
    let (after, pin) = (edit.decide(tool), edit.state.node.pin.clone());
    let mut changes = Vec::new();
    if start.node.assignment != edit.state.node.assignment && !forgets {
        let old = edit.rules.answer(&start.subject(), &before);
        changes = differences(&old, &edit.rules.answer(&edit.state.subject(), &after));
    }
    // The end of a pin also ends a hold.
    let mut below = after.overridden.into_iter().filter(|_| pin.is_some());
    Ok(NodeChange {
        name: start.name,
        changed: forgets || start.node != edit.state.node,
        known: edit.existed,
        before: before.winner,
        fallback: below.find(|next| next.source != Source::Hold),
        after: after.winner,
        pin,
        changes,
    })
}
