//! The `ETag` of a node's pin and of its assignment, so that one change cannot overwrite another unseen.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::engine::cause::Signature;
use crate::engine::names::quoted;
use crate::engine::node::{Node, Pin};
use crate::engine::overrides::Overrides;
use crate::engine::transitions::NodeState;
use crate::service::{Error, ErrorKind, Result};
use crate::wire::nodes::changes::{Precondition, Tagged};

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

pub(super) fn of(node: &Node, what: Tagged) -> Option<String> {
    match what {
        Tagged::Pin => of_pin(node.pin.as_ref(), &node.overrides),
        Tagged::Assignment => {
            (node.assignment.as_ref()).map(|_| of_assignment(node.assigned_by.as_ref()))
        }
    }
}

pub(super) fn check(state: &NodeState, wanted: &Precondition) -> Result<()> {
    let present = of(&state.node, wanted.on);
    let is_in = |tags: &Vec<String>| {
        (present.iter()).any(|tag| tags.iter().any(|it| it == "*" || it == tag))
    };
    if wanted.one_of.as_ref().is_none_or(is_in) && !is_in(&wanted.none_of) {
        return Ok(());
    }
    let (name, node) = (&state.name, &state.node);
    let (noun, author) = match wanted.on {
        Tagged::Pin => ("pin", node.pin.as_ref().map(|it| &it.owner)),
        Tagged::Assignment => ("assignment", node.assigned_by.as_ref().map(|it| &it.actor)),
    };
    let detail = match (present, author) {
        (None, _) => format!("`{name}` has no {noun} now, so nothing was changed"),
        (_, None) => {
            format!("the {noun} of `{name}` is not the expected one, so nothing was changed")
        }
        (_, Some(author)) => format!(
            "the {noun} of `{name}` is not the expected one, but one by {}, so nothing was changed",
            quoted(author)
        ),
    };
    Err(Error::new(ErrorKind::PolicyChanged, detail).remedy("read it again, and send its `ETag`"))
}
