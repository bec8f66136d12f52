//! Charts as SVG. Widths are percentages and heights are pixels, so that text keeps its size on any screen.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;
use askama::filters::HtmlSafe;
use chrono::TimeDelta;

use super::fields::link;
use super::parts::{Env, Figure, Number};
use crate::engine::names::EnvName;
use crate::service::Moves;

const PLOT_HEIGHT: f64 = 190.0;
/// How much of its interval's width a bar fills.
const BAR_SHARE: f64 = 0.72;
const MOST_SERIES: usize = 6;
const TIME_LABELS: usize = 4;

pub fn percent(share: f64) -> String {
    format!("{:.3}%", share * 100.0)
}

/// A share of a whole, as a bar that is visible unless it is zero.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<svg class="meter" aria-hidden="true"><rect class="track" width="100%" height="100%" rx="4"/><rect width="{{ width }}" height="100%" rx="4"/></svg>"#
)]
pub struct Meter {
    width: String,
}

impl HtmlSafe for Meter {}

impl Meter {
    pub fn new(part: u64, whole: u64) -> Self {
        let share = if part == 0 {
            0.0
        } else {
            (part as f64 / whole.max(part) as f64).max(0.012)
        };
        Self {
            width: percent(share),
        }
    }
}

struct Block {
    x: String,
    y: String,
    height: String,
    colour: String,
    title: String,
}

/// Moves in each interval, stacked by where they led.
#[derive(Template)]
#[template(path = "moves_chart.html", config = "src/console/askama.toml")]
pub struct MovesChart {
    pub total: Figure,
    width: String,
    blocks: Vec<Block>,
    /// The height of each line, and its value.
    levels: Vec<(f64, Number)>,
    /// The place of each label, and its text.
    times: Vec<(String, String)>,
    legend: Vec<(Env, Figure)>,
}

impl HtmlSafe for MovesChart {}

/// The smallest round, even number that is at least `most`.
fn ceiling(most: u64) -> u64 {
    let powers = std::iter::successors(Some(1_u64), |power| power.checked_mul(10));
    let mut round =
        powers.flat_map(|power| [2, 4, 6, 10].map(|factor| power.saturating_mul(factor)));
    round.find(|top| *top >= most).unwrap_or(most)
}

/// One colour of the chart, with its moves in each interval.
struct Series {
    env: Env,
    /// Absent for several environments, or none.
    name: Option<EnvName>,
    counts: Vec<u64>,
}

/// The commonest destinations, and then all others together.
fn series(moves: &Moves) -> Vec<Series> {
    let mut totals: BTreeMap<&Option<EnvName>, u64> = BTreeMap::new();
    for (to, count) in moves.counts.iter().flatten() {
        *totals.entry(to).or_default() += count;
    }
    let mut destinations: Vec<_> = totals.keys().copied().collect();
    destinations.sort_by_key(|to| Reverse(totals.get(to)));
    let gather = |env, members: &[&Option<EnvName>]| {
        let count = |interval: &BTreeMap<Option<EnvName>, u64>| -> u64 {
            members.iter().filter_map(|to| interval.get(*to)).sum()
        };
        let counts = moves.counts.iter().map(count).collect();
        let name = <&[_; 1]>::try_from(members)
            .ok()
            .and_then(|[only]| (*only).clone());
        Series { env, name, counts }
    };
    let (named, rest) = destinations.split_at(destinations.len().min(MOST_SERIES));
    let others = (!rest.is_empty()).then(|| gather(Env::grey("other environments"), rest));
    let named = named.iter().map(|to| gather(Env::of(to.as_ref()), &[*to]));
    named.chain(others).collect()
}

fn time_pattern(step: TimeDelta) -> &'static str {
    if step < TimeDelta::minutes(1) {
        "%H:%M:%S"
    } else if step < TimeDelta::days(1) {
        "%H:%M"
    } else {
        "%b %-d"
    }
}

impl MovesChart {
    pub fn new(moves: &Moves) -> Self {
        let all = series(moves);
        let heights = moves
            .counts
            .iter()
            .map(|interval| interval.values().sum::<u64>());
        let top = ceiling(heights.clone().max().unwrap_or(0));
        let slot = 1.0 / moves.counts.len().max(1) as f64;
        let spacing = moves.counts.len().div_ceil(TIME_LABELS);
        let (mut blocks, mut times, mut start) = (Vec::new(), Vec::new(), moves.since);
        for index in 0..moves.counts.len() {
            let time = start.format(time_pattern(moves.step)).to_string();
            let (left, mut y) = (index as f64 * slot, PLOT_HEIGHT);
            for Series { env, counts, .. } in &all {
                let Some(&count) = counts.get(index).filter(|count| **count > 0) else {
                    continue;
                };
                let height = (count as f64 / top as f64 * PLOT_HEIGHT).max(2.0);
                y -= height;
                blocks.push(Block {
                    x: percent(left + slot * (1.0 - BAR_SHARE) / 2.0),
                    y: format!("{y:.1}"),
                    height: format!("{height:.1}"),
                    title: format!("{time}: {} to {}", Number(count).of("move"), env.name),
                    colour: env.colour.clone(),
                });
            }
            if index % spacing == spacing / 2 {
                times.push((percent(left + slot / 2.0), time));
            }
            start += moves.step;
        }
        let since = moves.since.format("%Y-%m-%d %H:%M:%S").to_string();
        let figure = |into: &str, count| {
            let filter = [
                ("kind", "node.moved"),
                ("direction", "in"),
                ("environment", into),
                ("since", &since),
                ("count", "1"),
            ];
            Figure {
                count: Number(count),
                href: link("/console/audit", &filter),
            }
        };
        let with_total =
            |it: Series| Some((it.env, figure(it.name?.as_str(), it.counts.iter().sum())));
        Self {
            total: figure("", heights.sum()),
            width: percent(slot * BAR_SHARE),
            blocks,
            levels: vec![
                (0.0, Number(top)),
                (PLOT_HEIGHT / 2.0, Number(top / 2)),
                (PLOT_HEIGHT, Number(0)),
            ],
            times,
            legend: all.into_iter().filter_map(with_total).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_axis_ends_at_a_round_number_with_a_whole_half() {
        assert_eq!(
            [0, 2, 3, 7, 11, 61, 100_000].map(super::ceiling),
            [2, 2, 4, 10, 20, 100, 100_000]
        );
    }
}
