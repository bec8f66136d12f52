//! Finds agents that keep restarting in another environment, and the likely reason.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::run::Run;

/// This many needless restarts flag a node, and this many runs in a row without a restart clear it.
const SEVERAL: usize = 3;

/// The headings of `docs/flip-flop.md` that a path can tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FlipCause {
    NoFactsAtFirst,
    UploadOverwrites,
    FactInOneEnvironment,
    CompilersDisagree,
    StartsElsewhere,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flipping {
    pub since: DateTime<Utc>,
    /// How many of the last `among` runs restarted needlessly.
    pub flips: usize,
    pub among: usize,
    /// The latest of them.
    pub example: Run,
    /// Unknown without a path.
    pub cause: Option<FlipCause>,
}

/// A restart is needed after holdfast has moved the node. Another classifier's move shows only as a new destination.
/// `earlier` is newest first.
pub(super) fn is_needless(run: &Run, earlier: &[Run]) -> bool {
    let asked = || earlier.iter().filter(|it| it.followed_classifier());
    let is_moved = asked().next().is_some_and(|previous| {
        previous.served != run.served || asked().all(|it| it.ended_in() != run.ended_in())
    });
    run.restarts > 0 && !is_moved
}

/// `log` is newest first.
pub(super) fn find(log: &[Run]) -> Option<Flipping> {
    let asked = Vec::from_iter(log.iter().filter(|it| it.followed_classifier()));
    let is_steady = |runs: &[&Run]| runs.iter().all(|it| it.restarts == 0);
    let unsteady = asked.windows(SEVERAL).position(is_steady);
    let recent = &asked[..unsteady.unwrap_or(asked.len())];
    let flips = Vec::from_iter(recent.iter().copied().filter(|it| it.needless));
    let (latest, first) = flips.first().zip(flips.last())?;
    (flips.len() >= SEVERAL).then(|| Flipping {
        since: first.at,
        flips: flips.len(),
        among: log.iter().take_while(|it| it.at >= first.at).count(),
        example: latest.without_error(),
        cause: likely_cause(latest, recent),
    })
}

fn likely_cause(latest: &Run, recent: &[&Run]) -> Option<FlipCause> {
    let (start, end) = (latest.path.first()?, latest.path.get(1..)?.last()?);
    let mut others = recent.iter().filter_map(|it| it.ended_in());
    // Without facts a classifier gives its default. Any other detour was probably someone's choice.
    let is_choice = start != end || latest.path.get(1)?.as_str() != "production";
    Some(if latest.restarts > 1 {
        FlipCause::FactInOneEnvironment
    } else if others.any(|it| Some(it) != latest.ended_in()) {
        FlipCause::CompilersDisagree
    } else if latest.began_with_switch() && is_choice {
        FlipCause::UploadOverwrites
    } else if !latest.began_with_switch() && latest.served.as_ref() == Some(end) {
        // holdfast would have named that environment in a node request too, so none was made.
        FlipCause::StartsElsewhere
    } else {
        FlipCause::NoFactsAtFirst
    })
}
