//! The sentences of `holdfast why` and of the console's page for a node.

use chrono::{DateTime, Utc};

use super::{reasons, time, words};
use crate::engine::cause::Cause;
use crate::engine::explain::GroupOutcome;
use crate::engine::runs::RunWarning;
use crate::engine::status::Source;
use crate::wire::nodes::{Explanation, NodeSummary, Warning};

/// The clause after "because". `when` words a time.
pub(crate) fn because(explanation: &Explanation, when: impl Fn(DateTime<Utc>) -> String) -> String {
    let node = &explanation.node.summary;
    match (node.source, &node.pin, &explanation.node.hold) {
        (Source::Freeze, ..) if let Some(freeze) = &node.overrides.freeze => {
            format!("{} froze it {}", freeze.owner, when(freeze.created_at))
        }
        (Source::Pin, Some(pin), _) => format!("{} pinned it {}", pin.owner, when(pin.created_at)),
        (Source::Hold, _, Some(hold)) => format!("it was held there {}", when(hold.since)),
        (source, ..) => because_of(source, node.group.as_deref()),
    }
}

/// As [`because`], without who or when.
pub(crate) fn because_of(source: Source, group: Option<&str>) -> String {
    let group = group.unwrap_or_default();
    match source {
        Source::Assignment => "its assignment says so".to_owned(),
        Source::Freeze => "it is frozen".to_owned(),
        Source::Hold => "its rules loop".to_owned(),
        Source::Rule => format!("it is in the group \"{group}\""),
        Source::Provisional => {
            format!("the group \"{group}\" depends on facts that it has not reported")
        }
        _ => "nothing else names one, and that is the default".to_owned(),
    }
}

pub(crate) fn outcome(outcome: GroupOutcome) -> &'static str {
    match outcome {
        GroupOutcome::Matched => "matches",
        GroupOutcome::NotMatched => "does not match",
        GroupOutcome::OutsidePercent => "outside the roll-out",
    }
}

/// Salt's name for the environment, where it differs from holdfast's.
pub(crate) fn saltenv(explanation: &Explanation) -> Option<&str> {
    let ours = explanation.node.summary.environment.as_ref()?;
    let answered = explanation.answer["environment"].as_str();
    answered.filter(|name| *name != ours.as_str())
}

/// The warnings that [`because`] does not already state.
pub(crate) fn further_warnings(node: &NodeSummary) -> impl Iterator<Item = &Warning> {
    node.warnings.iter().filter(|warning| {
        let found = (warning.kind.as_str(), node.source);
        !matches!(
            found,
            ("held", Source::Hold) | ("no_facts", Source::Provisional)
        )
    })
}

/// Whether a warning comes from the node's runs.
pub(crate) fn is_about_runs(warning: &Warning) -> bool {
    RunWarning::ALL.iter().any(|it| it.as_str() == warning.kind)
}

/// A clause such as `alice pinned it 2h ago (…): "try ntp"`.
pub(crate) fn cause(cause: &Cause, now: DateTime<Utc>) -> String {
    let deed = reasons::deed(cause);
    let mut clause = format!("{deed} {}", time::both(cause.by.at, now));
    clause += &words::reason(cause.by.reason.as_deref());
    if !cause.facts.is_empty() {
        clause += &format!("; {}", words::fact_changes(&cause.facts));
    }
    clause
}
