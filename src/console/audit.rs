//! The audit trail.

use std::collections::BTreeSet;

use askama::Template;
use axum::response::Response;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::fields::{Fields, link};
use super::frame::Frame;
use super::parts::{Change, Changes, Env, Notice, Pager, When, printable, printable_value};
use crate::engine::names::NodeName;
use crate::service;
use crate::service::{Permit, Read, Redacted, Result};
use crate::wire::events::kinds::EventKind;
use crate::wire::events::{Event, EventDetail, EventFilter};
use crate::wording::{events, words};

const PAGE_SIZE: usize = 50;
const FILTERS: [&str; 6] = ["node", "actor", "kind", "environment", "since", "until"];

pub struct Entry {
    pub id: i64,
    pub when: When,
    pub kind: String,
    pub family: String,
    pub node: Option<NodeName>,
    pub actor: String,
    pub from: Option<Env>,
    pub to: Option<Env>,
    pub summary: String,
    pub reason: Option<String>,
    pub changes: Changes,
    pub policy_version: i64,
}

/// The fields in which two versions of a pin, an assignment, a hold or a grant differ.
fn record_changes(detail: &EventDetail) -> Vec<Change> {
    let sides = [detail.before.as_ref(), detail.after.as_ref()];
    let change = |what: &str, sides: [Option<&Value>; 2]| {
        let is_empty = |value: &Value| {
            value.is_null() || *value == serde_json::json!({}) || *value == serde_json::json!([])
        };
        let [before, after] = sides.map(|side| side.filter(|value| !is_empty(value)));
        (before != after).then(|| Change {
            what: what.replace('_', " "),
            before: before.map(printable_value),
            after: after.map(printable_value),
        })
    };
    let keys: BTreeSet<&String> = sides
        .into_iter()
        .flatten()
        .filter_map(Value::as_object)
        .flat_map(|map| map.keys())
        .collect();
    if keys.is_empty() {
        return Vec::from_iter(change("list", sides));
    }
    keys.into_iter()
        .filter_map(|key| change(key, sides.map(|side| side?.get(key))))
        .collect()
}

impl Entry {
    pub fn new(event: &Event, now: DateTime<Utc>) -> Self {
        let detail = &event.detail;
        // The page shows `from` and `to` in a column of their own.
        let in_place = Event {
            detail: EventDetail {
                from: None,
                to: None,
                ..detail.clone()
            },
            ..event.clone()
        };
        let source = detail.source;
        let source =
            source.map(|source| format!("by {}", words::source(source, detail.group.as_deref())));
        let summary = source
            .into_iter()
            .chain([events::summary(&in_place)])
            .filter(|part| !part.is_empty());
        let changes = record_changes(detail)
            .into_iter()
            .chain(detail.facts.iter().map(Change::of_fact))
            .chain(detail.changes.iter().map(Change::of_item));
        Self {
            id: event.id,
            when: When::new(event.at, now),
            kind: event.kind.clone(),
            family: event.kind.replace('.', "-"),
            node: event.node.clone(),
            actor: event.actor.clone(),
            from: detail
                .from
                .as_ref()
                .filter(|_| detail.from != detail.to)
                .map(Env::named),
            to: detail.to.as_ref().map(Env::named),
            summary: printable(&summary.collect::<Vec<_>>().join(", ")),
            reason: detail.reason.as_deref().map(printable),
            changes: changes.collect(),
            policy_version: event.policy_version,
        }
    }
}

#[derive(Template)]
#[template(path = "audit.html", config = "src/console/askama.toml")]
struct Page<'a> {
    fields: &'a Fields,
    /// Each with its label, and whether it is chosen.
    kinds: Vec<(String, &'a str, bool)>,
    is_filtered: bool,
    notice: Option<Notice>,
    entries: Vec<Entry>,
    csv_href: String,
    pager: Pager,
}

/// The value of `kind` that selects these kinds: whole families by their name, and others one by one.
fn topic_filter(kinds: &[EventKind]) -> String {
    let word = |kind: &EventKind| {
        let mut family = EventKind::all().filter(|other| other.family() == kind.family());
        if family.all(|other| kinds.contains(&other)) {
            kind.family()
        } else {
            kind.as_str()
        }
    };
    let mut words = Vec::from_iter(kinds.iter().map(word));
    words.dedup();
    words.join(",")
}

pub fn filter(fields: &Fields) -> Result<EventFilter> {
    Ok(EventFilter {
        node: fields.parsed("node")?,
        actor: fields.given("actor"),
        kind: fields.given("kind"),
        environment: fields.parsed("environment")?,
        since: fields.given("since"),
        until: fields.given("until"),
        order: None,
        limit: Some(PAGE_SIZE),
        cursor: fields.given("cursor"),
    })
}

pub async fn list(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let reading = async { service::events::list(&permit, &filter(&fields)?).await };
    let (events, next, error) = match reading.await.map(Redacted::into_inner) {
        Ok(page) => (page.items, page.next, None),
        Err(error) => (Vec::new(), None, Some(error)),
    };
    let kept = FILTERS.map(|name| (name, fields.text(name)));
    let kind = fields.text("kind");
    let mut kinds = vec![(String::new(), "Everything", kind.is_empty())];
    for (label, topic) in EventKind::TOPICS {
        kinds.push((topic_filter(topic), label, topic_filter(topic) == kind));
    }
    if !kinds.iter().any(|(.., is_chosen)| *is_chosen) {
        kinds.push((kind.to_owned(), kind, true));
    }
    let page = Page {
        fields: &fields,
        kinds,
        is_filtered: FILTERS.iter().any(|name| fields.has(name)),
        notice: error.as_ref().map(Notice::of),
        entries: events
            .iter()
            .map(|event| Entry::new(event, permit.now()))
            .collect(),
        csv_href: link("/console/audit.csv", &kept),
        pager: Pager::new("/console/audit", &kept, fields.has("cursor"), next),
    };
    Frame::new(&permit, "Audit", "Audit").refusing(&page, error)
}
