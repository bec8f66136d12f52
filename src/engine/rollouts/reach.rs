//! Which nodes a roll-out reaches, and what their runs say of it.

use std::ops::Range;

use chrono::{DateTime, Utc};

use super::admission::Admission;
use super::decision::{Standing, Steps};
use super::progress::Progress;
use crate::engine::classify::{Decision, Rules, Subject};
use crate::engine::node::{Node, Tool};
use crate::engine::policy::Group;
use crate::engine::runs::{Run, RunHealth, RunLog};
use crate::engine::status::Source;

impl Rules {
    /// Whether the answer has the change of a group and its descendants: their environment, if they name one, or else
    /// any of their content. A freeze is ignored, since it only puts the change off.
    fn is_reached(&self, index: usize, node: &Node, decision: &Decision) -> bool {
        let (within, selection) = (self.policy.subtree(index), &decision.selection);
        let placing = &selection.environments;
        if placing.iter().any(|(it, _)| within.contains(it)) {
            let mut candidates = std::iter::once(&decision.winner).chain(&decision.overridden);
            let first = candidates.find(|it| it.source != Source::Freeze);
            return first.is_some_and(|it| it.source == Source::Rule)
                && placing.last().is_some_and(|(it, _)| within.contains(it));
        }
        let contents = |range: Range<usize>| {
            let matched = (selection.matched.iter()).filter(move |it| range.contains(it));
            matched.filter_map(|it| Some(self.policy.groups().get(*it)?.written.content()))
        };
        let own = node.assignment.iter().map(|it| it.content());
        let later = Vec::from_iter(contents(within.end..usize::MAX).chain(own));
        contents(within).any(|content| content.outlasts(&later, decision.tool == Tool::Salt))
    }

    /// The tool's admissions once it has been served this decision.
    pub(crate) fn admissions_after(
        &self,
        node: &Node,
        decision: &Decision,
        now: DateTime<Utc>,
    ) -> Vec<Admission> {
        let is_unchanged = matches!(decision.winner.source, Source::Freeze | Source::Provisional);
        let admit = |(index, group, progress): (usize, &Group, &Progress)| {
            let present = node.admission(decision.tool, group.name(), progress);
            if is_unchanged {
                return present.cloned();
            }
            if !self.is_reached(index, node, decision) {
                let kept = present.filter(|_| decision.selection.matched.contains(&index));
                return kept.map(Admission::overridden);
            }
            let present = present.filter(|it| !it.is_overridden);
            let since = present.and_then(|it| it.current_since(progress));
            Some(Admission {
                group: group.name().to_owned(),
                first: present.map_or(now, |it| it.first),
                edition: Some(progress.edited_at),
                since: since.unwrap_or(now),
                is_overridden: false,
            })
        };
        self.policy.rollouts().filter_map(admit).collect()
    }

    /// Whether serving this decision would admit the node to no roll-out, and take it out of none.
    pub(crate) fn has_admissions_for(&self, node: &Node, decision: &Decision) -> bool {
        let present = (self.policy.rollouts())
            .filter_map(|(_, group, it)| node.admission(decision.tool, group.name(), it));
        present.eq(&self.admissions_after(node, decision, DateTime::<Utc>::MAX_UTC))
    }

    /// The node's standing in each roll-out that reaches it now, or will once all are complete.
    pub(crate) fn standings(
        &self,
        subject: &Subject<'_>,
        runs: &[RunHealth],
        is_alive: bool,
        steps: Steps,
    ) -> Vec<(usize, Standing)> {
        let node = subject.node;
        if node.is_destroyed() || self.policy.rollouts().next().is_none() {
            return Vec::new();
        }
        let decisions = |subject: &Subject<'_>| {
            let selection = self.select(subject);
            let decide = |tool| self.decide_with(subject, tool, selection.clone());
            Vec::from_iter(node.tools().map(decide))
        };
        let (present, coming) = (decisions(subject), decisions(&subject.after_rollouts()));
        let standing = |(index, group, progress): (usize, &Group, &Progress)| {
            let is_reached = |it: &&Decision| self.is_reached(index, node, it);
            present.iter().chain(&coming).find(is_reached)?;
            let position = group.rollout_position(subject.name);
            let from = if steps == Steps::Present {
                progress.from
            } else {
                0.0
            };
            if !(from..progress.percent).contains(&position) {
                return Some((index, Standing::Elsewhere));
            }
            let of_tools = present.iter().filter(is_reached).map(|decision| {
                let admission = node.admission(decision.tool, group.name(), progress);
                let since = admission.and_then(|it| it.current_since(progress));
                let health = runs.iter().find(|it| it.last.tool == decision.tool);
                let failing = health.and_then(|it| it.failing.as_ref());
                let is_held_back = decision.winner.source == Source::Freeze && since.is_none();
                if since
                    .zip(health)
                    .is_some_and(|(since, it)| it.has_passed_since(since))
                {
                    Standing::Passed
                } else if failing.is_some_and(|it| admission.is_none_or(|own| it.since < own.first))
                    || is_held_back
                    // One that fell silent with the change may have been cut off by it.
                    || (!is_alive && admission.is_none())
                {
                    Standing::Excused
                } else {
                    Standing::Awaited
                }
            });
            Some((index, of_tools.max().unwrap_or(Standing::Excused)))
        };
        self.policy.rollouts().filter_map(standing).collect()
    }

    /// The roll-outs that a failed run counts against. `log` has the run, whose answer was served from `served_since`.
    pub(crate) fn rollouts_failed_by(
        &self,
        node: &Node,
        (run, served_since): (&Run, DateTime<Utc>),
        log: &RunLog,
    ) -> Vec<String> {
        let fails_after = |time| served_since >= time && !log.was_failing_at(time);
        let counts = |(_, group, progress): &(usize, &Group, &Progress)| {
            let admission = node.admission(run.tool, group.name(), progress);
            progress.state.is_watching()
                && run.outcome.is_failure()
                && admission.is_some_and(|it| {
                    !it.is_overridden && (fails_after(it.first) || fails_after(it.since))
                })
        };
        let failed = self.policy.rollouts().filter(counts);
        failed
            .map(|(_, group, _)| group.name().to_owned())
            .collect()
    }
}
