//! One node: what it gets and why, where it has been, and what can be done to it.

pub mod assignment;
mod choices;
mod fact_tree;
mod heading;
mod path;
mod runs;
mod timeline;
mod why;

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use choices::{Choices, Undo};
pub use fact_tree::facts;
use heading::Heading;

use super::change::Deed;
use super::fields::Fields;
use super::flash::Flash;
use super::frame::Frame;
use super::parts::{Env, Sentence, printable, printable_value};
use crate::console::fields::Named;
use crate::engine::holds::Hold;
use crate::engine::node::Tool;
use crate::service::nodes::{history, show, tags};
use crate::service::{self, Operate, Permit, Read, Result};
use crate::wire::Paging;
use crate::wire::nodes::{Explanation, HistoryFilter};
use crate::wording::why::further_warnings;
use crate::wording::{time, words};

const HISTORY_ENTRIES: usize = 200;
const MOST_LABELS: usize = 100;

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
    warnings: Vec<Sentence>,
    /// What it was last served, if that differs.
    leaving: Option<Env>,
    why: why::Why,
    timeline: timeline::Timeline,
    runs: runs::Runs,
    choices: Choices,
    hold: Option<Loop>,
    release: Option<Undo>,
    /// Why no form is offered, if none is.
    limit: Option<&'static str>,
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

pub async fn show(
    permit: Permit<Read>,
    Named(name): Named,
    fields: Fields,
    flash: Flash,
) -> Result<Response> {
    let tool = Tool::BOTH
        .into_iter()
        .find(|tool| tool.as_str() == fields.text("tool"));
    let _turn = show::turn_for_page(&permit).await?;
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
    let page = Page {
        heading: Heading::new(node, "Classification"),
        is_known: explanation.known,
        // The hold has a section of its own, also under a pin.
        warnings: further_warnings(node)
            .filter(|warning| warning.kind != "held")
            .map(|warning| Sentence::new(&warning.message))
            .collect(),
        leaving: Env::left_by(node),
        why: why::Why::new(&explanation),
        timeline: timeline::Timeline::new(&history, explanation.tool, &runs, now),
        runs: runs::Runs::new(&runs, now),
        choices: Choices::of(&permit, detail).await?,
        hold: detail.hold.as_ref().map(Loop::of),
        release: Undo::offered(
            &permit,
            &name,
            Deed::Release,
            tags::of_hold(detail.hold.as_ref()),
        )
        .await,
        limit: match (
            permit.may::<Operate>(),
            permit.may_change(Some(&name), None),
        ) {
            (false, _) => Some("To change this node, sign in as an operator or an admin."),
            (_, false) => Some("This node is outside your scope."),
            _ => None,
        },
        details: details(&explanation),
        other_tool: detail
            .contacts
            .iter()
            .map(|contact| contact.tool)
            .find(|tool| *tool != explanation.tool)
            .map(|tool| (tool.as_str(), words::tool(tool))),
    };
    let mut response = Frame::new(&permit, "Nodes", name.as_str())
        .after(flash)
        .around(&page)?;
    if !explanation.known {
        *response.status_mut() = StatusCode::NOT_FOUND;
    }
    Ok(response)
}
