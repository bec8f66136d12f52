//! Which nodes a roll-out reaches, and what their runs say of it.

use chrono::{DateTime, Utc};

use super::admission::Admission;
use super::decision::Standing;
use super::progress::Progress;
use crate::engine::classify::{Decision, Rules, Subject};
use crate::engine::node::{Node, Tool};
use crate::engine::policy::Group;
use crate::engine::runs::{Run, RunHealth, RunLog};
use crate::engine::status::Source;

/// How much of a group and its descendants gets into an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reach {
    Nothing,
    /// Its classes, parameters or states do, but something overrides its environment.
    Part,
    Whole,
}

impl Rules {
    /// A freeze is ignored, since it only puts the change off.
    fn reach(&self, index: usize, decision: &Decision) -> Reach {
        let (within, selection) = (self.policy.subtree(index), &decision.selection);
        let matched = selection.matched.iter().filter(|it| within.contains(it));
        let gives = |group: &Group| {
            let content = group.written.content();
            !content.parameters.is_empty()
                || match decision.tool {
                    Tool::Puppet => !content.classes.is_empty(),
                    Tool::Salt => !content.states.is_empty(),
                }
        };
        let has_content = matched
            .filter_map(|it| self.policy.groups().get(*it))
            .any(gives);
        let mut placing = selection
            .environments
            .iter()
            .map(|(it, _)| within.contains(it));
        let mut candidates = std::iter::once(&decision.winner).chain(&decision.overridden);
        let source = candidates
            .find(|it| it.source != Source::Freeze)
            .map(|it| it.source);
        let wins = source == Some(Source::Rule) && placing.clone().next_back() == Some(true);
        match (has_content, placing.any(|is_within| is_within)) {
            _ if wins => Reach::Whole,
            (true, false) => Reach::Whole,
            (true, true) => Reach::Part,
            (false, _) => Reach::Nothing,
        }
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
            let since = present.and_then(|it| it.current_since(progress));
            (self.reach(index, decision) != Reach::Nothing).then(|| Admission {
                group: group.name().to_owned(),
                first: present.map_or(now, |it| it.first),
                edition: Some(progress.edited_at),
                since: since.unwrap_or(now),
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
            let is_reached = |it: &&Decision| self.reach(index, it) == Reach::Whole;
            present.iter().chain(&coming).find(is_reached)?;
            let position = group.rollout_position(subject.name);
            if !(progress.from..progress.percent).contains(&position) {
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
                    || !is_alive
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
        let counts = |(_, group, progress): &(usize, &Group, &Progress)| {
            let admission = node.admission(run.tool, group.name(), progress);
            progress.state.is_watching()
                && run.outcome.is_failure()
                && admission
                    .is_some_and(|it| served_since >= it.first && !log.was_failing_at(it.first))
        };
        let failed = self.policy.rollouts().filter(counts);
        failed
            .map(|(_, group, _)| group.name().to_owned())
            .collect()
    }
}
