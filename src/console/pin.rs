//! Pinning one node or many, unpinning, and releasing a hold.

use std::collections::BTreeMap;

use askama::Template;
use askama::filters::HtmlSafe;
use axum::response::{IntoResponse, Redirect, Response};

use super::fields::{Fields, Form, LargeForm, link, search_link};
use super::frame::Frame;
use super::parts::{Env, Notice, Number};
use crate::console::fields::Named;
use crate::engine::names::{EnvName, NodeName};
use crate::service::nodes::changes::{change_node, change_nodes};
use crate::service::{Error, Operate, Permit, Read, Redacted, Result, environments};
use crate::wire::Paging;
use crate::wire::nodes::changes::{Action, ChangeRequest, MAX_NODES_A_CHANGE, NewPin, NodeChange};
use crate::wording::words;

const DURATIONS: [(&str, &str); 6] = [
    ("3600", "1 hour"),
    ("14400", "4 hours"),
    ("86400", "1 day"),
    ("604800", "7 days"),
    ("2592000", "30 days"),
    ("", "No end"),
];
const USUAL_DURATION: &str = "86400";
const MOST_SUGGESTIONS: usize = 500;
const EXAMPLES: usize = 4;

/// The inputs of every form that pins.
#[derive(Template)]
#[template(path = "pin_fields.html", config = "src/console/askama.toml")]
pub struct PinFields {
    pub environment: String,
    reason: String,
    /// Each with its label, and whether it is chosen.
    durations: [(&'static str, &'static str, bool); 6],
    deployed: Vec<EnvName>,
}

impl HtmlSafe for PinFields {}

impl PinFields {
    /// For those who may pin.
    pub async fn offered(permit: &Permit<Read>) -> Result<Option<Self>> {
        if !permit.may::<Operate>() {
            return Ok(None);
        }
        Self::blank(permit).await.map(Some)
    }

    async fn blank(permit: &Permit<Read>) -> Result<Self> {
        let paging = Paging {
            limit: Some(MOST_SUGGESTIONS),
            cursor: None,
        };
        let deployed = environments::lists::list(permit, &paging).await?;
        Ok(Self {
            environment: String::new(),
            reason: String::new(),
            durations: durations(USUAL_DURATION),
            deployed: deployed.items.iter().map(|it| it.name.clone()).collect(),
        })
    }

    fn filled(self, fields: &Fields) -> Self {
        Self {
            environment: fields.text("environment").to_owned(),
            reason: fields.text("reason").to_owned(),
            durations: durations(fields.text("seconds")),
            ..self
        }
    }
}

fn durations(chosen: &str) -> [(&'static str, &'static str, bool); 6] {
    DURATIONS.map(|(seconds, label)| (seconds, label, seconds == chosen))
}

struct Route {
    from: Env,
    to: Env,
    stays: bool,
    count: String,
    examples: String,
}

/// What a pin would do, or why it cannot be done.
#[derive(Template)]
#[template(path = "pin.html", config = "src/console/askama.toml")]
struct Review<'a> {
    heading: String,
    fields: &'a Fields,
    /// Once reviewed, the nodes go by name, so that exactly those are pinned.
    names: String,
    rule: &'a str,
    back_href: String,
    inputs: PinFields,
    routes: Vec<Route>,
    notice: Option<Notice>,
    offers_replace: bool,
}

fn is_by_rule(fields: &Fields) -> bool {
    fields.text("scope") == "all"
}

fn request(fields: &Fields) -> Result<ChangeRequest> {
    let is_by_rule = is_by_rule(fields);
    let names = fields
        .all("name")
        .flat_map(str::split_whitespace)
        .filter(|_| !is_by_rule)
        .take(MAX_NODES_A_CHANGE + 1);
    let names = names
        .map(str::parse)
        .collect::<std::result::Result<Vec<NodeName>, _>>()?;
    let pin = NewPin {
        environment: fields
            .parsed("environment")?
            .ok_or_else(|| Error::invalid("the pin needs an environment"))?,
        reason: None,
        expires_at: None,
        expires_in: fields.number("seconds")?,
        starts_at: None,
        until_deleted: false,
    };
    if names.is_empty() && !is_by_rule {
        return Err(Error::invalid("no node is selected")
            .remedy("go back and tick some, or choose every match"));
    }
    Ok(ChangeRequest {
        action: Some(Action::Pin(pin)),
        names,
        query: is_by_rule.then(|| fields.text("rule").to_owned()),
        reason: fields.given("reason"),
        dry_run: !fields.has("confirm"),
        replace: fields.has("replace"),
        ..ChangeRequest::default()
    })
}

fn routes(items: &[NodeChange]) -> Vec<Route> {
    let mut routes: BTreeMap<_, Vec<&NodeName>> = BTreeMap::new();
    for item in items {
        routes
            .entry((&item.before.environment, &item.after.environment))
            .or_default()
            .push(&item.name);
    }
    let route =
        |((from, to), names): ((&Option<EnvName>, &Option<EnvName>), Vec<&NodeName>)| Route {
            from: Env::of(from.as_ref()),
            to: Env::of(to.as_ref()),
            stays: from == to,
            count: Number(names.len() as u64).of("node"),
            examples: words::first_few(&names, EXAMPLES, names.len() as u64),
        };
    routes.into_iter().map(route).collect()
}

fn advises(error: &Error, flag: &str) -> bool {
    let remedy = error.remedy.as_deref();
    remedy.is_some_and(|remedy| remedy.contains(flag))
}

/// The service's remedies name the command line's flags.
fn for_pages(error: &Error) -> Error {
    match error.clone() {
        error if advises(&error, "--replace") => {
            error.remedy("ask them, or tick the box below to replace their pin")
        }
        error if advises(&error, "--allow-new") => {
            error.remedy("if it really is a new node, use `holdfast pin --allow-new`")
        }
        error => error,
    }
}

impl<'a> Review<'a> {
    fn of_effect(
        fields: &'a Fields,
        inputs: PinFields,
        back_href: String,
        items: &[NodeChange],
    ) -> Self {
        let names: Vec<&str> = items.iter().map(|item| item.name.as_str()).collect();
        Self {
            heading: format!("Pin {}", Number(items.len() as u64).of("node")),
            fields,
            names: names.join(" "),
            rule: "",
            back_href,
            inputs,
            routes: routes(items),
            notice: None,
            offers_replace: false,
        }
    }

    fn of_refusal(fields: &'a Fields, inputs: PinFields, back_href: String, error: &Error) -> Self {
        Self {
            heading: "Nothing was pinned".to_owned(),
            fields,
            names: Vec::from_iter(fields.all("name")).join(" "),
            rule: if is_by_rule(fields) {
                fields.text("rule")
            } else {
                ""
            },
            back_href,
            inputs,
            routes: Vec::new(),
            notice: Some(Notice::of(&for_pages(error))),
            offers_replace: fields.has("replace") || advises(error, "--replace"),
        }
    }
}

pub async fn pin(
    permit: Permit<Read>,
    operator: Permit<Operate>,
    Form(fields, _memory): LargeForm,
) -> Result<Response> {
    let node_page = fields
        .parsed::<NodeName>("node")?
        .map(|name| format!("/console/nodes/{name}"));
    let changing = async { change_nodes(&operator, request(&fields)?).await };
    let query = fields.text("query");
    let effect = match changing.await.map(Redacted::into_inner) {
        Ok(report) if !report.dry_run => {
            let count = report.items.len().to_string();
            let target = match node_page {
                Some(page) => link(&page, &[("done", "pin")]),
                None => link("/console/nodes", &[("query", query), ("pinned", &count)]),
            };
            return Ok(Redirect::to(&target).into_response());
        }
        Ok(report) if report.items.is_empty() => {
            Err(Error::invalid("no node matches any more").remedy("go back and search again"))
        }
        other => other.map(|report| report.items),
    };
    let inputs = PinFields::blank(&permit).await?.filled(&fields);
    let back_href = node_page.unwrap_or_else(|| search_link(query));
    let review = match &effect {
        Ok(items) => Review::of_effect(&fields, inputs, back_href, items),
        Err(error) => Review::of_refusal(&fields, inputs, back_href, error),
    };
    Frame::new(&permit, "Nodes", &review.heading).refusing(&review, effect.err())
}

async fn undo(
    permit: &Permit<Operate>,
    name: NodeName,
    form: Form,
    action: Action,
    done: &str,
) -> Result<Redirect> {
    let change = change_node(permit, name.as_str(), action, form.0.given("reason")).await?;
    let done = if change.changed { done } else { "nothing" };
    Ok(Redirect::to(&format!("/console/nodes/{name}?done={done}")))
}

pub async fn unpin(Named(name): Named, permit: Permit<Operate>, form: Form) -> Result<Redirect> {
    undo(&permit, name, form, Action::Unpin, "unpin").await
}

pub async fn release(Named(name): Named, permit: Permit<Operate>, form: Form) -> Result<Redirect> {
    undo(&permit, name, form, Action::Release, "release").await
}
