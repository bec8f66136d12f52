//! Changes to any number of nodes, all or nothing.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::actions::{perform, record_as_set, sets_hidden_label};
use super::overrides::{can_freeze, displaced, former, reason_bytes};
use super::search::matching_names;
use super::tags;
use crate::engine::answer::{MAX_CHANGES_WEIGHT, abridge, differences};
use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::rule::{Path, Root};
use crate::engine::status::Source;
use crate::formats::document::deferred::Deferred;
use crate::kernel::code::shortfalls::Shortfalls;
use crate::kernel::{NodeEdit, Transaction};
use crate::service::{Caller, Error, ErrorKind, Operate, Permit, Redacted, Result};
use crate::store::{Connection, Pool};
use crate::wire::code::WriteOptions;
use crate::wire::nodes::changes::{
    Action, ChangeReport, ChangeRequest, MAX_NODES_A_CHANGE, NodeAction, NodeChange, Precondition,
    Tagged,
};
use crate::wording::words;

const REFUSALS_SHOWN: usize = 100;
/// What the reply may weigh. Past a quarter of it, the differences in answers are only counted.
const MAX_REPLY_WEIGHT: usize = 128 << 20;
/// A change of more nodes takes a heavy turn.
const MANY_NODES: usize = 1000;

/// What to do to one node.
#[derive(Default)]
struct Task<'a> {
    steps: Vec<Step<'a>>,
    /// What the last action changes.
    concerns: Tagged,
    /// Whether the first action makes the node if it is unknown.
    creates: bool,
    assigns: bool,
    forgets: bool,
    freezes: bool,
    /// Whether the request names the node, and does not only find it by a query.
    is_named: bool,
}

enum Step<'a> {
    Parsed(&'a Action),
    Deferred(&'a Deferred),
}

impl Step<'_> {
    fn action(&self) -> Result<Cow<'_, Action>> {
        Ok(match self {
            Self::Parsed(action) => Cow::Borrowed(action),
            Self::Deferred(text) => {
                Cow::Owned(text.parse::<NodeAction>().map_err(Error::invalid)?.action)
            }
        })
    }
}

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
    let options = WriteOptions {
        reason,
        allow_unknown: false,
    };
    change_node_with(permit, name, action, (options, None)).await
}

pub(crate) async fn change_node_with(
    permit: &Permit<Operate>,
    name: &str,
    action: Action,
    (options, precondition): (WriteOptions, Option<Precondition>),
) -> Result<Redacted<NodeChange>> {
    let name: NodeName = name.parse()?;
    let request = ChangeRequest {
        action: Some(action),
        names: vec![name.clone()],
        reason: options.reason,
        allow_unknown: options.allow_unknown,
        allow_new: true,
        replace: true,
        precondition,
        ..ChangeRequest::default()
    };
    let report = change_nodes(permit, request).await?;
    report.try_map(
        |ChangeReport {
             mut items, unknown, ..
         }| {
            let item = items.pop().ok_or_else(|| Error::unknown_node(&name))?;
            Ok(NodeChange { unknown, ..item })
        },
    )
}

pub(crate) async fn change_nodes(
    permit: &Permit<Operate>,
    request: ChangeRequest,
) -> Result<Redacted<ChangeReport>> {
    change_fleet(permit, request, &[]).await
}

/// `more` goes on from the request's `each`.
pub(crate) async fn change_fleet(
    permit: &Permit<Operate>,
    request: ChangeRequest,
    more: &[Deferred],
) -> Result<Redacted<ChangeReport>> {
    let (mut by, dry_run) = (permit.sign(request.reason.clone())?, request.dry_run);
    let tasks = tasks_of(permit, &request, more).await?;
    let _turn = permit
        .kernel
        .memory
        .heavy_if(tasks.len() > MANY_NODES)
        .await;
    let names = Vec::from_iter(tasks.keys().cloned());
    let mut shortfalls = Shortfalls::new(permit.kernel.code().await?);
    let mut transaction =
        Transaction::for_nodes(&permit.kernel, Pool::Administration, &names, dry_run).await?;
    by.at = transaction.now;
    transaction.loads_answers = tasks.values().any(|task| task.freezes);
    let assigns = tasks.values().any(|task| task.assigns);
    let is_beside_first_release = assigns && transaction.connection.oldest_format().await? < 2;
    let (mut unknown, mut weight) = (BTreeSet::new(), 0);
    let step = |edit: &mut NodeEdit| {
        if weight > MAX_REPLY_WEIGHT {
            return Err(
                Error::invalid("the reply would be larger than the limit of 128 MiB")
                    .remedy("change fewer nodes at a time"),
            );
        }
        edit.is_beside_first_release = is_beside_first_release;
        unknown.extend((!edit.existed).then(|| edit.state.name.clone()));
        let task = tasks
            .get(&edit.state.name)
            .ok_or_else(|| Error::unknown_node(&edit.state.name))?;
        let mut item = change(permit, edit, task, (&by, &request), &mut shortfalls)?;
        let share = MAX_CHANGES_WEIGHT * usize::from(weight < MAX_REPLY_WEIGHT / 4);
        let displaced = item
            .displaced
            .iter()
            .flat_map(|it| &it.reason)
            .map(String::len);
        let reasons = reason_bytes(item.pin.as_ref(), &item.overrides) + displaced.sum::<usize>();
        let former = (item.former.as_deref()).map_or(0, |it| {
            size_of_val(it) + reason_bytes(it.pin.as_ref(), &it.overrides)
        });
        weight += size_of_val(&item) + reasons + former + abridge(&mut item.changes, share);
        Ok(Box::new(item))
    };
    let mut outcomes = transaction.edit(&names, step).await?;
    for (name, outcome) in outcomes
        .iter_mut()
        .filter(|(name, _)| unknown.contains(name))
    {
        let creates = tasks.get(name).is_some_and(|task| task.creates);
        let connection = &mut transaction.connection;
        if let Some(refusal) =
            refusal_of_unknown(connection, name, creates, request.allow_new).await?
        {
            *outcome = Err(refusal);
        }
    }
    let items = Vec::from_iter(all_or_refuse(outcomes)?.into_iter().map(|item| *item));
    let unknown = shortfalls.judge(&transaction.rules, request.allow_unknown)?;
    let changed = items.iter().filter(|item| item.changed).count() as u64;
    if let Some(most) = request.max_changes.filter(|most| changed > *most) {
        let nodes = words::count(changed, "node");
        let detail = format!("{nodes} would change, and `--max-changes` allows {most}");
        return Err(Error::conflict(detail).remedy("nothing was changed; `--dry-run` lists them"));
    }
    let report = ChangeReport {
        dry_run,
        items,
        unknown,
    };
    let report = permit.redact(&transaction.rules, report);
    if changed > 0 {
        transaction.commit().await?;
    }
    Ok(report)
}

async fn tasks_of<'a>(
    caller: &Caller,
    request: &'a ChangeRequest,
    more: &'a [Deferred],
) -> Result<BTreeMap<NodeName, Task<'a>>> {
    let mut names = Vec::new();
    let chooses_nodes = !request.names.is_empty() || request.query.is_some();
    match (&request.action, &request.query) {
        (Some(_), Some(query)) => {
            names = matching_names(caller, query, MAX_NODES_A_CHANGE + 1).await?
        }
        (Some(_), None) if chooses_nodes => {}
        (None, _) if !chooses_nodes && request.each.len() + more.len() > 0 => {}
        _ => {
            return Err(Error::invalid(
                "give `action` with `names` or `query`, or give `each`",
            ));
        }
    }
    let (mut tasks, mut refusals) = (BTreeMap::<_, Task<'_>>::new(), BTreeMap::new());
    let mut add = |name: &NodeName, action: &Action, step, is_named: bool| {
        let task = tasks.entry(name.clone()).or_default();
        task.creates |= task.steps.is_empty()
            && matches!(
                action,
                Action::Pin(_)
                    | Action::Assign(_)
                    | Action::Patch(_)
                    | Action::Adopt(_)
                    | Action::AdoptMinion(_)
            );
        task.assigns |= matches!(action, Action::Assign(_) | Action::Patch(_));
        task.forgets |= *action == Action::Forget;
        task.freezes |= matches!(action, Action::Freeze(_));
        task.is_named |= is_named;
        task.concerns = action.concerns();
        task.steps.push(step);
        if let Err(refusal) = caller.check_action(name, action) {
            refusals
                .entry(name.clone())
                .or_insert(Err::<(), _>(refusal));
        }
        match tasks.len() {
            ..=MAX_NODES_A_CHANGE => Ok(()),
            _ => Err(Error::too_large(
                "the change covers more than the limit of 100,000 nodes",
            )),
        }
    };
    if let Some(action) = &request.action {
        let named = BTreeSet::from_iter(&request.names);
        for name in BTreeSet::from_iter(names.iter().chain(&request.names)) {
            add(name, action, Step::Parsed(action), named.contains(name))?;
        }
    }
    for NodeAction { name, action } in &request.each {
        add(name, action, Step::Parsed(action), true)?;
    }
    for (index, text) in more.iter().enumerate() {
        let place = |error| Error::invalid(format!("in `each[{index}]`: {error}"));
        let NodeAction { name, action } = text.parse().map_err(place)?;
        add(&name, &action, Step::Deferred(text), true)?;
        tokio::task::consume_budget().await;
    }
    all_or_refuse(refusals).map(|_| tasks)
}

pub(super) async fn refusal_of_unknown(
    connection: &mut Connection,
    name: &NodeName,
    creates: bool,
    allow_new: bool,
) -> Result<Option<Error>> {
    if creates && allow_new {
        return Ok(None);
    }
    let longer = connection.longer_names(name).await?;
    let longer = Vec::from_iter(longer.iter().map(|known| format!("`{known}`")));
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

/// Neither the reply nor the audit trail may tell a caller that a hidden value was already as they set it.
fn perform_checked(
    caller: &Caller,
    edit: &mut NodeEdit,
    action: &Action,
    by: &Signature,
    request: &ChangeRequest,
) -> Result<()> {
    let rules = edit.rules.clone();
    let hidden = caller.hidden(&rules);
    let is_unseen = sets_hidden_label(action, hidden);
    let is_hidden_label = |path: &Path| path.root == Root::Labels && hidden.covers(path);
    // The effect would show whether the value is the one that a hidden rule looks for.
    if is_unseen && request.dry_run && rules.policy.paths().iter().any(is_hidden_label) {
        return Err(caller.forbidden("try out a value for a sensitive label while rules read one"));
    }
    let before = edit.snapshot();
    perform(edit, action, by, request.replace)?;
    caller.check_effect(&before, edit)?;
    let assignment = &edit.state.node.assignment;
    if is_unseen && assignment.is_some() && *assignment == before.state.node.assignment {
        record_as_set(edit, by)?;
    }
    Ok(())
}

fn change(
    caller: &Caller,
    edit: &mut NodeEdit,
    task: &Task<'_>,
    (by, request): (&Signature, &ChangeRequest),
    shortfalls: &mut Shortfalls,
) -> Result<NodeChange> {
    let tool = edit.state.node.main_tool();
    let (start, before) = (edit.state.clone(), edit.decide(tool));
    if task.forgets && task.steps.len() > 1 {
        return Err(Error::invalid(
            "`forget` cannot be combined with another action on the same node",
        ));
    }
    if task.freezes && task.is_named && !can_freeze(&start.node) {
        let detail = format!("`{}` has not been served an answer to keep", start.name);
        return Err(Error::conflict(detail).remedy("pin it instead"));
    }
    let precondition = request.precondition.as_ref();
    precondition.map_or(Ok(()), |it| tags::check(&start, it))?;
    let state = tags::state(tags::of(&start.node, task.concerns));
    if request
        .states
        .get(&start.name)
        .is_some_and(|seen| *seen != state)
    {
        return Err(tags::changed(&start, task.concerns));
    }
    for step in &task.steps {
        perform_checked(caller, edit, &*step.action()?, by, request)?;
    }
    // A freeze keeps a node where it already is.
    let sends_nowhere = task.forgets || (task.freezes && task.steps.len() == 1);
    if !sends_nowhere {
        let found = (edit.rules).missing_after_change(&shortfalls.code, [&start, &edit.state]);
        shortfalls.add(&start.name, found);
    }
    let (after, pin) = (edit.decide(tool), edit.state.node.pin.clone());
    let mut changes = Vec::new();
    let (old, new) = (&start.node, &edit.state.node);
    let is_reassigned = (&old.assignment, old.keeps_order) != (&new.assignment, new.keeps_order);
    if (is_reassigned || old.frozen != new.frozen) && !task.forgets {
        let old = edit.rules.answer(&start.subject(), &before);
        changes = differences(&old, &edit.rules.answer(&edit.state.subject(), &after));
    }
    let sources = std::iter::once(after.winner.clone()).chain(after.overridden);
    let mut below = sources.filter(|_| pin.is_some());
    Ok(NodeChange {
        displaced: displaced(old, new, &by.actor),
        state: request.dry_run.then_some(state),
        former: request
            .dry_run
            .then(|| former(old, new, caller.hidden(&edit.rules)))
            .flatten(),
        tag: precondition.and_then(|it| tags::of(new, it.on)),
        name: start.name,
        changed: task.forgets || start.node != edit.state.node,
        known: edit.existed,
        before: before.winner,
        fallback: below.find(|next| next.source != Source::Pin),
        after: after.winner,
        pin,
        overrides: edit.state.node.overrides.clone(),
        changes,
        unknown: Vec::new(),
    })
}
