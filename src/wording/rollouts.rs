//! Where a roll-out stands, and where a node stands in it.

use chrono::{DateTime, Utc};

use super::{time, words};
use crate::engine::explain::{GroupOutcome, GroupTrace};
use crate::engine::rollouts::decision::{Evidence, Verdict, Wait};
use crate::engine::rollouts::progress::RolloutState;
use crate::wire::policy::PlannedRollout;
use crate::wire::rollouts::{RolloutRecord, RolloutShare, RolloutSummary};

/// `halted at 10%`.
pub(crate) fn standing(state: RolloutState, percent: f64) -> String {
    match state {
        RolloutState::RolledBack => "rolled back".to_owned(),
        _ => format!("{} at {percent}%", state.as_str()),
    }
}

/// The value of `rollout.step` in a search.
pub(crate) fn step_name(group: &str, percent: f64) -> String {
    format!("{group} at {percent}%")
}

/// Each thing that it lacks, to follow "waiting for".
pub(crate) fn waiting_for(
    rollout: &RolloutSummary,
    evidence: &Evidence,
    verdict: Verdict,
    now: DateTime<Utc>,
) -> Vec<String> {
    let needed = evidence.needed(&rollout.terms);
    let runs = (evidence.passed < needed).then(|| match evidence.live {
        0 => format!(
            "a good run, but the step has no live node: its {} silent, frozen or not yet admitted, or failed before",
            if evidence.nodes == 1 { "one node is".to_owned() } else { format!("{} nodes are", evidence.nodes) }
        ),
        _ => format!("a good run on the new answer from {}", words::count(needed - evidence.passed, "more node")),
    });
    match verdict {
        Verdict::Stop | Verdict::Advance => Vec::new(),
        Verdict::Wait(Wait::Person) if rollout.state == RolloutState::Complete => Vec::new(),
        Verdict::Wait(Wait::Person) => vec!["a person to resume it".to_owned()],
        Verdict::Wait(Wait::Nodes) => {
            vec!["nodes: the group changes none, or a pin, an assignment or a later group overrides it on all".to_owned()]
        }
        Verdict::Wait(Wait::Soak(end)) => {
            let soak = format!("the soak, which ends {}", time::both(end, now));
            std::iter::once(soak).chain(runs).collect()
        }
        Verdict::Wait(Wait::Runs) => runs.into_iter().collect(),
    }
}

/// A sentence on the node's place, if the group has a roll-out and its rule matches.
pub(crate) fn place(group: &GroupTrace, now: DateTime<Utc>) -> Option<String> {
    let rollout = group
        .rollout
        .as_ref()
        .filter(|_| group.outcome != GroupOutcome::NotMatched)?;
    let (percent, position) = group.percent.zip(group.position)?;
    let place = match (group.outcome, rollout.joined_at, rollout.step) {
        (GroupOutcome::Matched, Some(at), _) => {
            format!("the node joined it {}", time::both(at, now))
        }
        (GroupOutcome::Matched, None, _) => {
            "the node is within that share, and joins once it is served the whole change".to_owned()
        }
        _ if position < percent => {
            "the node had not been served the change by then, so it stays out".to_owned()
        }
        (_, _, Some(step)) => format!("the node joins at the step of {step}%"),
        (_, _, None) => "no step is wide enough for the node".to_owned(),
    };
    let standing = standing(rollout.state, percent);
    Some(format!(
        "The roll-out \"{}\" is {standing}: {place}.",
        group.name
    ))
}

pub(crate) fn change(before: Option<RolloutShare>, after: &RolloutRecord) -> String {
    match before.filter(|it| it.percent != after.percent) {
        Some(before) => format!("{}% -> {}%", before.percent, after.percent),
        None => format!("at {}%", after.percent),
    }
}

pub(crate) fn planned(rollout: &PlannedRollout) -> String {
    let at_once = format!("reaches {} at once", words::count(rollout.at_once, "node"));
    match (rollout.state, rollout.later) {
        (RolloutState::Complete, _) => format!("{at_once}, with no step left to judge it"),
        (RolloutState::Running, later) => format!("{at_once}, and {later} more in later steps"),
        (_, later) => format!("{at_once}, and {later} more once a person resumes it"),
    }
}
