//! Events from Salt's bus. They set a node's status, and never touch its assignment.

use crate::engine::cause::Signature;
use crate::engine::names::{NodeName, Title};
use crate::kernel::answering::collision;
use crate::kernel::{NodeEdit, Transaction};
use crate::service::{Ask, Error, Permit, Result};
use crate::store::Pool;
use crate::wire::events::kinds::{Cloud, EventData, EventKind, Replaced, replaced};
use crate::wire::nodes::classify::SaltEvent;

type NewEvent = fn(Replaced<Cloud>) -> EventData;

fn event_for(event: &SaltEvent) -> Option<NewEvent> {
    let parts: Vec<&str> = event.tag.split('/').collect();
    Some(match (parts.as_slice(), event.act.as_deref()) {
        (["salt", "cloud", .., "creating"], _) => EventData::SaltCreating,
        (["salt", "cloud", .., "created"], _) => EventData::SaltCreated,
        (["salt", "cloud", .., "destroying"], _) => EventData::SaltDestroying,
        (["salt", "cloud", .., "destroyed"], _) => EventData::SaltDestroyed,
        (["salt", "minion", .., "start"], _) => EventData::SaltStarted,
        (["salt", "key"], Some("accepted" | "accept")) => EventData::SaltKeyAccepted,
        (["salt", "key"], Some("rejected" | "reject")) => EventData::SaltKeyRejected,
        (["salt", "key"], Some("delete" | "deleted")) => EventData::SaltKeyDeleted,
        _ => return None,
    })
}

fn note(edit: &mut NodeEdit, told: &SaltEvent, new_event: NewEvent, by: &Signature) -> Result<()> {
    use EventKind::{SaltCreated, SaltCreating, SaltDestroyed, SaltKeyAccepted, SaltStarted};
    if let Some(rival) = edit
        .state
        .node
        .spellings()
        .rival(&edit.state.name, &told.name)
    {
        return Err(collision(&told.name, rival));
    }
    let old = edit.state.node.machine.clone().unwrap_or_default();
    let cloud = Cloud {
        provider: told.provider.clone().or(old.provider),
        profile: told.profile.clone().or(old.profile),
        driver: told.driver.clone().or(old.driver),
    };
    let event = new_event(replaced(None, Some(cloud.clone())));
    let kind = event.kind();
    let is_alive = matches!(
        kind,
        SaltCreating | SaltCreated | SaltKeyAccepted | SaltStarted
    );
    if is_alive {
        edit.note_return(by)?;
    }
    // For an unknown name, only a sign of life creates a node, or `destroyed` unless the name was forgotten.
    if edit.existed || is_alive || (kind == SaltDestroyed && edit.forgotten_at.is_none()) {
        let machine = edit.state.node.machine.get_or_insert_default();
        (machine.provider, machine.profile, machine.driver) =
            (cloud.provider, cloud.profile, cloud.driver);
        match kind {
            SaltDestroyed => (machine.destroyed_at, machine.returned_at) = (Some(edit.now), None),
            SaltStarted => edit.state.node.seen_at = Some(edit.now),
            _ => {}
        }
    }
    edit.record(&event, by)
}

/// Says whether the event was of use.
pub(crate) async fn take_event(permit: &Permit<Ask>, told: SaltEvent) -> Result<bool> {
    let Some(new_event) = event_for(&told) else {
        return Ok(false);
    };
    let name: NodeName = told.name.parse()?;
    let texts = [&told.provider, &told.profile, &told.driver]
        .into_iter()
        .flatten();
    for text in texts.filter(|text| !text.is_empty()) {
        text.parse::<Title>()?;
    }
    if !permit.view.is_up {
        return Err(Error::outage());
    }
    let mut transaction = Transaction::for_nodes(
        &permit.kernel,
        Pool::Classification,
        std::slice::from_ref(&name),
        false,
    )
    .await?;
    let mut by = permit.sign(None)?;
    by.at = transaction.now;
    for (_, outcome) in transaction
        .edit(&[name], |edit| note(edit, &told, new_event, &by))
        .await?
    {
        outcome?;
    }
    transaction.commit().await?;
    Ok(true)
}
