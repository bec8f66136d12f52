//! Gives a node a new name.

use super::actions::replace_assignment;
use super::changes::refusal_of_unknown;
use super::overrides;
use crate::engine::names::NodeName;
use crate::engine::node::Node;
use crate::kernel::{NodeEdit, Transaction};
use crate::service::{Administer, Error, Permit, Redacted, Result};
use crate::wire::events::kinds::{EventData, Named, replaced};
use crate::wire::nodes::changes::{Rename, Renamed};

/// What people have chosen for the node.
fn choices(node: &Node) -> Vec<String> {
    let all = [
        node.assignment.as_ref().map(|_| "assignment"),
        node.pin.as_ref().map(|_| "pin"),
        node.overrides
            .scheduled_pin
            .as_ref()
            .map(|_| "scheduled pin"),
    ];
    all.into_iter().flatten().map(str::to_owned).collect()
}

async fn edit_one<T>(
    transaction: &mut Transaction<'_>,
    name: &NodeName,
    step: impl FnMut(&mut NodeEdit) -> Result<T>,
) -> Result<T> {
    let outcome = transaction
        .edit(std::slice::from_ref(name), step)
        .await?
        .pop();
    outcome.ok_or_else(|| Error::unknown_node(name))?.1
}

/// Facts stay behind: they name the old host, and the new name reports its own in its first run.
pub(crate) async fn rename(
    permit: &Permit<Administer>,
    from: &str,
    wanted: Rename,
) -> Result<Redacted<Renamed>> {
    let (from, to): (NodeName, _) = (from.parse()?, wanted.to);
    if from == to {
        return Err(Error::invalid(format!("the node is named `{to}` already")));
    }
    let mut by = permit.sign(wanted.reason)?;
    let mut transaction = Transaction::bulk(&permit.kernel, wanted.dry_run).await?;
    by.at = transaction.now;
    let placement = |edit: &NodeEdit| edit.decide(edit.state.node.main_tool()).winner;
    let read = |edit: &mut NodeEdit| match edit.existed {
        true => Ok((edit.state.node.clone(), placement(edit))),
        false => Err(Error::unknown_node(&from)),
    };
    let (old, before) = edit_one(&mut transaction, &from, read).await?;
    if old.overrides.freeze.is_some() {
        let detail =
            format!("`{from}` is frozen, and its answer cannot be kept under another name");
        return Err(Error::conflict(detail).remedy("thaw it first"));
    }
    let [was, is] = [&from, &to].map(|name| move || Some(Named { name: name.clone() }));
    let event = EventData::NodeRenamed(replaced(was(), is()));
    let carry = |edit: &mut NodeEdit| {
        if let Some(own) = choices(&edit.state.node).first() {
            let detail = format!("`{to}` has its own {own}, which would be lost");
            return Err(
                Error::conflict(detail).remedy("remove it first, with `unassign` or `unpin`")
            );
        }
        edit.record(&event, &by)?;
        overrides::set_pin(edit, old.pin.clone(), old.overrides.until_deleted, &by)?;
        overrides::schedule(edit, old.overrides.scheduled_pin.clone(), &by)?;
        let assignment = old.assignment.clone().unwrap_or_default();
        replace_assignment(edit, (assignment, old.keeps_order), &by)?;
        Ok((edit.existed, placement(edit)))
    };
    // The new name's event comes first, since its history takes in only what the old name had before that.
    let (known, after) = edit_one(&mut transaction, &to, carry).await?;
    if !known
        && let Some(refusal) =
            refusal_of_unknown(&mut transaction.connection, &to, true, wanted.allow_new).await?
    {
        return Err(refusal);
    }
    let leave = |edit: &mut NodeEdit| {
        edit.record(&event, &by)?;
        if wanted.keep {
            Ok(())
        } else {
            edit.forget(&by)
        }
    };
    edit_one(&mut transaction, &from, leave).await?;
    transaction.commit().await?;
    Ok(permit.reveal(Renamed {
        dry_run: wanted.dry_run,
        known,
        carried: choices(&old),
        from,
        to,
        before,
        after,
    }))
}
