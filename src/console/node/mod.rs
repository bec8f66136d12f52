//! One node: what it gets and why, where it has been, and what can be done to it.

mod fact_tree;
mod timeline;
mod why;

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
pub use fact_tree::facts;

use super::Console;
use super::fields::{Fields, Named};
use super::frame::Frame;
use super::parts::{Env, Sentence, When, tamed, tamed_value};
use super::pin::PinFields;
use super::visitor::Visitor;
use crate::engine::classify::Source;
use crate::engine::holds::Hold;
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::formats::wording::{time, words};
use crate::service::{Operate, Result};
use crate::wire::nodes::{Explanation, HistoryFilter, NodeSummary};

const HISTORY_ENTRIES: usize = 200;
const MOST_LABELS: usize = 100;

/// The name and the tabs above each of a node's pages.
#[derive(Template)]
#[template(path = "node_heading.html", config = "src/console/askama.toml")]
struct Heading {
    name: NodeName,
    status: &'static str,
    is_facts: bool,
}

impl HtmlSafe for Heading {}

impl Heading {
    fn new(node: &NodeSummary, is_facts: bool) -> Self {
        Self {
            name: node.name.clone(),
            status: node.status.as_str(),
            is_facts,
        }
    }
}

struct PinView {
    owner: String,
    reason: Option<String>,
    since: When,
    until: Option<When>,
}

/// The facts that differ, with a column for each environment of the loop.
struct Loop {
    environments: Vec<Env>,
    facts: Vec<(String, Vec<String>)>,
    groups: String,
}

impl Loop {
    fn of(hold: &Hold) -> Self {
        let names: std::collections::BTreeSet<_> =
            hold.refused.iter().chain([&hold.environment]).collect();
        let facts = hold.facts.iter().map(|(path, values)| {
            let cells = names
                .iter()
                .map(|name| values.get(*name).map(words::fact).unwrap_or_default());
            (tamed(path), cells.map(|cell| tamed(&cell)).collect())
        });
        Self {
            facts: facts.collect(),
            environments: names.iter().map(|name| Env::of(Some(name))).collect(),
            groups: words::joined(&hold.groups),
        }
    }
}

#[derive(Template)]
#[template(path = "node.html", config = "src/console/askama.toml")]
struct Page {
    heading: Heading,
    is_known: bool,
    done: Option<&'static str>,
    warnings: Vec<Sentence>,
    /// What it was last served, if that differs.
    leaving: Option<Env>,
    why: why::Why,
    timeline: timeline::Timeline,
    pin: Option<PinView>,
    hold: Option<Loop>,
    inputs: Option<PinFields>,
    details: Vec<(String, String)>,
    /// For a node that both tools ask about: the other's key and name.
    other_tool: Option<(&'static str, &'static str)>,
}

fn details(explanation: &Explanation) -> Vec<(String, String)> {
    let (node, now) = (&explanation.node, explanation.now);
    let age = |at: Option<_>| at.map_or_else(|| "never".to_owned(), |at| time::relative(at, now));
    let mut details = vec![("Last seen".to_owned(), age(node.summary.last_seen))];
    for contact in &node.contacts {
        let tool = words::tool(contact.tool);
        let reports = if contact.tool == Tool::Salt {
            "Grains"
        } else {
            "Facts"
        };
        details.push((format!("{reports} gathered"), age(contact.gathered_at)));
        details.extend(
            contact
                .served
                .as_ref()
                .map(|name| (format!("{tool} last got"), name.to_string())),
        );
        details.extend(
            contact
                .last_served_to
                .as_ref()
                .map(|caller| (format!("{tool} asked through"), caller.clone())),
        );
    }
    if let Some(machine) = &node.machine {
        let parts = [
            ("Provider", &machine.provider),
            ("Profile", &machine.profile),
        ];
        details.extend(
            parts
                .into_iter()
                .filter_map(|(label, text)| Some((label.to_owned(), tamed(text.as_deref()?)))),
        );
        details.extend(
            machine
                .destroyed_at
                .map(|at| ("Destroyed".to_owned(), age(Some(at)))),
        );
    }
    details.extend(node.assigned_by.as_ref().map(|by| {
        (
            "Assigned by".to_owned(),
            format!("{}, {}", by.actor, age(Some(by.at))),
        )
    }));
    let labels = node
        .assignment
        .iter()
        .flat_map(|own| &own.labels)
        .take(MOST_LABELS);
    details.extend(labels.map(|(key, data)| (format!("labels.{key}"), tamed_value(&data.0))));
    details
}

pub async fn show(
    State(console): State<Console>,
    Visitor(permit): Visitor,
    Named(name): Named,
    fields: Fields,
) -> Result<Response> {
    let tool = Tool::BOTH
        .into_iter()
        .find(|tool| tool.as_str() == fields.text("tool"));
    let explanation = console
        .service
        .explain(&permit, name.as_str(), tool)
        .await?;
    let recent = HistoryFilter {
        limit: Some(HISTORY_ENTRIES),
        ..HistoryFilter::default()
    };
    let history = console
        .service
        .history(&permit, name.as_str(), &recent)
        .await?;
    let (detail, now) = (&explanation.node, explanation.now);
    let node = &detail.summary;
    let mut inputs = None;
    if permit.may::<Operate>() {
        let blank = inputs.insert(PinFields::blank(&console, &permit).await?);
        blank
            .environment
            .extend(node.pin.as_ref().map(|pin| pin.environment.as_str()));
    }
    let is_told =
        |kind: &str| kind == "held" || (kind == "no_facts" && node.source == Source::Provisional);
    let warnings = node
        .warnings
        .iter()
        .filter(|warning| !is_told(&warning.kind));
    let page = Page {
        heading: Heading::new(node, false),
        is_known: explanation.known,
        done: match fields.text("done") {
            "pin" => Some("Pinned. The node follows at its next run."),
            "unpin" => Some("Unpinned. The node follows at its next run."),
            "release" => Some("Released. If its rules still loop, it will be held again."),
            "nothing" => Some("That had already been done."),
            _ => None,
        },
        warnings: warnings
            .map(|warning| Sentence::new(&warning.message))
            .collect(),
        leaving: node
            .served
            .as_ref()
            .filter(|_| node.served != node.environment)
            .map(|name| Env::of(Some(name))),
        why: why::Why::new(&explanation),
        timeline: timeline::Timeline::new(&history, explanation.tool, now),
        pin: node.pin.as_ref().map(|pin| PinView {
            owner: pin.owner.clone(),
            reason: pin.reason.as_deref().map(tamed),
            since: When::new(pin.created_at, now),
            until: pin.expires_at.map(|end| When::new(end, now)),
        }),
        hold: detail.hold.as_ref().map(Loop::of),
        inputs,
        details: details(&explanation),
        other_tool: detail
            .contacts
            .iter()
            .map(|contact| contact.tool)
            .find(|tool| *tool != explanation.tool)
            .map(|tool| (tool.as_str(), words::tool(tool))),
    };
    let status = if explanation.known {
        StatusCode::OK
    } else {
        StatusCode::NOT_FOUND
    };
    Ok((
        status,
        Frame::new(&permit, "Nodes", name.as_str()).around(&page)?,
    )
        .into_response())
}
