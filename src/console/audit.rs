//! The audit trail.

use std::collections::BTreeSet;

use askama::Template;
use axum::response::Response;
use chrono::{DateTime, NaiveDate, Utc};
use serde_json::Value;

use super::fields::{Fields, link};
use super::frame::Frame;
use super::parts::{Change, Changes, Env, Notice, Number, Pager, When, printable};
use crate::engine::names::NodeName;
use crate::engine::rule::parse_time;
use crate::service::events::{self as trail, Direction, Reading};
use crate::service::{Permit, Read, Result};
use crate::wire::events::kinds::EventKind;
use crate::wire::events::{Event, EventDetail, EventFilter};
use crate::wording::{events, time, words};

const PAGE_SIZE: usize = 50;
const FILTERS: [&str; 8] = [
    "node",
    "actor",
    "kind",
    "environment",
    "direction",
    "since",
    "until",
    "count",
];
const DIRECTIONS: [(&str, &str, Option<Direction>); 4] = [
    ("", "Any event", None),
    ("any", "In or out", Some(Direction::Any)),
    ("in", "Into it", Some(Direction::In)),
    ("out", "Out of it", Some(Direction::Out)),
];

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
        let sides = sides.map(|side| side.filter(|value| !is_empty(value)));
        (sides[0] != sides[1]).then(|| Change::of_values(what.replace('_', " "), sides))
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
    period: Option<String>,
    total: Option<Number>,
    count_href: String,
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
        kind: fields.given("kind").map(|it| it.to_lowercase()),
        environment: fields.parsed("environment")?,
        since: fields.given("since"),
        // A date includes its day.
        until: fields
            .given("until")
            .map(|text| match text.parse::<NaiveDate>() {
                Ok(day) => format!("{day} 23:59:59.999999"),
                Err(_) => text,
            }),
        order: None,
        limit: Some(PAGE_SIZE),
        cursor: fields.given("cursor"),
    })
}

pub fn reading(fields: &Fields) -> Reading {
    let chosen = DIRECTIONS
        .iter()
        .find(|it| it.0 == fields.text("direction"));
    Reading {
        ignores_case: true,
        direction: chosen.and_then(|it| it.2),
    }
}

/// The times that the filter's words stand for.
fn period(filter: &EventFilter, now: DateTime<Utc>) -> Option<String> {
    let [since, until] = [&filter.since, &filter.until]
        .map(|it| parse_time(it.as_ref()?, now).ok().map(time::exact));
    match (since, until) {
        (None, None) => None,
        (None, Some(until)) => Some(format!("Up to and including {until}")),
        (Some(since), until) => Some(format!(
            "From {since} to {}",
            until.as_deref().unwrap_or("now")
        )),
    }
}

pub async fn list(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let listing = async {
        let (filter, reading) = (filter(&fields)?, reading(&fields));
        let page = trail::list_with(&permit, &filter, reading)
            .await?
            .into_inner();
        let total = match (&page.next, &filter.cursor) {
            (None, None) => Some(page.items.len() as u64),
            _ if fields.has("count") => Some(trail::count(&permit, &filter, reading).await?),
            _ => None,
        };
        Ok((page.items, page.next, total, period(&filter, permit.now())))
    };
    let ((events, next, total, period), error) = match listing.await {
        Ok(found) => (found, None),
        Err(error) => (Default::default(), Some(error)),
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
        period,
        total: total.map(Number),
        count_href: link("/console/audit", &[&kept[..], &[("count", "1")]].concat()),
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
