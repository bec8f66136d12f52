//! Pinning and freezing one node.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde_json::json;

use crate::engine::cause::Signature;
use crate::engine::names::{EnvName, quoted};
use crate::engine::node::{Node, Pin, Tool};
use crate::engine::overrides::{Freeze, FrozenAnswer, Overrides, ScheduledPin};
use crate::engine::redact::Sensitive;
use crate::kernel::NodeEdit;
use crate::service::{Error, Result, inputs};
use crate::wire::events::kinds::{EventData, PinRecord, replaced};
use crate::wire::nodes::changes::{Former, NewFreeze, NewPin};
use crate::wording::words;

/// Until it is known which tool a node uses, either list must have its new environment. Other nodes are judged by effect.
pub(super) fn check_expected(
    edit: &NodeEdit,
    new: Option<&EnvName>,
    old: Option<&EnvName>,
) -> Result<()> {
    let (rules, node) = (&edit.rules, &edit.state.node);
    if let Some(name) = new.filter(|_| new != old) {
        let is_on_salts_list = rules
            .deployed
            .list(Tool::Salt)
            .is_some_and(|it| it.contains(name));
        if node.main_tool() == Tool::Puppet && (node.has_tool() || !is_on_salts_list) {
            name.clone().for_puppet()?;
        }
    }
    match new.filter(|name| new != old && !node.has_tool() && rules.is_undeployed_for(node, name)) {
        Some(name) => Err(Error::invalid(rules.deployed.refusal(name))
            .remedy("`holdfast env list` shows the deployed ones")),
        None => Ok(()),
    }
}

fn with_reason(by: &Signature, own: &Option<String>) -> Result<Signature> {
    Ok(Signature {
        reason: inputs::reason(own.clone())?.or_else(|| by.reason.clone()),
        ..by.clone()
    })
}

/// Refuses to replace what someone else has done.
fn owned_by(owner: &str, deed: &str, reason: Option<&str>) -> Error {
    let why = reason.map(|why| format!(" for {}", quoted(why)));
    let detail = format!("{} {deed}{}", quoted(owner), why.unwrap_or_default());
    Error::conflict(detail).remedy("ask them, or replace it with `--replace`")
}

fn is_before(start: DateTime<Utc>, end: Option<DateTime<Utc>>) -> bool {
    end.is_none_or(|end| start < end)
}

fn check_until_deleted(edit: &NodeEdit, name: &EnvName) -> Result<()> {
    let (rules, node) = (&edit.rules, &edit.state.node);
    let is_kept = |tool| rules.deployed.list(tool).is_some();
    if !node.tools().any(is_kept) && (node.has_tool() || !is_kept(Tool::Salt)) {
        return Err(
            Error::invalid("no list of environments is kept, so the pin would never end")
                .remedy("run `holdfast env sync` after each deployment"),
        );
    }
    match rules.is_undeployed_for(node, name) {
        true => Err(Error::invalid(rules.deployed.refusal(name))),
        false => Ok(()),
    }
}

pub(super) fn pin(
    edit: &mut NodeEdit,
    wanted: &NewPin,
    by: &Signature,
    replace_others: bool,
) -> Result<()> {
    let (node, by) = (&edit.state.node, with_reason(by, &wanted.reason)?);
    let old_environment = node.pin.as_ref().map(|pin| &pin.environment);
    check_expected(edit, Some(&wanted.environment), old_environment)?;
    if wanted.until_deleted {
        check_until_deleted(edit, &wanted.environment)?;
    }
    let starts_at = inputs::start(wanted.starts_at, edit.now)?;
    let new = ScheduledPin {
        environment: wanted.environment.clone(),
        owner: by.actor.clone(),
        reason: by.reason.clone(),
        starts_at,
        expires_at: inputs::expiry_from(starts_at, wanted.expires_at, wanted.expires_in, edit.now)?,
        until_deleted: wanted.until_deleted,
    };

    let is_scheduled = wanted.starts_at.is_some();
    let present = (node.pin.as_ref())
        .filter(|it| it.owner != by.actor && is_before(starts_at, it.expires_at));
    let coming = node.overrides.scheduled_pin.as_ref().filter(|it| {
        it.owner != by.actor && (is_scheduled || is_before(it.starts_at, new.expires_at))
    });
    match (present, coming) {
        (Some(it), _) if !replace_others => {
            let deed = format!("pinned it to `{}`", it.environment);
            return Err(owned_by(&it.owner, &deed, it.reason.as_deref()));
        }
        (_, Some(it)) if !replace_others => {
            let deed = format!("scheduled a pin to `{}`", it.environment);
            return Err(owned_by(&it.owner, &deed, it.reason.as_deref()));
        }
        (_, Some(_)) if !is_scheduled => schedule(edit, None, &by)?,
        _ => {}
    }
    if is_scheduled {
        return schedule(edit, Some(new), &by);
    }
    let mut pin = new.begun();
    let is_same = |old: &&Pin| {
        let created_at = old.created_at;
        **old
            == Pin {
                created_at,
                ..pin.clone()
            }
    };
    let node = &edit.state.node;
    if let Some(old) = node.pin.as_ref().filter(is_same) {
        pin.created_at = old.created_at;
    }
    set_pin(edit, Some(pin), new.until_deleted, &by)
}

pub(super) fn unpin(edit: &mut NodeEdit, by: &Signature) -> Result<()> {
    schedule(edit, None, by)?;
    set_pin(edit, None, false, by)
}

/// The pins of others than `actor` that `old` has and `new` lacks. A scheduled one is shown as it would have begun.
pub(super) fn displaced(old: &Node, new: &Node, actor: &str) -> Vec<Pin> {
    let pins = |node: &Node| {
        let scheduled = node.overrides.scheduled_pin.iter().map(ScheduledPin::begun);
        Vec::from_iter(node.pin.iter().cloned().chain(scheduled))
    };
    let (mut lost, kept) = (pins(old), pins(new));
    lost.retain(|pin| pin.owner != actor && !kept.contains(pin));
    lost
}

pub(crate) fn set_pin(
    edit: &mut NodeEdit,
    pin: Option<Pin>,
    until_deleted: bool,
    by: &Signature,
) -> Result<()> {
    let old = PinRecord::of(&edit.state.node);
    let new = pin.clone().map(|pin| PinRecord { pin, until_deleted });
    let event = match new {
        _ if new == old => return Ok(()),
        Some(_) => EventData::PinSet(replaced(old, new)),
        None => EventData::PinRemoved(replaced(old, new)),
    };
    let until_deleted = until_deleted && pin.is_some();
    edit.change(event, by, |node| node.set_pin(pin, until_deleted))
}

pub(crate) fn schedule(
    edit: &mut NodeEdit,
    new: Option<ScheduledPin>,
    by: &Signature,
) -> Result<()> {
    let old = edit.state.node.overrides.scheduled_pin.clone();
    let event = match new {
        _ if new == old => return Ok(()),
        Some(_) => EventData::PinScheduled(replaced(old, new.clone())),
        None => EventData::PinCancelled(replaced(old, None)),
    };
    edit.change(event, by, |node| node.overrides.scheduled_pin = new)
}

/// Whether the node has an answer that a freeze could keep.
pub(super) fn can_freeze(node: &Node) -> bool {
    let was_served = |tool| node.served_environment(tool).is_some();
    !node.frozen.is_empty() || Tool::BOTH.into_iter().any(was_served)
}

/// Leaves a node that was never served as it is. Needs the transaction to load answers.
pub(super) fn freeze(
    edit: &mut NodeEdit,
    wanted: &NewFreeze,
    by: &Signature,
    replace_others: bool,
) -> Result<()> {
    let (node, by) = (&edit.state.node, with_reason(by, &wanted.reason)?);
    let mut new = Freeze {
        owner: by.actor.clone(),
        reason: by.reason.clone(),
        created_at: edit.now,
        expires_at: inputs::expiry(wanted.expires_at, wanted.expires_in, edit.now)?,
    };
    match &node.overrides.freeze {
        _ if !can_freeze(node) => return Ok(()),
        Some(old) if old.owner == by.actor => new.created_at = old.created_at,
        Some(old) if !replace_others => {
            return Err(owned_by(&old.owner, "froze it", old.reason.as_deref()));
        }
        _ => {}
    }
    let mut answers = node.frozen.clone();
    for tool in Tool::BOTH {
        if let Some(environment) = node.served_environment(tool)
            && !answers.contains_key(&tool)
        {
            let json = edit.last_answers[tool].as_deref().unwrap_or_default();
            let answer = FrozenAnswer::of(environment.clone(), json).map_err(Error::internal)?;
            answers.insert(tool, answer);
        }
    }
    set_freeze(edit, Some(new), answers, &by)
}

pub(super) fn thaw(edit: &mut NodeEdit, by: &Signature) -> Result<()> {
    set_freeze(edit, None, BTreeMap::new(), by)
}

pub(crate) fn set_freeze(
    edit: &mut NodeEdit,
    new: Option<Freeze>,
    answers: BTreeMap<Tool, FrozenAnswer>,
    by: &Signature,
) -> Result<()> {
    let node = &edit.state.node;
    let old = node.overrides.freeze.clone();
    let event = match new {
        _ if new == old && answers == node.frozen => return Ok(()),
        Some(_) => EventData::FreezeSet(replaced(old, new.clone())),
        None => EventData::FreezeRemoved(replaced(old, None)),
    };
    edit.change(event, by, |node| {
        (node.overrides.freeze, node.frozen) = (new, answers)
    })
}

/// The only parts of a node's overrides whose size has no small limit.
pub(super) fn reason_bytes(pin: Option<&Pin>, overrides: &Overrides) -> usize {
    let reasons = [
        pin.map(|it| &it.reason),
        overrides.freeze.as_ref().map(|it| &it.reason),
        overrides.scheduled_pin.as_ref().map(|it| &it.reason),
    ];
    reasons
        .into_iter()
        .flatten()
        .flatten()
        .map(String::len)
        .sum()
}

pub(super) fn former(old: &Node, new: &Node, hidden: &Sensitive) -> Option<Box<Former>> {
    let kept = |name| new.assignment.as_ref()?.labels.get(name);
    let mut labels = old.assignment.iter().flat_map(|it| &it.labels);
    let replaced = labels.find(|(name, value)| kept(*name) != Some(*value));
    let shown = replaced.and_then(|(name, value)| {
        let mut shown = json!(value);
        hidden.hide_label(name.as_str(), &mut shown);
        (shown == json!(value)).then(|| words::shortened(&shown.to_string()))
    });
    let former = Former {
        pin: old.pin.clone(),
        overrides: old.overrides.clone(),
        label: shown,
    };
    (former != Former::default()).then(|| Box::new(former))
}
