//! What a plan found.

use askama::Template;
use askama::filters::HtmlSafe;

use crate::console::parts::{Env, Number, Sentence, printable};
use crate::engine::names::NodeName;
use crate::wire::policy::{Plan, PlannedChange, PlannedMove, Tally};
use crate::wording::{code, rollouts, words};

const MOST_ROWS: usize = 100;
const EXAMPLES: usize = 3;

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
#[template(path = "policy_effect.html", config = "src/console/askama.toml")]
pub struct Effect {
    exposure: Option<Sentence>,
    warnings: Vec<Sentence>,
    figures: [(&'static str, Number); 4],
    sections: Vec<Section>,
}

impl HtmlSafe for Effect {}

impl Effect {
    pub fn of(plan: &Plan) -> Self {
        let unmatched = &plan.unmatched_groups;
        let unmatched = (!unmatched.is_empty()).then(|| {
            let names = unmatched.iter().map(|name| format!("`{name}`"));
            format!(
                "no node matches {}",
                words::first_few(names, 10, unmatched.len() as u64)
            )
        });
        let begun = plan
            .rollouts
            .iter()
            .map(|it| format!("the roll-out `{}` {}", it.group, rollouts::planned(it)));
        let others = plan
            .warnings
            .iter()
            .skip(plan.exposure.iter().len())
            .cloned();
        let warnings = plan
            .unknown
            .iter()
            .map(code::unknown)
            .chain(begun)
            .chain(others)
            .chain(unmatched);
        Self {
            exposure: plan.exposure.as_deref().map(Sentence::new),
            warnings: warnings.map(|it| Sentence::new(&it)).collect(),
            figures: [
                ("Would move", Number(plan.moved)),
                ("Would stay, but change", Number(plan.changed)),
                ("Kept from moving", Number(plan.masked)),
                ("Nodes examined", Number(plan.nodes)),
            ],
            sections: sections(plan),
        }
    }
}
