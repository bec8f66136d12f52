//! Where a node has been: a coloured band for each stay, with the cause of the move that began it, and its runs.

use askama::Template;
use askama::filters::HtmlSafe;
use chrono::{DateTime, TimeDelta, Utc};

use crate::console::charts::percent;
use crate::console::parts::{Env, When, printable};
use crate::engine::node::Tool;
use crate::engine::runs::Run;
use crate::engine::status::Source;
use crate::wire::Page;
use crate::wire::nodes::HistoryEntry;
use crate::wording::{reasons, time, words};

const MOST_STAYS: usize = 12;
/// The part of the width that the bands share equally, so that a stay of seconds shows beside one of months.
const EVEN_SHARE: f64 = 0.4;
const MOST_FACTS: usize = 5;
/// Rough widths of the chart and its letters, to leave out a label that would be cut.
const WIDE_PIXELS: f64 = 800.0;
const NARROW_PIXELS: f64 = 310.0;
const LETTER_PIXELS: f64 = 7.0;

struct Stay {
    env: Env,
    is_held: bool,
    x: String,
    width: String,
    since: When,
    length: String,
    cause: String,
    /// On a wide screen, and on a phone.
    label_fits: [bool; 2],
    reason: Option<String>,
    facts: Vec<String>,
}

/// A run, at its time.
struct Mark {
    x: String,
    tone: &'static str,
    title: String,
}

#[derive(Template)]
#[template(path = "timeline.html", config = "src/console/askama.toml")]
pub struct Timeline {
    /// Oldest first.
    stays: Vec<Stay>,
    marks: Vec<Mark>,
    is_cut: bool,
}

impl HtmlSafe for Timeline {}

fn widths(seconds: &[f64]) -> Vec<f64> {
    let lengths = || seconds.iter().map(|length| length.max(0.001));
    let total: f64 = lengths().sum();
    lengths()
        .map(|length| EVEN_SHARE / seconds.len() as f64 + (1.0 - EVEN_SHARE) * length / total)
        .collect()
}

impl Stay {
    /// `left` and `width` are shares of the chart.
    fn new(
        entry: &HistoryEntry,
        length: TimeDelta,
        left: f64,
        width: f64,
        now: DateTime<Utc>,
    ) -> Self {
        let (placement, cause) = (&entry.placement, &entry.placement.placed_by);
        let by = match (placement.source, &placement.group) {
            (Some(Source::Hold), _) => "Held, because its rules loop, after".to_owned(),
            (Some(Source::Freeze), _) => "Frozen, after".to_owned(),
            (Some(Source::Rule), Some(group)) => format!("By the group “{group}”, after"),
            (Some(Source::Default), _) => "By default, after".to_owned(),
            _ => "After".to_owned(),
        };
        let env = match placement.source {
            Some(_) => Env::of(placement.environment.as_ref()),
            None => Env::grey("forgotten"),
        };
        let fits = |screen: f64| width * screen >= (env.name.len() + 2) as f64 * LETTER_PIXELS;
        let facts = cause.facts.iter().take(MOST_FACTS);
        Self {
            label_fits: [fits(WIDE_PIXELS), fits(NARROW_PIXELS)],
            env,
            is_held: placement.source == Some(Source::Hold),
            x: percent(left),
            width: percent(width),
            since: When::new(entry.since, now),
            length: time::span(length),
            cause: format!("{by} {}", reasons::deed(cause)),
            reason: cause.by.reason.as_deref().map(printable),
            facts: facts
                .map(|change| printable(&words::fact_change(change)))
                .collect(),
        }
    }
}

impl Mark {
    /// `x` is a share of the chart.
    fn new(run: &Run, x: f64) -> Self {
        Self {
            x: percent(x.clamp(0.01, 0.99)),
            tone: match run.outcome {
                outcome if outcome.is_failure() => "bad",
                _ if run.needless => "warn",
                outcome if outcome.is_real() => "good",
                _ => "grey",
            },
            title: format!(
                "{}: {}",
                time::exact(run.at),
                run.outcome.as_str().replace('_', " ")
            ),
        }
    }
}

impl Timeline {
    pub fn new(history: &Page<HistoryEntry>, tool: Tool, runs: &[Run], now: DateTime<Utc>) -> Self {
        let entries = history.items.iter().rev();
        let mut arrivals = Vec::from_iter(entries.filter(|entry| entry.tool == tool));
        // A hold or a freeze begins a stay of its own, although the node does not move.
        let kept =
            |source: Source| matches!(source, Source::Hold | Source::Freeze).then_some(source);
        arrivals.dedup_by_key(|it| (&it.placement.environment, it.placement.source.map(kept)));
        let is_cut = history.next.is_some() || arrivals.len() > MOST_STAYS;
        let arrivals = arrivals.split_off(arrivals.len().saturating_sub(MOST_STAYS));
        let ends = arrivals.iter().skip(1).map(|entry| entry.since);
        let spans = arrivals.iter().zip(ends.chain([now]));
        let lengths = spans.map(|(entry, end)| (end - entry.since).max(TimeDelta::zero()));
        let seconds = Vec::from_iter(lengths.clone().map(TimeDelta::as_seconds_f64));
        let (mut stays, mut marks, mut left) = (Vec::new(), Vec::new(), 0.0);
        for ((entry, length), width) in arrivals.iter().zip(lengths).zip(widths(&seconds)) {
            stays.push(Stay::new(entry, length, left, width, now));
            let during = runs.iter().filter(|it| {
                it.tool == tool && (entry.since..entry.since + length).contains(&it.at)
            });
            marks.extend(during.map(|run| {
                let share = (run.at - entry.since).as_seconds_f64() / length.as_seconds_f64();
                Mark::new(run, left + width * share)
            }));
            left += width;
        }
        Self {
            stays,
            marks,
            is_cut,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn bands_fill_the_width_and_the_shortest_still_shows() {
        let widths = super::widths(&[0.0, 86_400.0, 3600.0]);
        assert!((widths.iter().sum::<f64>() - 1.0).abs() < 1e-9);
        assert!(widths[1] > widths[2] && widths[2] > widths[0] && widths[0] > 0.1);
    }
}
