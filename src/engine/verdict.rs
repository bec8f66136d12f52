//! What the rules make of a node, in short.

use super::classify::{Rules, Subject};
use super::code::Code;
use super::names::EnvName;
use super::rollouts::decision::{Standing, Steps};
use super::status::Source;

/// Two nodes with the same verdict and the same outline have the same environment, source and kinds of warning.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Verdict {
    environment: Option<EnvName>,
    source: Source,
    is_undeployed: bool,
    has_unknown_class: bool,
    misses_trusted: bool,
    is_oversized: bool,
    /// The roll-outs that reach it, and whether it is in the present step of each.
    rollouts: Vec<(usize, bool)>,
}

impl Rules {
    pub(crate) fn verdict(&self, code: &Code, subject: &Subject<'_>) -> Verdict {
        let decision = self.decide(subject, subject.node.main_tool());
        let missing = self.missing(code, subject, &decision.selection);
        let standings = self
            .standings(subject, &[], true, Steps::Present)
            .into_iter();
        Verdict {
            environment: decision.winner.environment,
            source: decision.winner.source,
            is_undeployed: missing.iter().any(|it| it.item.is_none()),
            has_unknown_class: (missing.iter()).any(|it| it.item.is_some() && it.is_certain(code)),
            misses_trusted: self.misses_trusted(subject),
            is_oversized: self.oversized(subject.reported).is_some(),
            rollouts: standings
                .map(|(index, it)| (index, it != Standing::Elsewhere))
                .collect(),
        }
    }
}
