//! Where the fleet is, how it has moved, and what needs attention.

use std::cmp::Reverse;

use askama::Template;
use axum::response::Response;
use chrono::{DateTime, TimeDelta, Utc};

use super::audit;
use super::charts::{Meter, MovesChart};
use super::fields::{Fields, link, search_for, search_link};
use super::frame::Frame;
use super::parts::{Env, Number, Sentence};
use crate::engine::names::NodeName;
use crate::engine::status::Source;
use crate::service;
use crate::service::nodes::overview::{self, NodeSample};
use crate::service::{Overview, PIN_ENDS_SOON, PIN_IS_OLD, Permit, Read, Result};
use crate::wire::events::EventFilter;
use crate::wire::events::kinds::EventKind;
use crate::wording::{time, words};

const MOST_BARS: usize = 10;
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

struct Bar {
    env: Env,
    href: String,
    count: Number,
    share: String,
    meter: Meter,
}

struct Concern {
    title: &'static str,
    advice: Sentence,
    tone: &'static str,
    count: Number,
    href: String,
    /// Each with a remark, which may be empty.
    examples: Vec<(NodeName, String)>,
}

#[derive(Template)]
#[template(path = "overview.html", config = "src/console/askama.toml")]
struct Page {
    nodes: Number,
    policy_version: i64,
    /// Each with its number and address.
    figures: Vec<(&'static str, Number, String)>,
    bars: Vec<Bar>,
    moves: MovesChart,
    moves_href: String,
    period: &'static Period,
    periods: &'static [Period],
    concerns: Vec<Concern>,
    all_clear: String,
    recent: Vec<audit::Entry>,
}

fn bars(overview: &Overview) -> Vec<Bar> {
    let mut all = Vec::from_iter(&overview.environments);
    all.sort_by_key(|(_, count)| Reverse(**count));
    let largest = all.first().map_or(0, |(_, count)| **count);
    let bar = |env, href, count: u64| {
        let share = match count * 100 / overview.nodes.max(1) {
            0 => "<1%".to_owned(),
            whole => format!("{whole}%"),
        };
        Bar {
            env,
            href,
            count: Number(count),
            share,
            meter: Meter::new(count, largest),
        }
    };
    let is_cut = all.len() > MOST_BARS;
    let (shown, rest) = all.split_at(if is_cut { MOST_BARS - 1 } else { all.len() });
    let mut bars = Vec::from_iter(shown.iter().map(|&(name, &count)| match name {
        Some(name) => bar(Env::named(name), search_for("served", name.as_str()), count),
        None => bar(Env::grey("none yet"), search_link("served is null"), count),
    }));
    if is_cut {
        let named: Vec<_> = shown.iter().filter_map(|(name, _)| name.as_ref()).collect();
        let mut rule = format!("not served in {}", serde_json::json!(named));
        if named.len() < shown.len() {
            rule += " and served is not null";
        }
        let label = Env::grey(format!("{} others", Number(rest.len() as u64)));
        let count = rest.iter().map(|(_, count)| **count).sum();
        bars.push(bar(label, search_link(&rule), count));
    }
    bars
}

fn concerns(
    overview: &Overview,
    [failing, flipping, strayed]: &[NodeSample; 3],
    now: DateTime<Utc>,
) -> Vec<Concern> {
    let concern = |sample: &NodeSample, title, tone, href, advice: &str| {
        let examples = sample.examples.iter().map(|(name, pin)| {
            let remark = pin.as_ref().map(|pin| {
                match pin.expires_at.filter(|end| *end - now < PIN_ENDS_SOON) {
                    Some(end) => format!("{}, ends {}", pin.owner, time::relative(end, now)),
                    None => format!("{}, {}", pin.owner, time::relative(pin.created_at, now)),
                }
            });
            (name.clone(), remark.unwrap_or_default())
        });
        Concern {
            title,
            advice: Sentence::new(advice),
            tone,
            count: Number(sample.count),
            href,
            examples: examples.collect(),
        }
    };
    let warned = |kind| search_for("warning", kind);
    let pins = || search_for("source", "pin");
    let old = format!(
        "Set more than {} days ago. Unpin, or make it an assignment.",
        PIN_IS_OLD.num_days()
    );
    vec![
        concern(
            failing,
            "Failing",
            "bad",
            warned("failing"),
            "The last real run failed or did not compile. Each node's page says since when.",
        ),
        concern(
            flipping,
            "Flipping",
            "bad",
            warned("flipping"),
            "The agent keeps restarting in another environment. Each node's page has the likely cause.",
        ),
        concern(
            strayed,
            "Strayed",
            "warn",
            warned("strayed"),
            "They applied another environment than they were served. Look for a cached catalog or another classifier.",
        ),
        concern(
            &overview.held,
            "Held",
            "bad",
            warned("held"),
            "Rules would send these in circles. Make the facts agree, then release.",
        ),
        concern(
            &overview.undeployed,
            "In a deleted environment",
            "bad",
            warned("undeployed"),
            "The environment is no longer deployed. Move them, or deploy it again.",
        ),
        concern(
            &overview.silent,
            "Silent",
            "warn",
            search_for("status", "silent"),
            "Not seen for a day. Check the agent, or forget the node.",
        ),
        concern(
            &overview.without_facts,
            "Without facts",
            "warn",
            warned("no_facts"),
            "Rules on facts cannot match. Run `holdfast doctor` on the compiler.",
        ),
        concern(
            &overview.ending_pins,
            "Expiring pins",
            "info",
            pins(),
            "These end within a day, and the nodes fall back to their rules.",
        ),
        concern(&overview.old_pins, "Old pins", "info", pins(), &old),
    ]
}

pub async fn show(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let now = permit.now();
    let overview = overview::overview(&permit).await?;
    // A new server starts with the shortest period that holds all its past.
    let [young @ .., usual, _] = &PERIODS;
    let age = overview.first_event.map_or(TimeDelta::MAX, |at| now - at);
    let fitting = young
        .iter()
        .find(|period| age < period.step * (period.steps - 1).into());
    let asked = PERIODS
        .iter()
        .find(|period| period.key == fields.text("period"));
    let period = asked.or(fitting).unwrap_or(usual);
    let moves = overview::moves(&permit, period.step, period.steps).await?;
    let notable = EventFilter {
        kind: Some(NOTABLE_KINDS.map(EventKind::as_str).join(",")),
        limit: Some(RECENT_CHANGES),
        ..EventFilter::default()
    };
    let recent = service::events::list(&permit, &notable).await?;

    let by_source = |label, source: Source| {
        let count = overview.sources.get(&source).copied().unwrap_or(0);
        (label, Number(count), search_for("source", source.as_str()))
    };
    let by_runs = overview::run_warnings(&permit).await?;
    let (concerns, clear): (Vec<_>, Vec<_>) = concerns(&overview, &by_runs, now)
        .into_iter()
        .partition(|concern| concern.count.0 > 0);
    let moved = EventKind::NodeMoved.as_str();
    let entry = |event| audit::Entry::new(event, now);
    let page = Page {
        nodes: Number(overview.nodes),
        policy_version: overview.policy_version,
        figures: [
            ("Nodes", Number(overview.nodes), search_link("")),
            by_source("By default", Source::Default),
            by_source("By a rule", Source::Rule),
            by_source("Assigned", Source::Assignment),
            by_source("Pinned", Source::Pin),
            by_source("Held", Source::Hold),
        ]
        .into_iter()
        .chain(Some(by_source("Frozen", Source::Freeze)).filter(|(_, count, _)| count.0 > 0))
        .collect(),
        bars: bars(&overview),
        moves: MovesChart::new(&moves),
        moves_href: link("/console/audit", &[("kind", moved), ("since", period.key)]),
        period,
        periods: &PERIODS,
        concerns,
        all_clear: words::joined(clear.iter().map(|concern| concern.title.to_lowercase())),
        recent: recent.items.iter().map(entry).collect(),
    };
    Frame::new(&permit, "Overview", "Overview").around(&page)
}
