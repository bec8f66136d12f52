//! Searching the fleet.

use std::collections::BTreeSet;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use chrono::{DateTime, Utc};

use super::change::Deed;
use super::fields::{Fields, Form, link, search_link};
use super::flash::Flash;
use super::frame::Frame;
use super::parts::{Env, Notice, Number, Pager, Sentence, When, printable};
use super::search::{guess, rule};
use crate::engine::names::NodeName;
use crate::engine::status::Source;
use crate::service::nodes::search;
use crate::service::{Permit, Read, Redacted, Result};
use crate::wire::nodes::{Counting, NodeSummary, Search};
use crate::wording::time;

/// A longer selection stays in the form, since servers and proxies limit an address.
const LONGEST_ADDRESS: usize = 6000;
const PAGE_SIZE: usize = 50;
const EXAMPLES: [&str; 5] = [
    r#"environment = "canary""#,
    r#"pin.since < "7d""#,
    r#"facts.os.family = "Debian" and facts.os.release.major >= 12"#,
    r#"name ~ '^web\d+'"#,
    "warning is not null",
];

struct Row {
    name: NodeName,
    env: Env,
    /// What it was last served, if that differs.
    leaving: Option<Env>,
    source: &'static str,
    because: String,
    status: &'static str,
    last_seen: Option<When>,
    /// Each with its whole message.
    warnings: Vec<(String, String)>,
    is_selectable: bool,
    is_selected: bool,
}

impl Row {
    fn new(node: NodeSummary, now: DateTime<Utc>) -> Self {
        let leaving = Env::left_by(&node);
        let because = match &node.pin {
            _ if let Some(freeze) = &node.overrides.freeze => format!("by {}", freeze.owner),
            Some(pin) => {
                let end = pin
                    .expires_at
                    .map(|end| format!(", ends {}", time::relative(end, now)));
                format!("by {}{}", pin.owner, end.unwrap_or_default())
            }
            None if node.source == Source::Provisional => "until its facts arrive".to_owned(),
            None => node.group.unwrap_or_default(),
        };
        // Leaves out the warning `held` where the source column already shows the hold.
        let is_held = node.source == Source::Hold;
        let warnings = node
            .warnings
            .into_iter()
            .filter(|warning| !(is_held && warning.kind == "held"))
            .map(|warning| (warning.kind.replace('_', " "), printable(&warning.message)));
        Self {
            name: node.name,
            env: Env::of(node.environment.as_ref()),
            leaving,
            source: node.source.as_str(),
            because,
            status: node.status.as_str(),
            last_seen: node.last_seen.map(|at| When::new(at, now)),
            warnings: warnings.collect(),
            is_selectable: false,
            is_selected: false,
        }
    }
}

#[derive(Template)]
#[template(path = "nodes.html", config = "src/console/askama.toml")]
struct Page<'a> {
    typed: &'a str,
    /// What "every match" covers.
    rule: String,
    examples: [(&'static str, String); 5],
    notice: Option<Notice>,
    /// Says what was searched for in place of the typed word.
    guessed: Option<Sentence>,
    rows: Vec<Row>,
    total: Option<Number>,
    count_href: String,
    csv_href: String,
    pager: Pager,
    may_change: bool,
    /// Absent unless the visitor's scope covers every node in view. Else, whether it is ticked.
    every_match: Option<bool>,
    /// The nodes that were ticked on other pages.
    elsewhere: Vec<&'a str>,
}

async fn total(
    permit: &Permit<Read>,
    fields: &Fields,
    query: Option<String>,
) -> Result<Option<u64>> {
    if !fields.may_count(permit).await? {
        return Ok(None);
    }
    let counting = Counting {
        query,
        ..Counting::default()
    };
    Ok(Some(search::count(permit, &counting).await?.total))
}

async fn show(permit: &Permit<Read>, fields: &Fields, flash: Flash) -> Result<Response> {
    let (meant, guessed) = guess(permit, fields).await?.unzip();
    let (typed, query) = (fields.text("query"), meant.or_else(|| rule(fields)));
    let search = Search {
        query: query.clone(),
        cursor: fields.given("cursor"),
        limit: Some(PAGE_SIZE),
        ..Search::default()
    };
    let (items, next, error) = match search::search(permit, &search)
        .await
        .map(Redacted::into_inner)
    {
        Ok(page) => (page.items, page.next, None),
        Err(error) => (Vec::new(), None, Some(error)),
    };
    let total = match (&next, &search.cursor) {
        _ if error.is_some() => None,
        (None, None) => Some(items.len() as u64),
        _ => total(permit, fields, query.clone()).await?,
    };
    let mut selected = BTreeSet::from_iter(fields.all("name").flat_map(str::split_whitespace));
    let rows = Vec::from_iter(items.into_iter().map(|node| Row {
        is_selectable: permit.may_change(Some(&node.name), None),
        is_selected: selected.remove(node.name.as_str()),
        ..Row::new(node, permit.now())
    }));
    let may_change = !selected.is_empty() || rows.iter().any(|it| it.is_selectable);
    let pager = Pager::new(
        "/console/nodes",
        &[("query", typed), ("count", fields.text("count"))],
        search.cursor.is_some(),
        next,
    );
    let page = Page {
        typed,
        examples: EXAMPLES.map(|rule| (rule, search_link(rule))),
        notice: error.as_ref().map(Notice::of),
        guessed: guessed.as_deref().map(Sentence::new),
        total: total.map(Number),
        count_href: link("/console/nodes", &[("query", typed), ("count", "1")]),
        csv_href: link(
            "/console/nodes.csv",
            &[("query", query.as_deref().unwrap_or_default())],
        ),
        rule: query.unwrap_or_else(|| "name ~ '.'".to_owned()),
        pager: pager.submitting(may_change.then_some("selection")),
        may_change,
        every_match: rows
            .iter()
            .all(|it| it.is_selectable)
            .then(|| fields.text("scope") == "all"),
        elsewhere: selected.into_iter().collect(),
        rows,
    };
    Frame::new(permit, "Nodes", "Nodes")
        .after(flash)
        .refusing(&page, error)
}

pub async fn list(permit: Permit<Read>, fields: Fields, flash: Flash) -> Result<Response> {
    show(&permit, &fields, flash).await
}

/// Goes to another page of the list, and takes the selection along.
pub async fn turn_page(permit: Permit<Read>, wanted: Fields, form: Form) -> Result<Response> {
    let names = Vec::from_iter(form.all("name")).join(" ");
    let fields = wanted
        .with("name", names.trim())
        .with("scope", form.text("scope"));
    match link("/console/nodes", &Vec::from_iter(fields.pairs())) {
        address if address.len() <= LONGEST_ADDRESS => Ok(Redirect::to(&address).into_response()),
        _ => show(&permit, &fields, Flash(None)).await,
    }
}
