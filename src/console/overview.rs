//! Where the fleet is, how it has moved, and what needs attention.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::response::Response;
use chrono::TimeDelta;

use super::audit;
use super::census::{Census, KeptCensus, Measure};
use super::charts::MovesChart;
use super::environments::Health;
use super::fields::Fields;
use super::flash::Flash;
use super::frame::Frame;
use super::parts::{Figure, Sentence, When};
use super::rollouts::{self, Summary};
use crate::engine::names::NodeName;
use crate::engine::rollouts::progress::RolloutState;
use crate::service;
use crate::service::nodes::overview;
use crate::service::policy::versions;
use crate::service::{Permit, Read, Result};
use crate::wire::events::EventFilter;
use crate::wire::events::kinds::EventKind;
use crate::wording::words;

const MOST_ENVIRONMENTS: usize = 8;
const MOST_ROLLOUTS: usize = 5;
const RECENT_CHANGES: usize = 6;
/// What people and holds did, as opposed to what followed from it.
const NOTABLE_KINDS: [EventKind; 17] = {
    use EventKind::*;
    [
        PolicyApplied,
        RolloutAdvanced,
        RolloutCompleted,
        RolloutHalted,
        RolloutRolledBack,
        PinSet,
        PinRemoved,
        PinExpired,
        FreezeSet,
        FreezeRemoved,
        FreezeExpired,
        AssignmentSet,
        AssignmentRemoved,
        NodeHeld,
        NodeReleased,
        NodeForgotten,
        EnvironmentsSynced,
    ]
};

struct Period {
    key: &'static str,
    label: &'static str,
    step: TimeDelta,
    steps: u16,
}

const fn period(key: &'static str, label: &'static str, step: TimeDelta, steps: u16) -> Period {
    Period {
        key,
        label,
        step,
        steps,
    }
}

static PERIODS: [Period; 4] = [
    period("5m", "5 minutes", TimeDelta::seconds(10), 30),
    period("60m", "60 minutes", TimeDelta::minutes(2), 30),
    period("24h", "24 hours", TimeDelta::hours(1), 24),
    period("30d", "30 days", TimeDelta::days(1), 30),
];

const FIGURES: [(&str, Measure); 6] = [
    ("Nodes", Measure::Nodes),
    ("By a rule", Measure::ByRule),
    ("Assigned", Measure::Assigned),
    ("Pinned", Measure::Pinned),
    ("Frozen", Measure::Frozen),
    ("About to move", Measure::Moving),
];

/// Each with its title, its tone and what to do.
const CONCERNS: [(Measure, &str, &str, &str); 10] = [
    (
        Measure::Failing,
        "Failing",
        "bad",
        "The last real run failed or did not compile. Each node's page says since when.",
    ),
    (
        Measure::Flipping,
        "Flipping",
        "bad",
        "The agent keeps restarting in another environment. Each node's page has the likely cause.",
    ),
    (
        Measure::Strayed,
        "Strayed",
        "warn",
        "They applied another environment than they were served. Look for a cached catalog or another classifier.",
    ),
    (
        Measure::Held,
        "Held",
        "bad",
        "Rules would send these in circles. Make the facts agree, then release.",
    ),
    (
        Measure::Undeployed,
        "In a deleted environment",
        "bad",
        "The environment is no longer deployed. Move them, or deploy it again.",
    ),
    (
        Measure::UnknownClass,
        "With an unknown class",
        "bad",
        "Their environment lacks a class, a parameter or a state that they get.",
    ),
    (
        Measure::Silent,
        "Silent",
        "warn",
        "Not seen for a day. Check the agent, or forget the node.",
    ),
    (
        Measure::WithoutFacts,
        "Without facts",
        "warn",
        "Rules on facts cannot match. Run `holdfast doctor` on the compiler.",
    ),
    (
        Measure::ExpiringPins,
        "Expiring pins",
        "info",
        "These end within a day, and the nodes fall back to their rules.",
    ),
    (
        Measure::OldPins,
        "Old pins",
        "info",
        "Set more than 7 days ago. Unpin, or make it an assignment.",
    ),
];

struct Concern<'a> {
    title: &'static str,
    advice: Sentence,
    tone: &'static str,
    figure: Figure,
    examples: &'a [NodeName],
}

#[derive(Template)]
#[template(path = "overview.html", config = "src/console/askama.toml")]
struct Page<'a> {
    is_empty: bool,
    counted: Option<When>,
    policy_version: i64,
    figures: [(&'static str, Figure); 6],
    health: Health,
    has_more_environments: bool,
    moves: MovesChart,
    period: &'static Period,
    periods: &'static [Period],
    concerns: Vec<Concern<'a>>,
    all_clear: String,
    rollouts: Vec<Summary>,
    recent: Vec<audit::Entry>,
}

fn concerns(census: &Census) -> impl Iterator<Item = Concern<'_>> {
    CONCERNS
        .into_iter()
        .map(|(measure, title, tone, advice)| Concern {
            title,
            advice: Sentence::new(advice),
            tone,
            figure: census.figure(measure, None),
            examples: census.examples(measure, None),
        })
}

/// A new server starts with the shortest period that holds all its past.
async fn period_for(permit: &Permit<Read>, fields: &Fields) -> Result<&'static Period> {
    let [young @ .., usual, _] = &PERIODS;
    let age = overview::first_event(permit)
        .await?
        .map_or(TimeDelta::MAX, |at| permit.now() - at);
    let fitting = young
        .iter()
        .find(|period| age < period.step * (period.steps - 1).into());
    let asked = PERIODS
        .iter()
        .find(|period| period.key == fields.text("period"));
    Ok(asked.or(fitting).unwrap_or(usual))
}

pub async fn show(
    permit: Permit<Read>,
    Extension(kept): Extension<Arc<KeptCensus>>,
    fields: Fields,
    flash: Flash,
) -> Result<Response> {
    let (now, census) = (permit.now(), kept.get(&permit, &fields).await?);
    let period = period_for(&permit, &fields).await?;
    let moves = overview::moves(&permit, period.step, period.steps).await?;
    let notable = EventFilter {
        kind: Some(NOTABLE_KINDS.map(EventKind::as_str).join(",")),
        limit: Some(RECENT_CHANGES),
        ..EventFilter::default()
    };
    let recent = service::events::list(&permit, &notable).await?;
    let (concerns, clear): (Vec<_>, Vec<_>) =
        concerns(&census).partition(|it| it.figure.count.0 > 0);
    let environments = census.environments();
    let open = rollouts::summaries(&permit).await?.into_iter();
    let page = Page {
        is_empty: environments.is_empty(),
        counted: census.taken_at.map(|at| When::new(at, now)),
        policy_version: versions::version_in_force(&permit).await?,
        figures: FIGURES.map(|(label, measure)| (label, census.figure(measure, None))),
        health: Health::of(
            &census,
            &environments[..environments.len().min(MOST_ENVIRONMENTS)],
        ),
        has_more_environments: environments.len() > MOST_ENVIRONMENTS,
        moves: MovesChart::new(&moves),
        period,
        periods: &PERIODS,
        concerns,
        all_clear: words::joined(clear.iter().map(|concern| concern.title.to_lowercase())),
        rollouts: open
            .filter(|it| it.state != RolloutState::Complete)
            .take(MOST_ROLLOUTS)
            .collect(),
        recent: recent
            .items
            .iter()
            .map(|event| audit::Entry::new(event, now))
            .collect(),
    };
    Frame::new(&permit, "Overview", "Overview")
        .after(flash)
        .around(&page)
}
