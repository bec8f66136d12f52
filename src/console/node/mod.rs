//! One node: what it gets and why, where it has been, and what can be done to it.

mod fact_tree;
mod heading;
mod runs;
mod timeline;
mod why;

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
pub use fact_tree::facts;
use heading::Heading;

use super::fields::Fields;
use super::frame::Frame;
use super::parts::{Env, Sentence, When, printable, printable_value};
use super::pin::PinFields;
use crate::console::fields::Named;
use crate::engine::holds::Hold;
use crate::engine::node::Tool;
use crate::service::nodes::{history, show};
use crate::service::{self, Permit, Read, Result};
use crate::wire::Paging;
use crate::wire::nodes::{Explanation, HistoryFilter};
use crate::wording::why::further_warnings;
use crate::wording::{time, words};

const HISTORY_ENTRIES: usize = 200;
const MOST_LABELS: usize = 100;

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
            (
                printable(path),
                cells.map(|cell| printable(&cell)).collect(),
            )
        });
        Self {
            facts: facts.collect(),
            environments: names.into_iter().map(Env::named).collect(),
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
    runs: runs::Runs,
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
        if let Some(name) = &contact.served {
            details.push((format!("{tool} last got"), name.to_string()));
        }
        if let Some(caller) = &contact.last_served_to {
            details.push((format!("{tool} asked through"), caller.clone()));
        }
    }
    if let Some(machine) = &node.machine {
        for (label, text) in [
            ("Provider", &machine.provider),
            ("Profile", &machine.profile),
        ] {
            details.extend(
                text.as_ref()
                    .map(|text| (label.to_owned(), printable(text))),
            );
        }
        if machine.destroyed_at.is_some() {
            details.push(("Destroyed".to_owned(), age(machine.destroyed_at)));
        }
    }
    if let Some(by) = &node.assigned_by {
        let signed = format!("{}, {}", by.actor, age(Some(by.at)));
        details.push(("Assigned by".to_owned(), signed));
    }
    let labels = node
        .assignment
        .iter()
        .flat_map(|own| &own.labels)
        .take(MOST_LABELS);
    details.extend(labels.map(|(key, data)| (format!("labels.{key}"), printable_value(&data.0))));
    details
}

/// What the form that led here has done.
fn confirmation(done: &str) -> Option<&'static str> {
    Some(match done {
        "pin" => "Pinned. The node follows at its next run.",
        "unpin" => "Unpinned. The node follows at its next run.",
        "release" => "Released. If its rules still loop, it will be held again.",
        "nothing" => "That had already been done.",
        _ => return None,
    })
}

pub async fn show(permit: Permit<Read>, Named(name): Named, fields: Fields) -> Result<Response> {
    let tool = Tool::BOTH
        .into_iter()
        .find(|tool| tool.as_str() == fields.text("tool"));
    let explanation = show::explain(&permit, name.as_str(), tool).await?;
    let recent = HistoryFilter {
        limit: Some(HISTORY_ENTRIES),
        ..HistoryFilter::default()
    };
    let history = history::history(&permit, name.as_str(), &recent).await?;
    let (detail, now) = (&explanation.node, explanation.now);
    let node = &detail.summary;
    let runs = match explanation.known {
        true => {
            service::runs::list(&permit, name.as_str(), &Paging::default())
                .await?
                .into_inner()
                .items
        }
        false => Vec::new(),
    };
    let mut inputs = PinFields::offered(&permit).await?;
    if let Some((inputs, pin)) = inputs.as_mut().zip(node.pin.as_ref()) {
        inputs.environment = pin.environment.to_string();
    }
    let page = Page {
        heading: Heading::new(node, false),
        is_known: explanation.known,
        done: confirmation(fields.text("done")),
        // The hold has a section of its own, also under a pin.
        warnings: further_warnings(node)
            .filter(|warning| warning.kind != "held")
            .map(|warning| Sentence::new(&warning.message))
            .collect(),
        leaving: Env::left_by(node),
        why: why::Why::new(&explanation),
        timeline: timeline::Timeline::new(&history, explanation.tool, now),
        runs: runs::Runs::new(&runs, now),
        pin: node.pin.as_ref().map(|pin| PinView {
            owner: pin.owner.clone(),
            reason: pin.reason.as_deref().map(printable),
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
    let mut response = Frame::new(&permit, "Nodes", name.as_str()).around(&page)?;
    if !explanation.known {
        *response.status_mut() = StatusCode::NOT_FOUND;
    }
    Ok(response)
}
