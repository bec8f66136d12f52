//! Events from Salt's bus. They set a node's status, and never touch its assignment.

use serde_json::json;

use super::classification::collision;
use super::edit::NodeEdit;
use super::{Ask, Error, Permit, Result, Service};
use crate::engine::cause::Signature;
use crate::engine::names::{NodeName, Title};
use crate::store::{Batch, Lane, Lock};
use crate::wire::events::EventDetail;
use crate::wire::reports::SaltEvent;

fn kind_of(event: &SaltEvent) -> Option<&'static str> {
    let parts: Vec<&str> = event.tag.split('/').collect();
    Some(match (parts.as_slice(), event.act.as_deref()) {
        (["salt", "cloud", .., "creating"], _) => "salt.creating",
        (["salt", "cloud", .., "created"], _) => "salt.created",
        (["salt", "cloud", .., "destroying"], _) => "salt.destroying",
        (["salt", "cloud", .., "destroyed"], _) => "salt.destroyed",
        (["salt", "minion", .., "start"], _) => "salt.started",
        (["salt", "key"], Some("accepted" | "accept")) => "salt.key_accepted",
        (["salt", "key"], Some("rejected" | "reject")) => "salt.key_rejected",
        (["salt", "key"], Some("delete" | "deleted")) => "salt.key_deleted",
        _ => return None,
    })
}

fn is_sign_of_life(kind: &str) -> bool {
    matches!(
        kind,
        "salt.creating" | "salt.created" | "salt.key_accepted" | "salt.started"
    )
}

impl NodeEdit<'_> {
    /// Flags a name that shows life after its machine was destroyed: it may be another machine, with the old one's pin.
    pub fn note_return(&mut self, by: &Signature) -> Result<()> {
        let Some(machine) = self
            .state
            .node
            .machine
            .as_mut()
            .filter(|machine| machine.destroyed_at.is_some())
        else {
            return Ok(());
        };
        let before = Some(json!(machine));
        (machine.destroyed_at, machine.returned_at) = (None, Some(self.now));
        self.record(
            "node.returned",
            by,
            EventDetail {
                before,
                ..EventDetail::default()
            },
        )
    }

    fn note_salt_event(
        &mut self,
        kind: &'static str,
        event: SaltEvent,
        by: &Signature,
    ) -> Result<()> {
        if is_sign_of_life(kind) {
            self.note_return(by)?;
        }
        let machine = self.state.node.machine.get_or_insert_default();
        for (known, told) in [
            (&mut machine.provider, event.provider),
            (&mut machine.profile, event.profile),
            (&mut machine.driver, event.driver),
        ] {
            *known = told.or(known.take());
        }
        let after = Some(
            json!({"provider": machine.provider, "profile": machine.profile, "driver": machine.driver}),
        );
        match kind {
            "salt.destroyed" => {
                (machine.destroyed_at, machine.returned_at) = (Some(self.now), None)
            }
            "salt.started" => self.state.node.seen_at = Some(self.now),
            _ => {}
        }
        self.record(
            kind,
            by,
            EventDetail {
                after,
                ..EventDetail::default()
            },
        )
    }
}

impl Service {
    /// Says whether the event was of use.
    pub async fn take_salt_event(&self, permit: &Permit<Ask>, event: SaltEvent) -> Result<bool> {
        let Some(kind) = kind_of(&event) else {
            return Ok(false);
        };
        let name: NodeName = event.name.parse()?;
        for text in [&event.provider, &event.profile, &event.driver]
            .into_iter()
            .flatten()
            .filter(|text| !text.is_empty())
        {
            text.parse::<Title>()?;
        }
        if !permit.view.is_up {
            return Err(Error::outage());
        }
        let mut session = self.store.begin(Lane::Classification, Lock::Node).await?;
        let (current, now) = self.locked_rules(&mut session).await?;
        let locked = session
            .lock_nodes(std::slice::from_ref(&name), &current.projection)
            .await?;
        let stored = locked
            .into_iter()
            .next()
            .ok_or_else(|| Error::unknown_node(&name))?;
        if let Some(rival) = stored.state.node.spellings().rival(&name, &event.name) {
            return Err(collision(&event.name, rival));
        }
        let by = Signature {
            at: now,
            ..permit.sign(None)?
        };
        let mut batch = Batch::default();
        let mut edit = NodeEdit::open(&current.rules, stored.state, now, &mut batch)?;
        edit.note_salt_event(kind, event, &by)?;
        // A rejected key or a late farewell is worth an event, but is no node.
        if stored.exists
            || is_sign_of_life(kind)
            || (kind == "salt.destroyed" && stored.forgotten_at.is_none())
        {
            edit.save()?;
        }
        self.publish(session, &batch).await?;
        Ok(true)
    }
}
