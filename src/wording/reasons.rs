//! Why a node gets what it gets: the tests of a group, the origin of a class, the cause of a move.

use super::words;
use crate::engine::answer::ItemKind::{Class, State};
use crate::engine::cause::Cause;
use crate::engine::explain::{ComparisonTrace, GroupOutcome, GroupTrace, Origin};
use crate::engine::names::EnvName;
use crate::engine::redact::REDACTED;
use crate::engine::rollouts::progress::RolloutState;
use crate::engine::rule::scalar_text;
use crate::engine::status::Source;
use crate::wire::events::kinds::EventKind as Kind;

/// One of a group's conditions, beside what the node has.
pub struct Test {
    pub holds: bool,
    pub text: String,
    /// Such as `it is "12"`.
    pub found: Option<String>,
}

pub fn tests(group: &GroupTrace) -> Vec<Test> {
    let row = |holds: bool, text: String, found: String| Test {
        holds,
        text,
        found: (!found.is_empty()).then_some(found),
    };
    let found = |trace: &ComparisonTrace| format!("it is {}", words::fact(&trace.value));
    let compared = |trace: &ComparisonTrace| {
        let text = trace.text.split_whitespace().collect::<Vec<_>>().join(" ");
        row(trace.holds, words::shortened(&text), found(trace))
    };
    let mut rows: Vec<Test> = group.comparisons.iter().map(compared).collect();
    // Under `not`, the parts alone would suggest the opposite of the outcome.
    let is_negated = |rule: &&String| {
        let mut words = rule.split(|c: char| c.is_whitespace() || c == '(');
        words.any(|word| word.eq_ignore_ascii_case("not"))
            && rows.iter().all(|row| row.text != **rule)
    };
    if let Some(rule) = group.rule.as_ref().filter(is_negated) {
        let text = rule.split_whitespace().collect::<Vec<_>>().join(" ");
        let holds = group.outcome != GroupOutcome::NotMatched;
        rows.push(row(
            holds,
            format!("so: {}", words::shortened(&text)),
            String::new(),
        ));
    }
    if group.outcome == GroupOutcome::NotMatched {
        return rows;
    }
    if let (Some(percent), Some(position)) = (group.percent, group.position) {
        let joins_at = (position * 100.0).floor() / 100.0 + 0.01;
        rows.push(row(
            position < percent,
            format!("within the {percent}% roll-out"),
            format!("it joins at {joins_at:.2}%"),
        ));
        let state = group.rollout.as_ref().map(|it| it.state);
        if state == Some(RolloutState::Halted) && position < percent {
            let test = "served the change before the roll-out halted".to_owned();
            rows.push(row(
                group.outcome == GroupOutcome::Matched,
                test,
                String::new(),
            ));
        }
    }
    if let (Some(trace), GroupOutcome::Matched) = (&group.environment_from, group.outcome) {
        let test = format!("{} names a usable environment", trace.path);
        let name = scalar_text(&trace.value).filter(|_| !trace.value.is_boolean());
        let fault = match name.map(str::parse::<EnvName>) {
            _ if trace.holds || trace.value.is_null() || trace.value == REDACTED => "",
            Some(Ok(name)) if name.suits_puppet() => ", which is not deployed",
            _ => ", which is no legal name",
        };
        rows.push(row(trace.holds, test, found(trace) + fault));
    }
    rows
}

/// As [`provenance`], for an answer from this source.
pub(crate) fn provenance_under(source: Source, origin: &Origin) -> String {
    match source {
        Source::Freeze => "kept by the freeze".to_owned(),
        _ => provenance(origin),
    }
}

pub(crate) fn remover(origin: &Origin) -> String {
    let group = origin
        .groups
        .first()
        .map_or("its assignment", String::as_str);
    format!("removed by {group}")
}

pub fn provenance(origin: &Origin) -> String {
    let mut givers: Vec<&str> = origin.groups.iter().map(String::as_str).collect();
    givers.extend(origin.assigned.then_some("its assignment"));
    match givers.split_last() {
        None => "to stop the run until its facts arrive".to_owned(),
        Some((last, earlier))
            if !earlier.is_empty() && !matches!(origin.item.kind, Class | State) =>
        {
            format!("from {last}, overriding {}", words::joined(earlier))
        }
        Some(_) => format!("from {}", words::joined(givers)),
    }
}

/// A clause such as `alice pinned it`.
pub fn deed(cause: &Cause) -> String {
    let actor = &cause.by.actor;
    match Kind::named(&cause.kind) {
        Some(Kind::PinSet) => format!("{actor} pinned it"),
        Some(Kind::PinRemoved) => format!("{actor} unpinned it"),
        Some(Kind::PinExpired) => "its pin expired".to_owned(),
        Some(Kind::FreezeSet) => format!("{actor} froze it"),
        Some(Kind::FreezeRemoved) => format!("{actor} thawed it"),
        Some(Kind::FreezeExpired) => "its freeze expired".to_owned(),
        Some(Kind::AssignmentSet) => format!("{actor} changed its assignment"),
        Some(Kind::AssignmentRemoved) => format!("{actor} removed its assignment"),
        Some(Kind::PolicyApplied) => format!("{actor} applied a policy"),
        Some(Kind::EnvironmentsSynced) => format!("{actor} changed the list of environments"),
        Some(Kind::RolloutAdvanced) => format!("{actor} advanced its roll-out"),
        Some(Kind::RolloutResumed) => format!("{actor} resumed its roll-out"),
        Some(Kind::RolloutRestarted) => format!("{actor} restarted its roll-out"),
        Some(Kind::RolloutRolledBack) => format!("{actor} rolled its roll-out back"),
        Some(Kind::NodeHeld) => "it was held".to_owned(),
        Some(Kind::NodeReleased) => format!("{actor} released it"),
        Some(Kind::NodeForgotten) => format!("{actor} forgot it"),
        _ => match cause.kind.as_str() {
            "first_contact" => "it first checked in".to_owned(),
            kind @ ("facts" | "grains") => format!("it reported {kind}"),
            "trusted" => "its certificate's data arrived".to_owned(),
            "import" => format!("{actor} imported it"),
            kind => format!("{actor} caused {kind}"),
        },
    }
}
