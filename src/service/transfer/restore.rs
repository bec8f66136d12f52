//! Imports that replace the policy and people's choices for nodes in one transaction.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::engine::answer::merge;
use crate::engine::cause::Signature;
use crate::engine::deployed::Deployed;
use crate::engine::names::{NodeName, quoted};
use crate::engine::node::{Assignment, Node, Tool};
use crate::engine::overrides::Overrides;
use crate::engine::policy::{Edition, Parts, Policy};
use crate::engine::rollouts::progress::RolloutState;
use crate::engine::transitions::NodeState;
use crate::formats::document::deferred::Deferred;
use crate::formats::policy::Origin;
use crate::kernel::code::effect::Effect;
use crate::kernel::{Kernel, NodeEdit, Transaction, sizes};
use crate::service::environments::lists::replace_list;
use crate::service::nodes::changes::all_or_refuse;
use crate::service::nodes::{overrides, replace_assignment};
use crate::service::policy::apply::{put_in_force, successor};
use crate::service::policy::proposal::compile;
use crate::service::{Administer, Error, Permit, Redacted, Result, compute_in, inputs};
use crate::wire::events::kinds::{EventData, replaced};
use crate::wire::rollouts::RolloutShare;
use crate::wire::transfer::{
    Choices, EXPORT_FORMAT, EnvironmentLists, Export, PolicyImport, RestoreOptions, Restored,
};

enum CodeTerms {
    /// The lists of environments are replaced, new roll-outs get their exported shares, and nothing is checked.
    Restored(Deployed, BTreeMap<String, RolloutShare>),
    /// The lists stay, and judge the import's effect. `alter` does to a node what the import will.
    Checked {
        alter: Arc<dyn Fn(&mut NodeState) + Send + Sync>,
        allow_unknown: bool,
    },
}

/// The state that an import leads to.
struct Target<F> {
    policy: String,
    parts: Arc<Parts<String>>,
    origin: Origin,
    code: CodeTerms,
    may_replace_policy: bool,
    /// The nodes to visit, besides those that have a pin or an assignment.
    names: Vec<NodeName>,
    /// What a node's choices become, given what they are.
    choices: F,
    by: Signature,
    dry_run: bool,
}

/// Without what has ended by now.
pub(super) fn choices_of(node: &Node, now: DateTime<Utc>) -> Choices {
    let mut choices = Choices {
        pin: node.pin.clone(),
        overrides: node.overrides.clone(),
        frozen: node.frozen.clone(),
        assignment: node.assignment.clone(),
        keeps_order: node.keeps_order,
        assigned_by: node.assigned_by.clone(),
    };
    drop_expired(&mut choices, now);
    choices
}

/// Says whether it dropped a pin.
fn drop_expired(choices: &mut Choices, now: DateTime<Utc>) -> bool {
    let has_passed = |time: Option<DateTime<Utc>>| time.is_some_and(|time| time <= now);
    let overrides = &mut choices.overrides;
    if let Some(begun) = overrides.scheduled_pin.take_if(|it| it.starts_at <= now) {
        (choices.pin, overrides.until_deleted) = (Some(begun.begun()), begun.until_deleted);
    }
    if overrides
        .freeze
        .take_if(|it| has_passed(it.expires_at))
        .is_some()
    {
        choices.frozen.clear();
    }
    let expired = choices.pin.take_if(|it| has_passed(it.expires_at));
    overrides.until_deleted &= choices.pin.is_some();
    expired.is_some()
}

/// Does not check environments against the lists, since the export may have had stranded nodes.
pub(crate) async fn restore(
    permit: &Permit<Administer>,
    export: Export,
    options: RestoreOptions,
) -> Result<Redacted<Restored>> {
    restore_fleet(permit, export, &[], options).await
}

/// `more` goes on from the export's `nodes`.
pub(crate) async fn restore_fleet(
    permit: &Permit<Administer>,
    export: Export,
    more: &[Deferred],
    options: RestoreOptions,
) -> Result<Redacted<Restored>> {
    let mut deferred = BTreeMap::<NodeName, _>::new();
    for text in more {
        if deferred
            .insert(text.key.parse().map_err(Error::invalid)?, text)
            .is_some()
        {
            return Err(Error::invalid(format!(
                "the node {} is named twice",
                quoted(&text.key)
            )));
        }
    }
    if export.holdfast_export != EXPORT_FORMAT || !export.complete {
        return Err(Error::invalid(format!(
            "this is not a complete export in format {EXPORT_FORMAT}, the only one that this version reads"
        )));
    }
    let EnvironmentLists { puppet, salt } = export.environments;
    if puppet.iter().chain(&salt).any(BTreeSet::is_empty) {
        return Err(Error::invalid("a list of environments is empty")
            .remedy("write `null` for a list that is not kept"));
    }
    let edition = Edition::numbered(export.policy_edition.unwrap_or(1)).ok_or_else(|| {
        Error::invalid("this release does not know the export's `policy_edition`")
            .remedy("upgrade holdfast")
    })?;
    let (nodes, merges) = (export.nodes, options.merge == Some(true));
    let target = Target {
        policy: export.policy,
        parts: export.parts.into(),
        origin: Origin::Exported(edition),
        code: CodeTerms::Restored(Deployed { puppet, salt }, export.rollouts),
        may_replace_policy: true,
        names: nodes.keys().chain(deferred.keys()).cloned().collect(),
        choices: |name: &NodeName, present: Choices| match (nodes.get(name), deferred.get(name)) {
            (Some(exported), _) => Ok(exported.clone()),
            (_, Some(text)) => text.parse().map_err(Error::invalid),
            _ if merges => Ok(present),
            _ => Ok(Choices::default()),
        },
        by: permit.sign(options.reason)?,
        dry_run: options.dry_run == Some(true),
    };
    Ok(permit.reveal(reach(&permit.kernel, target).await?))
}

pub(crate) async fn import_policy(
    permit: &Permit<Administer>,
    import: PolicyImport,
) -> Result<Redacted<Restored>> {
    import_policy_with(permit, import, false).await
}

pub(crate) async fn import_policy_with(
    permit: &Permit<Administer>,
    import: PolicyImport,
    allow_unknown: bool,
) -> Result<Redacted<Restored>> {
    let (label, values) = (import.label, import.values);
    let names = values.keys().cloned().collect();
    let relabel = Arc::new(
        move |name: &NodeName, assignment: &mut Option<Assignment>| {
            let labels = &mut assignment.get_or_insert_default().labels;
            match values.get(name) {
                Some(value) => labels.insert(label.clone(), value.clone()),
                None => labels.remove(&label),
            };
        },
    );
    let rehearse = relabel.clone();
    let target = Target {
        policy: import.policy,
        parts: permit.rules().await?.parts.clone(),
        origin: Origin::New(Edition::LATEST),
        code: CodeTerms::Checked {
            alter: Arc::new(move |state| rehearse(&state.name, &mut state.node.assignment)),
            allow_unknown,
        },
        may_replace_policy: import.replace,
        names,
        choices: |name: &NodeName, mut present: Choices| {
            relabel(name, &mut present.assignment);
            present.assigned_by = None;
            Ok(present)
        },
        by: permit.sign(import.reason)?,
        dry_run: import.dry_run,
    };
    Ok(permit.reveal(reach(&permit.kernel, target).await?))
}

async fn reach(
    kernel: &Kernel,
    mut target: Target<impl Fn(&NodeName, Choices) -> Result<Choices> + Sync>,
) -> Result<Restored> {
    let (document, parts) = (std::mem::take(&mut target.policy), target.parts.clone());
    let (origin, turn) = (target.origin, kernel.memory.heavy().await);
    let file = compute_in(&turn, move || compile(document.as_bytes(), &parts, origin)).await?;
    let file = file.map_err(|error| Error {
        detail: format!("in the policy: {}", error.detail),
        ..error
    })?;
    let mut transaction = Transaction::bulk(kernel, target.dry_run).await?;
    target.by.at = transaction.now;
    let (old, by) = (transaction.rules.clone(), &target.by);
    let version = old.stored.version;
    if !target.may_replace_policy && version > 0 && file.text != old.stored.document {
        let detail = format!("another policy is in force, as version {version}");
        return Err(Error::conflict(detail)
            .remedy("replace it with `--replace`, or merge the two by hand from `--output FILE`"));
    }
    let allows_unknown = matches!(
        target.code,
        CodeTerms::Checked {
            allow_unknown: true,
            ..
        }
    );
    let mut rules = successor(&old, file.policy.clone(), by, allows_unknown);
    match &target.code {
        CodeTerms::Restored(deployed, shares) => {
            rules.deployed.clone_from(deployed);
            restore_shares(&mut rules.policy, &old.policy, shares)?;
        }
        CodeTerms::Checked {
            alter,
            allow_unknown,
        } => {
            let alter = alter.clone();
            let effect = Effect::of_fleet(kernel, (&old, &rules), by.at, move |it| alter(it));
            effect.await?.judge(*allow_unknown)?;
        }
    }

    let deployed = rules.deployed.clone();
    let applied = put_in_force(&mut transaction, &file, rules, by).await?;
    let mut outcome = Restored {
        dry_run: target.dry_run,
        policy_version: applied.version,
        policy_changed: applied.changed,
        ..Restored::default()
    };
    for tool in Tool::BOTH {
        let lists = [old.deployed.list(tool), deployed.list(tool)];
        replace_list(&mut transaction, tool, lists, by).await?;
        outcome
            .lists_changed
            .extend((lists[0] != lists[1]).then_some(tool));
    }
    let mut names = transaction.connection.names_with_choices().await?;
    names.append(&mut target.names);
    names.sort_unstable();
    names.dedup();
    let step = |edit: &mut NodeEdit| {
        let wanted = (target.choices)(&edit.state.name, choices_of(&edit.state.node, edit.now))?;
        set_choices(edit, wanted, by, &mut outcome)
    };
    all_or_refuse(transaction.edit(&names, step).await?)?;
    transaction.commit().await?;
    Ok(outcome)
}

/// A roll-out that was running is paused: its evidence is not exported, and its nodes may not have checked in yet.
fn restore_shares(
    new: &mut Policy,
    old: &Policy,
    shares: &BTreeMap<String, RolloutShare>,
) -> Result<()> {
    let mut all = new.progress_by_name();
    for (group, progress) in &mut all {
        let Some(share) = shares.get(group).filter(|_| old.rollout(group).is_none()) else {
            continue;
        };
        if !(0.0..=100.0).contains(&share.percent) {
            let detail = format!("the `percent` of {} must be from 0 to 100", quoted(group));
            return Err(Error::invalid(detail));
        }
        (progress.state, progress.percent) = match share.state {
            RolloutState::Running => (RolloutState::Paused, share.percent),
            RolloutState::RolledBack => (share.state, 0.0),
            state => (state, share.percent),
        };
    }
    new.set_progress(all);
    Ok(())
}

fn check_overrides(wanted: &Choices, now: DateTime<Utc>) -> Result<()> {
    let (freeze, scheduled) = (&wanted.overrides.freeze, &wanted.overrides.scheduled_pin);
    let terms = [
        wanted.pin.as_ref().map(|it| (&it.reason, it.expires_at)),
        freeze.as_ref().map(|it| (&it.reason, it.expires_at)),
        scheduled.as_ref().map(|it| (&it.reason, it.expires_at)),
    ];
    for (reason, expires_at) in terms.into_iter().flatten() {
        inputs::reason(reason.clone())?;
        inputs::expiry(expires_at, None, now)?;
    }
    inputs::start(scheduled.as_ref().map(|it| it.starts_at), now)?;
    if freeze.is_some() == wanted.frozen.is_empty() {
        return Err(Error::invalid("`freeze` and `frozen` must come together"));
    }
    (wanted.frozen.iter()).try_for_each(|(tool, answer)| {
        let contents = std::iter::once(answer.content());
        sizes::check_answer("this node", &merge(*tool, Some(&answer.sent_as), contents))
    })
}

/// The events name whoever imports; the pin and the assignment keep their own owners and times.
fn set_choices(
    edit: &mut NodeEdit,
    mut wanted: Choices,
    by: &Signature,
    outcome: &mut Restored,
) -> Result<()> {
    let name = edit.state.name.clone();
    let before = choices_of(&edit.state.node, edit.now);
    let has_expired = drop_expired(&mut wanted, edit.now);
    outcome.expired.extend(has_expired.then(|| name.clone()));
    check_overrides(&wanted, edit.now)?;
    let Overrides {
        freeze,
        scheduled_pin,
        until_deleted,
    } = wanted.overrides;
    overrides::set_pin(edit, wanted.pin, until_deleted, by)?;
    overrides::schedule(edit, scheduled_pin, by)?;
    overrides::set_freeze(edit, freeze, wanted.frozen, by)?;
    replace_assignment(
        edit,
        (wanted.assignment.unwrap_or_default(), wanted.keeps_order),
        by,
    )?;
    let assignment = edit.state.node.assignment.clone();
    if let Some(signature) = wanted.assigned_by.filter(|_| assignment.is_some()) {
        if assignment == before.assignment && before.assigned_by.as_ref() != Some(&signature) {
            edit.record(
                &EventData::AssignmentSet(replaced(assignment.clone(), assignment)),
                by,
            )?;
        }
        edit.state.node.assigned_by = Some(signature);
    }
    let after = choices_of(&edit.state.node, edit.now);
    if (before.pin.is_some() && after.pin.is_none())
        || (before.overrides.freeze.is_some() && after.overrides.freeze.is_none())
        || (before.assignment.is_some() && after.assignment.is_none())
    {
        outcome.removed.push(name.clone());
    }
    outcome.changed.extend((before != after).then_some(name));
    Ok(())
}
