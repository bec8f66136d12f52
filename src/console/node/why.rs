//! The engine's explanation, laid out for a page.

use crate::console::fields::search_for;
use crate::console::parts::{Env, tamed, tamed_value};
use crate::engine::answer::ItemKind;
use crate::engine::classify::{Candidate, Source};
use crate::engine::explain::{GroupOutcome, GroupTrace, Origin};
use crate::formats::wording::reasons::{self, Test};
use crate::formats::wording::{time, words};
use crate::wire::nodes::Explanation;

const MOST_GROUPS: usize = 200;
const MOST_TESTS: usize = 20;
const MOST_ITEMS: usize = 1000;
const MOST_OVERRIDDEN: usize = 10;

pub struct Group {
    pub name: String,
    pub href: String,
    pub depth: usize,
    pub matches: bool,
    pub decides: bool,
    pub outcome: &'static str,
    pub env: Option<Env>,
    pub tests: Vec<Test>,
    pub tests_left_out: usize,
}

pub struct Item {
    pub kind: &'static str,
    pub name: String,
    pub value: String,
    pub origin: String,
}

pub struct Why {
    pub env: Env,
    pub because: String,
    /// Each with its source.
    pub overridden: Vec<(Env, String)>,
    pub saltenv: Option<String>,
    pub policy_version: i64,
    /// Those that match, or that could have set the environment.
    pub groups: Vec<Group>,
    pub other_groups: Vec<Group>,
    pub groups_left_out: usize,
    pub items: Vec<Item>,
    pub items_left_out: usize,
}

fn because(explanation: &Explanation) -> String {
    let (detail, now) = (&explanation.node, explanation.now);
    let group = detail.summary.group.as_deref().unwrap_or_default();
    match (detail.summary.source, &detail.summary.pin, &detail.hold) {
        (Source::Pin, Some(pin), _) => format!(
            "because {} pinned it {}",
            pin.owner,
            time::relative(pin.created_at, now)
        ),
        (Source::Hold, _, Some(hold)) => format!(
            "because its rules loop, and it was held there {}",
            time::relative(hold.since, now)
        ),
        (Source::Assignment, ..) => "because its assignment says so".to_owned(),
        (Source::Rule, ..) => format!("because it is in the group “{group}”"),
        (Source::Provisional, ..) => {
            format!("because the group “{group}” depends on facts that it has not reported")
        }
        _ => "because nothing else names one, and that is the default".to_owned(),
    }
}

fn group(trace: &GroupTrace, decides: bool) -> Group {
    let mut all = reasons::tests(trace).into_iter();
    let tame = |test: Test| Test {
        holds: test.holds,
        text: tamed(&test.text),
        found: test.found.as_deref().map(tamed),
    };
    Group {
        name: trace.name.clone(),
        href: search_for("group", &trace.name),
        depth: trace.depth.min(4),
        matches: trace.outcome == GroupOutcome::Matched,
        decides,
        outcome: match trace.outcome {
            GroupOutcome::Matched if decides => "decides",
            GroupOutcome::Matched => "matches",
            GroupOutcome::NotMatched => "does not match",
            GroupOutcome::OutsidePercent => "outside the roll-out",
        },
        env: trace.environment.as_ref().map(Env::named),
        tests: all.by_ref().take(MOST_TESTS).map(tame).collect(),
        tests_left_out: all.count(),
    }
}

fn item(origin: &Origin) -> Item {
    let (kind, has_value) = match origin.item.kind {
        ItemKind::Class => ("class", false),
        ItemKind::ClassParameter => ("class parameter", true),
        ItemKind::Parameter => ("parameter", true),
        ItemKind::State => ("state", false),
    };
    let value = if has_value {
        tamed_value(&origin.value)
    } else {
        String::new()
    };
    Item {
        kind,
        name: tamed(&origin.item.name),
        value,
        origin: tamed(&reasons::provenance(origin)),
    }
}

impl Why {
    pub fn new(explanation: &Explanation) -> Self {
        let node = &explanation.node.summary;
        let decides = |trace: &GroupTrace| {
            node.source == Source::Rule && node.group.as_ref() == Some(&trace.name)
        };
        let is_telling = |trace: &&GroupTrace| {
            trace.outcome == GroupOutcome::Matched
                || trace.environment.is_some()
                || trace.environment_from.is_some()
        };
        let (mut telling, others): (Vec<_>, Vec<_>) =
            explanation.rules.iter().partition(is_telling);
        if telling.len() > MOST_GROUPS {
            telling.retain(|trace| trace.outcome == GroupOutcome::Matched);
        }
        let bounded = |traces: Vec<&GroupTrace>| -> Vec<Group> {
            let shown = traces
                .into_iter()
                .enumerate()
                .filter(|(index, trace)| *index < MOST_GROUPS || decides(trace));
            shown
                .map(|(_, trace)| group(trace, decides(trace)))
                .collect()
        };
        let (groups, other_groups) = (bounded(telling), bounded(others));
        let overridden = |loser: &Candidate| {
            (
                Env::of(loser.environment.as_ref()),
                words::source(loser.source, loser.group.as_deref()),
            )
        };
        let answered = explanation.answer["environment"].as_str();
        Self {
            env: Env::of(node.environment.as_ref()),
            because: because(explanation),
            overridden: explanation
                .overridden
                .iter()
                .filter(|_| node.source != Source::Provisional)
                .take(MOST_OVERRIDDEN)
                .map(overridden)
                .collect(),
            saltenv: answered
                .filter(|name| Some(*name) != node.environment.as_ref().map(|ours| ours.as_str()))
                .map(str::to_owned),
            policy_version: explanation.policy_version,
            groups_left_out: explanation.rules.len() - groups.len() - other_groups.len(),
            groups,
            other_groups,
            items: explanation
                .origins
                .iter()
                .take(MOST_ITEMS)
                .map(item)
                .collect(),
            items_left_out: explanation.origins.len().saturating_sub(MOST_ITEMS),
        }
    }
}
