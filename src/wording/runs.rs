//! Runs, and what is wrong with them, in words.

use super::{time, words};
use crate::engine::node::Tool;
use crate::engine::runs::{
    Change, Failing, FlipCause, Flipping, Run, RunHealth, RunOutcome, RunWarning,
};
use crate::wire::events::kinds::EventKind as Kind;

/// The sentence of a warning that the node has.
pub(crate) fn warning(health: &RunHealth, warning: RunWarning) -> Option<String> {
    match warning {
        RunWarning::Failing => health.failing.as_ref().map(|it| failing(it, &health.last)),
        RunWarning::Flipping => health.flipping.as_ref().map(flipping),
        RunWarning::Strayed => health.strayed.as_ref().map(strayed),
    }
}

fn noun(tool: Tool) -> &'static str {
    match tool {
        Tool::Puppet => "run",
        Tool::Salt => "highstate",
    }
}

/// Such as `its last run failed`.
pub(crate) fn ending(run: &Run) -> String {
    format!("its last {} {}", noun(run.tool), verb(run.outcome))
}

fn verb(outcome: RunOutcome) -> &'static str {
    match outcome {
        RunOutcome::Ok => "succeeded",
        RunOutcome::Failed => "failed",
        RunOutcome::CompileFailed => "did not compile",
        RunOutcome::Noop => "was a dry run",
        RunOutcome::Cached => "used a cached catalog",
    }
}

fn failing(Failing { since, last, after }: &Failing, latest: &Run) -> String {
    let moved_to = after.as_ref().and_then(|it| it.moved_to.as_ref());
    let place = last.served.as_ref().or(last.ended_in());
    let place = place
        .filter(|_| place != moved_to)
        .map(|name| format!(" in {name}"));
    let place = place.unwrap_or_default();
    let ending = match latest.outcome.is_real() {
        true => ending(last),
        false => format!("its last real {} {}", noun(last.tool), verb(last.outcome)),
    };
    match after {
        Some(after) => format!("failing since {}: {ending}{place}", change(after)),
        None => format!("failing since {}: {ending}{place}", time::exact(*since)),
    }
}

/// Such as `policy version 7 moved it to canary`.
fn change(change: &Change) -> String {
    let actor = &change.actor;
    let cause = match (Kind::named(&change.kind), change.policy_version) {
        (_, Some(version)) => format!("policy version {version}"),
        (Some(Kind::PinSet), _) => format!("{actor}'s pin"),
        (Some(Kind::PinRemoved | Kind::PinExpired), _) => "the end of its pin".to_owned(),
        (Some(Kind::AssignmentSet | Kind::AssignmentRemoved), _) => {
            format!("{actor}'s change to its assignment")
        }
        (Some(Kind::FreezeRemoved | Kind::FreezeExpired), _) => "the end of its freeze".to_owned(),
        (Some(Kind::RolloutRolledBack), _) => "a roll-out's roll back".to_owned(),
        (Some(kind), _) if kind.family() == Kind::RolloutStarted.family() => {
            "a roll-out's step".to_owned()
        }
        (Some(Kind::EnvironmentsSynced), _) => "a new list of environments".to_owned(),
        (Some(Kind::NodeReleased), _) => format!("{actor}'s release of its hold"),
        _ => match change.kind.as_str() {
            kind @ ("facts" | "grains") => format!("its {kind}"),
            "trusted" => "its certificate's data".to_owned(),
            kind => format!("{actor}'s {kind}"),
        },
    };
    match &change.moved_to {
        Some(name) => format!("{cause} moved it to {name}"),
        None => format!("{cause} changed its answer"),
    }
}

fn flipping(found: &Flipping) -> String {
    let Flipping { flips, among, .. } = found;
    let opening = format!(
        "flipping: it restarted in {flips} of its last {among} runs, with no change behind that"
    );
    let Some(cause) = found.cause else {
        return opening
            + "; its results have no path, as when an agent's `log_level` hides notices";
    };
    let heading = match cause {
        FlipCause::NoFactsAtFirst => "The first request has no facts",
        FlipCause::UploadOverwrites => "An upload of facts overwrites the assignment",
        FlipCause::FactInOneEnvironment => "A fact exists in only one environment",
        FlipCause::CompilersDisagree => "Compilers disagree",
        FlipCause::StartsElsewhere => "The agent starts somewhere else",
    };
    let turns = turns(&found.example);
    format!("{opening}; it went {turns}; the likely cause is \"{heading}\", in docs/flip-flop.md")
}

pub(crate) fn strayed(run: &Run) -> String {
    let (applied, served) = (
        words::environment(run.ended_in()),
        words::environment(run.served.as_ref()),
    );
    let means = match run.outcome {
        RunOutcome::Cached => "from a cached catalog",
        _ => "perhaps told by another classifier",
    };
    format!("strayed: it was served {served} but applied {applied}, {means}")
}

/// Such as `production -> test -> development`.
pub(crate) fn path(run: &Run) -> String {
    Vec::from_iter(run.path.iter().map(|name| name.as_str())).join(" -> ")
}

/// The path, with the request that caused each turn.
pub(crate) fn turns(run: &Run) -> String {
    let causes = run.path.iter().enumerate().skip(1).map(|(place, name)| {
        match place == 1 && run.began_with_switch() {
            true => format!("the node request switched it to {name}"),
            false => format!("the catalog request restarted it in {name}"),
        }
    });
    format!("{} ({})", path(run), Vec::from_iter(causes).join(", then "))
}
