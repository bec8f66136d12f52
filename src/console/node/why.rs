//! The engine's explanation, laid out for a page.

use crate::console::fields::search_for;
use crate::console::parts::{Env, printable, printable_value};
use crate::engine::classify::Candidate;
use crate::engine::explain::{GroupOutcome, GroupTrace, Origin};
use crate::engine::status::Source;
use crate::wire::nodes::Explanation;
use crate::wording::reasons::Test;
use crate::wording::{reasons, time, why, words};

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

fn group(trace: &GroupTrace, decides: bool) -> Group {
    let mut all = reasons::tests(trace).into_iter();
    let shorten = |test: Test| Test {
        holds: test.holds,
        text: printable(&test.text),
        found: test.found.as_deref().map(printable),
    };
    Group {
        name: trace.name.clone(),
        href: search_for("group", &trace.name),
        depth: trace.depth.min(4),
        matches: trace.outcome == GroupOutcome::Matched,
        decides,
        outcome: match trace.outcome {
            GroupOutcome::Matched if decides => "decides",
            outcome => why::outcome(outcome),
        },
        env: trace.environment.as_ref().map(Env::named),
        tests: all.by_ref().take(MOST_TESTS).map(shorten).collect(),
        tests_left_out: all.count(),
    }
}

fn item(source: Source, origin: &Origin) -> Item {
    let value = match origin.item.has_value() {
        false => String::new(),
        true => printable_value(&origin.value),
    };
    Item {
        kind: words::item_kind(origin.item.kind),
        name: printable(&origin.item.name),
        value,
        origin: printable(&reasons::provenance_under(source, origin)),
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
        Self {
            env: Env::of(node.environment.as_ref()),
            because: match node.source {
                // The page has the hold's details in a section of their own.
                Source::Hold => why::because_of(node.source, None),
                _ => why::because(explanation, |at| time::relative(at, explanation.now)),
            },
            overridden: explanation
                .overridden
                .iter()
                .filter(|_| node.source != Source::Provisional)
                .take(MOST_OVERRIDDEN)
                .map(overridden)
                .collect(),
            saltenv: why::saltenv(explanation).map(str::to_owned),
            policy_version: explanation.policy_version,
            groups_left_out: explanation.rules.len() - groups.len() - other_groups.len(),
            groups,
            other_groups,
            items: explanation
                .origins
                .iter()
                .take(MOST_ITEMS)
                .map(|origin| item(node.source, origin))
                .collect(),
            items_left_out: explanation.origins.len().saturating_sub(MOST_ITEMS),
        }
    }
}
