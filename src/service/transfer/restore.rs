//! Imports that replace the policy and people's choices for nodes in one transaction.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};

use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::deployed::Deployed;
use crate::engine::names::{NodeName, quoted};
use crate::engine::node::{Node, Tool};
use crate::engine::policy::Edition;
use crate::formats::document::deferred::Deferred;
use crate::formats::policy::Origin;
use crate::kernel::{Kernel, NodeEdit, Transaction};
use crate::service::environments::{check_deployed, replace_list};
use crate::service::nodes::changes::all_or_refuse;
use crate::service::nodes::replace_assignment;
use crate::service::policy::apply::{put_in_force, read_document};
use crate::service::{Administer, Error, Permit, Redacted, Result, inputs};
use crate::wire::events::kinds::{EventData, replaced};
use crate::wire::transfer::{
    Choices, EXPORT_FORMAT, EnvironmentLists, Export, PolicyImport, RestoreOptions, Restored,
};

/// The state that an import leads to.
struct Target<F> {
    policy: String,
    edition: Edition,
    /// If `None`, the lists are unchanged, and the policy is checked against them.
    deployed: Option<Deployed>,
    may_replace_policy: bool,
    /// The nodes to visit, besides those that have a pin or an assignment.
    names: Vec<NodeName>,
    /// What a node's choices become, given what they are.
    choices: F,
    by: Signature,
    dry_run: bool,
}

pub(super) fn choices_of(node: &Node, now: DateTime<Utc>) -> Choices {
    Choices {
        pin: node.pin.clone().filter(|_| !node.has_expired_pin(now)),
        assignment: node.assignment.clone(),
        assigned_by: node.assigned_by.clone(),
    }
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
    let (nodes, merges) = (export.nodes, options.merge == Some(true));
    let target = Target {
        policy: export.policy,
        edition: Edition::First,
        deployed: Some(Deployed { puppet, salt }),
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
    let (label, values) = (import.label, import.values);
    let target = Target {
        policy: import.policy,
        edition: Edition::LATEST,
        deployed: None,
        may_replace_policy: import.replace,
        names: values.keys().cloned().collect(),
        choices: |name: &NodeName, present: Choices| {
            let mut assignment = present.assignment.unwrap_or_default();
            match values.get(name) {
                Some(value) => assignment.labels.insert(label.clone(), value.clone()),
                None => assignment.labels.remove(&label),
            };
            Ok(Choices {
                pin: present.pin,
                assignment: Some(assignment),
                assigned_by: None,
            })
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
    let document = std::mem::take(&mut target.policy).into();
    let (file, turn) = read_document(kernel, document, Origin::New(target.edition))
        .await
        .map_err(|error| Error {
            detail: format!("in the policy: {}", error.detail),
            ..error
        })?;
    let _turn = if turn.is_some() {
        turn
    } else {
        kernel.memory.heavy().await
    };
    let mut transaction = Transaction::bulk(kernel, target.dry_run).await?;
    target.by.at = transaction.now;
    let (old, by) = (transaction.rules.clone(), &target.by);
    let version = old.stored.version;
    if !target.may_replace_policy && version > 0 && file.text != old.stored.document {
        let detail = format!("another policy is in force, as version {version}");
        return Err(Error::conflict(detail)
            .remedy("replace it with `--replace`, or merge the two by hand from `--output FILE`"));
    }
    let rules = Rules {
        policy: file.policy,
        deployed: target.deployed.as_ref().unwrap_or(&old.deployed).clone(),
    };
    if target.deployed.is_none() {
        check_deployed(&old.policy, &rules)?;
    }

    let deployed = rules.deployed.clone();
    let applied = put_in_force(&mut transaction, &file.text, rules, by).await?;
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

/// The events name whoever imports; the pin and the assignment keep their own owners and times.
fn set_choices(
    edit: &mut NodeEdit,
    wanted: Choices,
    by: &Signature,
    outcome: &mut Restored,
) -> Result<()> {
    let name = edit.state.name.clone();
    let before = choices_of(&edit.state.node, edit.now);
    let mut pin = wanted.pin;
    let expired = pin.take_if(|pin| pin.expires_at.is_some_and(|end| end <= edit.now));
    outcome.expired.extend(expired.map(|_| name.clone()));
    if pin != before.pin {
        if let Some(pin) = &pin {
            inputs::reason(pin.reason.clone())?;
            inputs::expiry(pin.expires_at, None, edit.now)?;
        }
        let change = replaced(before.pin.clone(), pin.clone());
        let event = match pin {
            Some(_) => EventData::PinSet(change),
            None => EventData::PinRemoved(change),
        };
        edit.change(event, by, |node| node.pin = pin)?;
    }
    replace_assignment(edit, wanted.assignment.unwrap_or_default(), by)?;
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
        || (before.assignment.is_some() && after.assignment.is_none())
    {
        outcome.removed.push(name.clone());
    }
    outcome.changed.extend((before != after).then_some(name));
    Ok(())
}
