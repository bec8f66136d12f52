//! Roll-outs: their steps, what each waits for, and their controls.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::response::Response;
use chrono::{DateTime, Utc};

use super::charts::Meter;
use super::fields::{Fields, Form, equals, link};
use super::flash::{self, Flash};
use super::frame::Frame;
use super::parts::{Figure, Notice, Sentence, When, printable};
use crate::engine::rollouts::progress::{RolloutCommand, RolloutState};
use crate::engine::rollouts::terms::OnFailure;
use crate::service::nodes::search;
use crate::service::{DeployPart, Error, ErrorKind, Permit, Read, Result, rollouts};
use crate::wire::code::WriteOptions;
use crate::wire::rollouts::RolloutSummary;
use crate::wire::{MAX_PAGE_SIZE, Paging};
use crate::wording::rollouts::{standing, step_name};

/// Each with its label, and the states in which it does something.
const CONTROLS: [(RolloutCommand, &str, &[RolloutState]); 5] = {
    use RolloutState::*;
    [
        (RolloutCommand::Pause, "Pause", &[Running]),
        (RolloutCommand::Resume, "Resume", &[Paused, Halted]),
        (
            RolloutCommand::Advance,
            "Skip to the next step",
            &[Running, Paused],
        ),
        (
            RolloutCommand::Restart,
            "Start again",
            &[Halted, RolledBack, Complete],
        ),
        (
            RolloutCommand::Abort,
            "Roll back",
            &[Running, Paused, Halted, Complete],
        ),
    ]
};

/// One roll-out in a list.
#[derive(Template)]
#[template(path = "rollout_summary.html", config = "src/console/askama.toml")]
pub struct Summary {
    pub group: String,
    pub href: String,
    pub state: RolloutState,
    pub standing: String,
    pub tone: &'static str,
    meter: Meter,
    actor: String,
    when: When,
    reason: Option<String>,
}

impl HtmlSafe for Summary {}

fn address(group: &str) -> String {
    link("/console/rollout", &[("group", group)])
}

impl Summary {
    fn of(rollout: &RolloutSummary, now: DateTime<Utc>) -> Self {
        Self {
            group: rollout.group.clone(),
            href: address(&rollout.group),
            state: rollout.state,
            standing: standing(rollout.state, rollout.percent),
            tone: match rollout.state {
                RolloutState::Running => "info",
                RolloutState::Paused => "warn",
                RolloutState::Halted | RolloutState::RolledBack => "bad",
                RolloutState::Complete => "good",
            },
            meter: Meter::new((rollout.percent * 100.0) as u64, 10_000),
            actor: rollout.changed_by.actor.clone(),
            when: When::new(rollout.changed_by.at, now),
            reason: rollout.changed_by.reason.as_deref().map(printable),
        }
    }
}

/// Those that have stopped come first, and the complete ones last.
pub async fn summaries(permit: &Permit<Read>) -> Result<Vec<Summary>> {
    let whole = Paging {
        limit: Some(MAX_PAGE_SIZE),
        cursor: None,
    };
    let all = rollouts::list(permit, &whole).await?;
    let mut all = Vec::from_iter(all.items.iter().map(|it| Summary::of(it, permit.now())));
    all.sort_by_key(|it| (it.state == RolloutState::Complete, it.state.is_watching()));
    Ok(all)
}

#[derive(Template)]
#[template(path = "rollouts.html", config = "src/console/askama.toml")]
struct List {
    rollouts: Vec<Summary>,
}

pub async fn list(permit: Permit<Read>) -> Result<Response> {
    let rollouts = summaries(&permit).await?;
    Frame::new(&permit, "Roll-outs", "Roll-outs").around(&List { rollouts })
}

struct Step {
    percent: f64,
    /// `done`, `current` or `ahead`.
    place: &'static str,
    nodes: Figure,
    good: Figure,
    failed: Figure,
    meter: Meter,
}

async fn steps(permit: &Permit<Read>, rollout: &RolloutSummary) -> Result<Vec<Step>> {
    let [good, failed] =
        ["rollout.good", "rollout.failed"].map(|path| equals(path, &rollout.group));
    let rules = rollout.terms.steps.iter().flat_map(|percent| {
        let step = equals("rollout.step", &step_name(&rollout.group, *percent));
        [
            step.clone(),
            format!("{step} and {good}"),
            format!("{step} and {failed}"),
        ]
    });
    let rules = Vec::from_iter(rules);
    let tallies = search::tally(permit, rules.clone(), None).await?;
    let figures = Vec::from_iter(
        rules
            .iter()
            .zip(&tallies.total)
            .map(|(rule, it)| Figure::of(rule, it.count)),
    );
    let current = rollout
        .terms
        .steps
        .iter()
        .rfind(|it| **it <= rollout.percent);
    let step = |(percent, [nodes, good, failed]): (&f64, &[Figure; 3])| Step {
        percent: *percent,
        place: match current {
            Some(current) if current == percent && rollout.state != RolloutState::Complete => {
                "current"
            }
            Some(current) if current >= percent => "done",
            _ => "ahead",
        },
        meter: Meter::new(good.count.0, nodes.count.0),
        nodes: nodes.clone(),
        good: good.clone(),
        failed: failed.clone(),
    };
    Ok(rollout
        .terms
        .steps
        .iter()
        .zip(figures.as_chunks().0)
        .map(step)
        .collect())
}

#[derive(Template)]
#[template(path = "rollout.html", config = "src/console/askama.toml")]
struct Page<'a> {
    summary: Summary,
    rollout: &'a RolloutSummary,
    notice: Option<Notice>,
    waiting_for: Vec<Sentence>,
    awaited_href: String,
    rolls_back: bool,
    steps: Vec<Step>,
    /// Each with its label. Empty for a visitor who may not steer it.
    controls: Vec<(&'static str, &'static str)>,
    reason: &'a str,
    offers_unknown: bool,
}

async fn page(
    permit: &Permit<Read>,
    fields: &Fields,
    flash: Flash,
    error: Option<Error>,
) -> Result<Response> {
    let group = fields.all("group").next().unwrap_or_default();
    let rollout = rollouts::status(permit, group).await?;
    let may_steer = rollouts::check_steering(permit, group).await.is_ok();
    let controls = CONTROLS
        .iter()
        .filter(|(_, _, states)| may_steer && states.contains(&rollout.state));
    let page = Page {
        summary: Summary::of(&rollout, permit.now()),
        rollout: &rollout,
        notice: error.as_ref().map(Notice::of),
        waiting_for: rollout
            .waiting_for
            .iter()
            .map(|it| Sentence::new(it))
            .collect(),
        awaited_href: link(
            "/console/nodes",
            &[("query", &equals("rollout.awaited", group))],
        ),
        rolls_back: rollout.terms.on_failure == OnFailure::RollBack,
        steps: steps(permit, &rollout).await?,
        controls: controls
            .map(|(command, label, _)| (command.as_str(), *label))
            .collect(),
        reason: fields.text("reason"),
        offers_unknown: error
            .as_ref()
            .is_some_and(|it| it.advises("--allow-unknown")),
    };
    Frame::new(permit, "Roll-outs", group)
        .after(flash)
        .refusing(&page, error)
}

pub async fn show(permit: Permit<Read>, fields: Fields, flash: Flash) -> Result<Response> {
    page(&permit, &fields, flash, None).await
}

pub async fn steer(
    permit: Permit<Read>,
    deployer: Permit<DeployPart>,
    fields: Form,
) -> Result<Response> {
    let group = fields.all("group").next().unwrap_or_default();
    let command = CONTROLS
        .iter()
        .map(|it| it.0)
        .find(|it| it.as_str() == fields.text("command"));
    let command = command.ok_or_else(|| Error::malformed("the form names no command"))?;
    let options = WriteOptions {
        reason: fields.given("reason"),
        allow_unknown: fields.has("allow_unknown"),
    };
    let mut outcome = rollouts::steer(
        &deployer,
        (group, command),
        options,
        fields.instant("seen")?,
    )
    .await;
    if outcome
        .as_ref()
        .is_err_and(|it| it.kind == ErrorKind::PolicyChanged)
    {
        let now = rollouts::status(&permit, group).await?;
        let is_as_asked = match command {
            RolloutCommand::Abort => now.state == RolloutState::RolledBack,
            RolloutCommand::Advance => now.state != RolloutState::RolledBack,
            _ => now.state == RolloutState::Running,
        };
        let last = &now.changed_by;
        if is_as_asked
            && last.reason == fields.given("reason")
            && flash::is_double_click(&permit, &last.actor, last.at)
        {
            outcome = Ok(now);
        }
    }
    match outcome {
        Ok(now) => Ok(flash::done(
            &address(group),
            format!("The roll-out is {}.", standing(now.state, now.percent)),
        )),
        Err(error) if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Forbidden) => {
            Err(error)
        }
        Err(error) => page(&permit, &fields, Flash(None), Some(error)).await,
    }
}
