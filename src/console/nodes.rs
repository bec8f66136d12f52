//! Searching the fleet.

use askama::Template;
use axum::response::Response;
use chrono::{DateTime, Utc};

use super::fields::{Fields, link, search_link};
use super::frame::Frame;
use super::parts::{Env, Notice, Number, Pager, When, printable};
use super::pin::PinFields;
use crate::engine::names::NodeName;
use crate::engine::status::Source;
use crate::service::nodes::search;
use crate::service::{Permit, Read, Redacted, Result};
use crate::wire::nodes::{Counting, NodeSummary, Search};
use crate::wording::time;

const PAGE_SIZE: usize = 50;
const EXAMPLES: [&str; 5] = [
    r#"environment = "canary""#,
    r#"source = "pin""#,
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
}

impl Row {
    fn new(node: NodeSummary, now: DateTime<Utc>) -> Self {
        let leaving = Env::left_by(&node);
        let because = match &node.pin {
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
        }
    }
}

#[derive(Template)]
#[template(path = "nodes.html", config = "src/console/askama.toml")]
struct Page<'a> {
    typed: &'a str,
    /// What a bulk pin covers.
    rule: String,
    examples: [(&'static str, String); 5],
    done: Option<String>,
    notice: Option<Notice>,
    rows: Vec<Row>,
    total: Option<Number>,
    count_href: String,
    csv_href: String,
    pager: Pager,
    pin: Option<PinFields>,
}

/// A single word cannot be a rule, so it is searched for as part of a name.
pub fn rule(fields: &Fields) -> Option<String> {
    let typed = fields.given("query")?;
    let is_word = typed
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "._-".contains(character));
    let is_path = ["facts.", "grains.", "labels.", "trusted."]
        .iter()
        .any(|root| typed.starts_with(root));
    Some(if is_word && !is_path {
        format!("name ~ '{}'", regex::escape(&typed.to_lowercase()))
    } else {
        typed
    })
}

pub async fn list(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let (typed, query) = (fields.text("query"), rule(&fields));
    let search = Search {
        query: query.clone(),
        cursor: fields.given("cursor"),
        limit: Some(PAGE_SIZE),
        ..Search::default()
    };
    let (items, next, error) = match search::search(&permit, &search)
        .await
        .map(Redacted::into_inner)
    {
        Ok(page) => (page.items, page.next, None),
        Err(error) => (Vec::new(), None, Some(error)),
    };
    let total = match (&next, &search.cursor) {
        (None, None) => Some(items.len() as u64),
        _ if error.is_none() && fields.may_count(&permit).await? => {
            let counting = Counting {
                query: query.clone(),
                ..Counting::default()
            };
            Some(search::count(&permit, &counting).await?.total)
        }
        _ => None,
    };
    let kept = [("query", typed)];
    let page = Page {
        typed,
        rule: query.unwrap_or_else(|| "name ~ '.'".to_owned()),
        examples: EXAMPLES.map(|rule| (rule, search_link(rule))),
        done: fields
            .number("pinned")?
            .map(|count| Number(count).of("node")),
        notice: error.as_ref().map(Notice::of),
        rows: items
            .into_iter()
            .map(|node| Row::new(node, permit.now()))
            .collect(),
        total: total.map(Number),
        count_href: link("/console/nodes", &[("query", typed), ("count", "1")]),
        csv_href: link("/console/nodes.csv", &kept),
        pager: Pager::new("/console/nodes", &kept, search.cursor.is_some(), next),
        pin: PinFields::offered(&permit).await?,
    };
    Frame::new(&permit, "Nodes", "Nodes").refusing(&page, error)
}
