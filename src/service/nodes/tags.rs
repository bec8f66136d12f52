//! Tags for a node's pin, assignment, freeze and hold, so that one change cannot overwrite another unseen.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::engine::cause::Signature;
use crate::engine::holds::Hold;
use crate::engine::names::quoted;
use crate::engine::node::{Node, Pin};
use crate::engine::overrides::{Overrides, ScheduledPin};
use crate::engine::transitions::NodeState;
use crate::service::{Error, ErrorKind, Result};
use crate::wire::nodes::changes::{Precondition, Tagged};
use crate::wording::words;

fn tag(of: &Value) -> String {
    format!("\"{}\"", hex::encode(&Sha256::digest(of.to_string())[..12]))
}

pub(crate) fn of_pin(pin: Option<&Pin>, overrides: &Overrides) -> Option<String> {
    (pin.is_some() || overrides.scheduled_pin.is_some()).then(|| {
        tag(&json!([
            pin,
            overrides.until_deleted,
            overrides.scheduled_pin
        ]))
    })
}

/// It comes from who last wrote the assignment and when. A hash of the values would let a viewer guess at secrets.
pub(crate) fn of_assignment(assigned_by: Option<&Signature>) -> String {
    tag(&json!(assigned_by))
}

pub(crate) fn of_freeze(overrides: &Overrides) -> Option<String> {
    overrides.freeze.as_ref().map(|it| tag(&json!(it)))
}

pub(crate) fn of_hold(hold: Option<&Hold>) -> Option<String> {
    hold.map(|it| tag(&json!(it.since)))
}

pub(super) fn of(node: &Node, what: Tagged) -> Option<String> {
    match what {
        Tagged::Pin => of_pin(node.pin.as_ref(), &node.overrides),
        Tagged::Assignment => {
            (node.assignment.as_ref()).map(|_| of_assignment(node.assigned_by.as_ref()))
        }
        Tagged::Freeze => of_freeze(&node.overrides),
        Tagged::Hold => of_hold(node.hold()),
    }
}

/// A tag without its quotes, which there is even for nothing.
pub(crate) fn state(tag: Option<String>) -> String {
    tag.map_or("none".to_owned(), |it| it.replace('"', ""))
}

pub(super) fn check(state: &NodeState, wanted: &Precondition) -> Result<()> {
    let present = of(&state.node, wanted.on);
    let is_in = |tags: &Vec<String>| {
        (present.iter()).any(|tag| tags.iter().any(|it| it == "*" || it == tag))
    };
    match wanted.one_of.as_ref().is_none_or(is_in) && !is_in(&wanted.none_of) {
        true => Ok(()),
        false => Err(changed(state, wanted.on).remedy("read it again, and send its `ETag`")),
    }
}

/// Says what is there now.
pub(super) fn changed(NodeState { name, node, .. }: &NodeState, what: Tagged) -> Error {
    let by = |owner: &str, reason: &Option<String>| {
        format!("by {}{}", quoted(owner), words::reason(reason.as_deref()))
    };
    let scheduled = node
        .overrides
        .scheduled_pin
        .as_ref()
        .map(ScheduledPin::begun);
    let (noun, present) = match what {
        Tagged::Pin => (
            "pin",
            (node.pin.iter().chain(&scheduled).next())
                .map(|it| format!("to `{}` {}", it.environment, by(&it.owner, &it.reason))),
        ),
        Tagged::Assignment => (
            "assignment",
            node.assigned_by
                .as_ref()
                .map(|it| by(&it.actor, &it.reason)),
        ),
        Tagged::Freeze => (
            "freeze",
            node.overrides
                .freeze
                .as_ref()
                .map(|it| by(&it.owner, &it.reason)),
        ),
        Tagged::Hold => (
            "hold",
            node.hold().map(|it| format!("in `{}`", it.environment)),
        ),
    };
    let detail = match present {
        None => format!("`{name}` has no {noun} now"),
        Some(present) => {
            format!("the {noun} of `{name}` is not the expected one, but one {present}")
        }
    };
    Error::new(ErrorKind::PolicyChanged, detail).remedy("nothing was changed; look again")
}
