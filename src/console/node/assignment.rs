//! A node's assignment, edited as YAML. An operator sees only the parts that they may change.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::{Map, Value, json};

use super::heading::Heading;
use crate::console::fields::{Fields, Form, Named, link};
use crate::console::flash;
use crate::console::frame::{Frame, kept_for_back};
use crate::console::merge::{Merged, merge, require_settled, with_excerpt};
use crate::console::parts::{Change, Changes, Diff, Env, Notice};
use crate::engine::names::quoted;
use crate::engine::node::Assignment;
use crate::formats::{document, yaml};
use crate::service::nodes::changes::change_nodes;
use crate::service::nodes::{show, tags};
use crate::service::{Error, ErrorKind, Operate, Permit, Read, Result, compute};
use crate::wire::nodes::NodeDetail;
use crate::wire::nodes::changes::{Action, ChangeRequest, NodeChange};

const MAX_TEXT_WEIGHT: usize = 32 << 20;

/// What saving would do.
struct Effect {
    from: Env,
    to: Env,
    diff: Diff,
    changes: Changes,
}

#[derive(Template)]
#[template(path = "assignment.html", config = "src/console/askama.toml")]
struct Page<'a> {
    heading: Heading,
    document: &'a str,
    /// The text and the state that the editing began with.
    was: &'a str,
    state: &'a str,
    reason: &'a str,
    may_edit: bool,
    is_admin: bool,
    offers_unknown: bool,
    notice: Option<Notice>,
    /// Who changed the assignment during the editing.
    merged_with: Option<&'a str>,
    effect: Option<Effect>,
}

fn state_of(node: &NodeDetail) -> String {
    tags::state(
        node.assignment
            .as_ref()
            .map(|_| tags::of_assignment(node.assigned_by.as_ref())),
    )
}

/// Without its empty parts.
fn tree(assignment: Option<&Assignment>) -> Map<String, Value> {
    let Value::Object(mut parts) = json!(assignment) else {
        return Map::new();
    };
    parts.retain(|_, it| ![Value::Null, json!({}), json!([])].contains(it));
    parts
}

fn may_edit(permit: &Permit<Read>, node: &NodeDetail) -> bool {
    let assigned = node
        .assignment
        .as_ref()
        .and_then(|it| it.environment.as_ref());
    permit.may_change(Some(&node.summary.name), assigned)
}

fn shown(permit: &Permit<Read>, node: &NodeDetail) -> (Map<String, Value>, String) {
    let mut parts = tree(node.assignment.as_ref());
    if !permit.is_admin() && may_edit(permit, node) {
        parts.retain(|key, _| ["environment", "labels"].contains(&key.as_str()));
    }
    let text = (!parts.is_empty()).then(|| yaml::to_readable(&json!(parts)));
    (parts, text.unwrap_or_default())
}

/// The merge patch from one map to another. It leaves out a hidden value that is still shown as hidden.
fn patch(old: &Map<String, Value>, new: &Map<String, Value>) -> Map<String, Value> {
    let removed = old.keys().filter(|key| !new.contains_key(*key));
    let changed = new
        .iter()
        .filter(|(key, value)| old.get(*key) != Some(value));
    let changed = changed.map(|(key, value)| match (old.get(key), value) {
        (Some(Value::Object(old)), Value::Object(new)) => (key.clone(), patch(old, new).into()),
        _ => (key.clone(), value.clone()),
    });
    removed
        .map(|key| (key.clone(), Value::Null))
        .chain(changed)
        .collect()
}

impl<'a> Page<'a> {
    fn new(permit: &Permit<Read>, node: &NodeDetail, was: &'a str, state: &'a str) -> Self {
        Self {
            heading: Heading::new(&node.summary, "Assignment"),
            document: was,
            was,
            state,
            reason: "",
            may_edit: may_edit(permit, node),
            is_admin: permit.is_admin(),
            offers_unknown: false,
            notice: None,
            merged_with: None,
            effect: None,
        }
    }
}

/// The address names the state, since Back may fetch the page anew and then put the typed text into it.
pub async fn edit(permit: Permit<Read>, Named(name): Named, fields: Fields) -> Result<Response> {
    let node = show::node(&permit, name.as_str()).await?;
    let Some(state) = fields.given("state") else {
        let address = link(
            &format!("/console/nodes/{name}/assignment"),
            &[("state", &state_of(&node))],
        );
        return Ok(Redirect::to(&address).into_response());
    };
    let (_, text) = shown(&permit, &node);
    let mut page = Page::new(&permit, &node, &text, &state);
    if state != state_of(&node) {
        // What the editing began with is not known any more, so every line in which the two differ will collide.
        page.was = "";
    }
    Frame::new(&permit, "Nodes", &format!("Assignment of {name}"))
        .around(&page)
        .map(kept_for_back)
}

async fn attempt(
    operator: &Permit<Operate>,
    node: &NodeDetail,
    (old, text): (&Map<String, Value>, &str),
    fields: &Fields,
    dry_run: bool,
) -> Result<NodeChange> {
    require_settled(text)?;
    let (name, text) = (&node.summary.name, text.to_owned());
    let parsing = compute(move || match text.trim() {
        "" => Ok(Assignment::default()),
        _ => document::parse_within(&text, MAX_TEXT_WEIGHT).map(|it| it.0),
    });
    let wanted = parsing.await?.map_err(Error::invalid)?;
    let request = ChangeRequest {
        action: Some(match operator.is_admin() {
            true => Action::Assign(wanted),
            false => Action::Patch(patch(old, &tree(Some(&wanted)))),
        }),
        names: vec![name.clone()],
        states: [(name.clone(), state_of(node))].into(),
        reason: fields.given("reason"),
        allow_unknown: fields.has("allow_unknown"),
        dry_run,
        ..ChangeRequest::default()
    };
    let report = change_nodes(operator, request).await?.into_inner();
    report
        .items
        .into_iter()
        .next()
        .ok_or_else(|| Error::unknown_node(name))
}

pub async fn save(
    permit: Permit<Read>,
    operator: Permit<Operate>,
    Named(name): Named,
    fields: Form,
) -> Result<Response> {
    let node = show::node(&permit, name.as_str()).await?;
    let ((old, was), state) = (shown(&permit, &node), state_of(&node));
    let (mut text, mut merged_with) = (fields.document("document"), None);
    if fields.text("state") != state {
        let author = node
            .assigned_by
            .as_ref()
            .map_or("someone else", |it| &it.actor);
        let (base, yours, theirs, label) = (
            fields.document("was"),
            text.clone(),
            was.clone(),
            format!("by {author}"),
        );
        let Merged::Text(merged) = compute(move || merge(&base, &yours, &theirs, &label)).await?
        else {
            return Err(Error::conflict(format!(
                "{} has changed the assignment, which is too long to merge",
                quoted(author)
            )));
        };
        (text, merged_with) = (merged, Some(author));
    }
    let is_confirmed =
        fields.has("confirm") && merged_with.is_none() && fields.document("reviewed") == text;
    let (item, error) = match attempt(&operator, &node, (&old, &text), &fields, !is_confirmed).await
    {
        Ok(item) if is_confirmed || !item.changed => {
            let message = if item.changed || fields.has("confirm") {
                "Saved the assignment. The node follows at its next run."
            } else {
                "The assignment is like that already."
            };
            return Ok(flash::done(&format!("/console/nodes/{name}"), message));
        }
        Ok(item) => (Some(item), None),
        Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
        Err(error) => (None, Some(with_excerpt(&text, error))),
    };
    let page = Page {
        document: &text,
        reason: fields.text("reason"),
        offers_unknown: fields.has("allow_unknown")
            || error.iter().any(|it| it.advises("--allow-unknown")),
        notice: error.as_ref().map(Notice::of),
        merged_with,
        effect: item.map(|item| Effect {
            from: Env::of(item.before.environment.as_ref()),
            to: Env::of(item.after.environment.as_ref()),
            diff: Diff::between(&was, &text),
            changes: item.changes.iter().map(Change::of_item).collect(),
        }),
        ..Page::new(&permit, &node, &was, &state)
    };
    Frame::new(&permit, "Nodes", &format!("Assignment of {name}")).refusing(&page, error)
}
