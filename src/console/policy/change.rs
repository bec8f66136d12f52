//! Edit, plan, apply. What is applied is the text that was planned, and only over the version it was planned against.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::heading::Heading;
use crate::console::fields::{Fields, Form, LargeForm};
use crate::console::frame::Frame;
use crate::console::parts::{Diff, Env, Notice, Number, Sentence, printable};
use crate::engine::names::NodeName;
use crate::service::policy::{apply, plan, versions};
use crate::service::{Deploy, Error, Permit, Proposal, Read, Result};
use crate::wire::policy::{Plan, PlannedChange, PlannedMove, Tally};
use crate::wording::{code, rollouts, words};

const MOST_ROWS: usize = 100;
const EXAMPLES: usize = 3;

#[derive(Template)]
#[template(path = "policy_edit.html", config = "src/console/askama.toml")]
struct Editor<'a> {
    heading: Heading,
    document: &'a str,
    /// The version that the editing began with.
    based_on: String,
    is_redacted: bool,
    notice: Option<Notice>,
}

struct Row {
    count: Number,
    route: Option<(Env, Env)>,
    what: String,
    examples: Vec<NodeName>,
    more: Number,
}

impl Row {
    fn new(nodes: &Tally, route: Option<(Env, Env)>, what: String) -> Self {
        let examples: Vec<_> = nodes.examples.iter().take(EXAMPLES).cloned().collect();
        Self {
            count: Number(nodes.count),
            more: Number(nodes.count.saturating_sub(examples.len() as u64)),
            route,
            what,
            examples,
        }
    }
}

struct Section {
    title: &'static str,
    rows: Vec<Row>,
    left_out: usize,
}

fn sections(plan: &Plan) -> Vec<Section> {
    fn section<T>(title: &'static str, all: &[T], row: impl Fn(&T) -> Row) -> Section {
        Section {
            title,
            rows: all.iter().take(MOST_ROWS).map(row).collect(),
            left_out: all.len().saturating_sub(MOST_ROWS),
        }
    }
    let moving = |step: &PlannedMove, how| {
        let route = (Env::of(step.from.as_ref()), Env::of(step.to.as_ref()));
        Row::new(&step.nodes, Some(route), how)
    };
    let changing = |change: &PlannedChange| {
        let what = format!("{} {}", words::item(&change.item), words::effect(change));
        let what = printable(&what);
        Row::new(&change.nodes, None, what)
    };
    let all = [
        section("Moves", &plan.moves, |step| {
            let source = words::source(step.source, step.group.as_deref());
            moving(step, format!("by {source}"))
        }),
        section("Classes, parameters and states", &plan.changes, changing),
        section("Moves that do not happen", &plan.masks, |step| {
            moving(step, format!("kept by {}", step.source.as_str()))
        }),
        section(
            "Changes that freezes prevent",
            &plan.masked_changes,
            changing,
        ),
    ];
    all.into_iter()
        .filter(|section| !section.rows.is_empty())
        .collect()
}

#[derive(Template)]
#[template(path = "policy_plan.html", config = "src/console/askama.toml")]
struct PlanPage<'a> {
    heading: Heading,
    document: &'a str,
    restored: Option<i64>,
    based_on: &'a str,
    /// Someone applied another version during the editing.
    is_overtaken: bool,
    base_version: i64,
    figures: [(&'static str, Number); 4],
    sections: Vec<Section>,
    warnings: Vec<Sentence>,
    /// Absent if the document is the one in force.
    diff: Option<Diff>,
    may_deploy: bool,
}

fn document(fields: &Fields) -> &str {
    fields.all("document").next().unwrap_or_default()
}

fn proposal(fields: &Fields) -> Result<Proposal> {
    Ok(match fields.number("version")? {
        Some(version) => Proposal::Version(version),
        None => Proposal::Document(document(fields).to_owned().into()),
    })
}

/// A text area has no line numbers, so this shows the line that a message names, with the two before it.
fn excerpt(document: &str, message: &str) -> Option<String> {
    let mut digits = message
        .split_once("line ")?
        .1
        .split(|character: char| !character.is_ascii_digit());
    let named: usize = digits.next()?.parse().ok()?;
    let lines = (1..=named)
        .zip(document.lines())
        .skip(named.saturating_sub(3));
    let shown: Vec<_> = lines
        .map(|(number, line)| format!("{number:>4} | {}", printable(line)))
        .collect();
    (!shown.is_empty()).then(|| shown.join("\n"))
}

/// Hands the text back with the error, so that no work is lost.
async fn back_to_editor(permit: &Permit<Read>, fields: &Fields, error: Error) -> Result<Response> {
    if fields.has("version") {
        return Err(error);
    }
    let pointer = error
        .pointer
        .clone()
        .or_else(|| excerpt(document(fields), &error.detail));
    let error = Error { pointer, ..error };
    let editor = Editor {
        heading: Heading::new("Edit", versions::version_in_force(permit).await?),
        document: document(fields),
        based_on: fields.text("based_on").to_owned(),
        is_redacted: false,
        notice: Some(Notice::of(&error)),
    };
    Frame::new(permit, "Policy", "Edit the policy").refusing(&editor, Some(error))
}

pub async fn edit(permit: Permit<Read>) -> Result<Response> {
    let policy = versions::show(&permit, None, false).await?;
    let editor = Editor {
        heading: Heading::new("Edit", policy.version),
        document: &policy.text,
        based_on: policy.version.to_string(),
        is_redacted: policy.is_redacted,
        notice: None,
    };
    Frame::new(&permit, "Policy", "Edit the policy").around(&editor)
}

pub async fn plan(permit: Permit<Read>, Form(fields, _memory): LargeForm) -> Result<Response> {
    let plan = match plan::plan(&permit, proposal(&fields)?, None).await {
        Ok(plan) => plan,
        Err(error) => return back_to_editor(&permit, &fields, error).await,
    };
    let unmatched = &plan.unmatched_groups;
    let unmatched = (!unmatched.is_empty()).then(|| {
        let names = unmatched.iter().map(|name| format!("`{name}`"));
        format!(
            "no node matches {}",
            words::first_few(names, 10, unmatched.len() as u64)
        )
    });
    let restored = fields.number("version")?;
    let page = PlanPage {
        heading: Heading::new(restored.map_or("Edit", |_| "History"), plan.base_version),
        document: document(&fields),
        restored,
        based_on: fields.text("based_on"),
        is_overtaken: fields.number("based_on")?.is_some_and(|version: i64| {
            version < plan.unchanged_since.unwrap_or(plan.base_version)
        }),
        base_version: plan.base_version,
        figures: [
            ("Would move", Number(plan.moved)),
            ("Would stay, but change", Number(plan.changed)),
            ("Kept from moving", Number(plan.masked)),
            ("Nodes examined", Number(plan.nodes)),
        ],
        sections: sections(&plan),
        warnings: (plan.exposure.iter().cloned())
            .chain(plan.unknown.iter().map(code::unknown))
            .chain(
                plan.rollouts
                    .iter()
                    .map(|it| format!("the roll-out `{}` {}", it.group, rollouts::planned(it))),
            )
            .chain(
                plan.warnings
                    .iter()
                    .skip(plan.exposure.iter().len())
                    .cloned(),
            )
            .chain(unmatched)
            .map(|warning| Sentence::new(&warning))
            .collect(),
        diff: (!plan.diff.is_empty()).then(|| Diff::of(&plan.diff)),
        may_deploy: permit.may::<Deploy>(),
    };
    Frame::new(&permit, "Policy", "Plan").around(&page)
}

pub async fn apply(
    permit: Permit<Read>,
    deployer: Permit<Deploy>,
    Form(fields, _memory): LargeForm,
) -> Result<Response> {
    let base = fields
        .number("base_version")?
        .ok_or_else(|| Error::malformed("there is no plan to apply").remedy("plan first"))?;
    let reason = fields.given("reason");
    let version = match apply::apply(&deployer, proposal(&fields)?, Some(base), reason).await {
        Ok(applied) => applied.version,
        Err(error) => return back_to_editor(&permit, &fields, error).await,
    };
    Ok(Redirect::to(&format!("/console/policy?applied={version}")).into_response())
}
