//! Finds what changed an answer when the node itself has not changed: a policy version, a roll-out's step, or a list.

use std::collections::BTreeSet;

use serde_json::Value;

use super::past_policies::PastPolicies;
use super::{ActiveRules, Result};
use crate::engine::cause::{Cause, Signature};
use crate::engine::classify::{Decision, Rules};
use crate::engine::node::Tool;
use crate::engine::policy::{DEFAULTS, Policy};
use crate::engine::rollouts::progress::RolloutState;
use crate::engine::transitions::NodeState;
use crate::engine::values;
use crate::store::{Connection, Projection, RolloutStep};
use crate::wire::events::kinds::EventKind;
use crate::wire::nodes::HistoryEntry;
use crate::wire::rollouts::RolloutShare;

/// The node waits for its answer meanwhile, so the search ends here, and blames the next version that it would have tried.
const MOST_VERSIONS_TRIED: usize = 12;

pub(super) struct AnswerChange<'a> {
    pub rules: &'a ActiveRules,
    pub state: &'a NodeState,
    pub previous: &'a HistoryEntry,
    pub decision: &'a Decision,
    pub answer: &'a Value,
    pub groups: &'a [String],
    pub is_move: bool,
}

impl AnswerChange<'_> {
    /// The latest change without which the node would not get this, and its policy version if it is one.
    pub async fn cause(
        &self,
        past: &PastPolicies,
        connection: &mut Connection,
    ) -> Result<(Cause, Option<i64>)> {
        let groups = Vec::from_iter(self.groups_concerned());
        let (since, most) = (self.previous.policy_version, MOST_VERSIONS_TRIED + 1);
        let touched = connection.versions_that_touched(since, &groups, self.is_move, most);
        let touched = touched.await?;
        let mut other = self.rollout_step(connection).await?;
        if self.is_move && other.is_none() && (touched.is_empty() || self.finds_its_environment()) {
            let by = connection.last_sync_after(self.previous.since).await?;
            other = by.map(|by| Cause::new(EventKind::EnvironmentsSynced.as_str(), by));
        }
        let is_plain = other.is_none() && touched.len() < 2;
        let is_same =
            !self.is_move && values::both_same(self.previous.answer.as_ref(), Some(self.answer));
        let version = match is_plain || is_same {
            true => touched.first(),
            false => self.causing_version(&touched, past, connection).await?,
        };
        let applied = |(version, by): &(i64, Signature)| {
            let cause = Cause::new(EventKind::PolicyApplied.as_str(), by.clone());
            (cause, Some(*version))
        };
        let stored = &self.rules.stored;
        Ok(match (version, other) {
            (Some(version), Some(other)) if version.1.at > other.by.at => applied(version),
            (_, Some(other)) => (other, None),
            (version, None) => match version.or(touched.first()) {
                Some(version) => applied(version),
                None => applied(&(stored.version, stored.signature.clone())),
            },
        })
    }

    /// For a move, only the groups that placed the node.
    fn groups_concerned(&self) -> BTreeSet<&str> {
        let (old, new) = (&self.previous.placement, &self.decision.winner);
        if !self.is_move {
            let all = old.groups.iter().chain(self.groups).map(String::as_str);
            return all.chain([DEFAULTS]).collect();
        }
        let placing = [&old.group, &new.group].into_iter();
        placing
            .map(|name| name.as_deref().unwrap_or(DEFAULTS))
            .collect()
    }

    fn finds_its_environment(&self) -> bool {
        let (policy, name) = (&self.rules.policy, self.decision.winner.group.as_deref());
        let group = name.and_then(|name| policy.groups().get(policy.index_of(name)?));
        group.is_some_and(|it| it.written.environment_from.is_some())
    }

    /// The step that took the node into a group concerned, or out of one.
    async fn rollout_step(&self, connection: &mut Connection) -> Result<Option<Cause>> {
        let (policy, concerned) = (&self.rules.policy, self.groups_concerned());
        let is_in = |groups: &[String], name: &str| groups.iter().any(|it| it == name);
        let crossed = Vec::from_iter(policy.rollouts().filter(|(index, group, _)| {
            let mut within = policy
                .subtree(*index)
                .filter_map(|it| policy.groups().get(it));
            is_in(&self.previous.placement.groups, group.name()) != is_in(self.groups, group.name())
                && within.any(|it| concerned.contains(it.name()))
        }));
        if crossed.is_empty() {
            return Ok(None);
        }
        let names = Vec::from_iter(crossed.iter().map(|(_, group, _)| group.name()));
        let steps = connection
            .rollout_steps_after(self.previous.since, &names)
            .await?;
        let took_it_across = |step: &RolloutStep| {
            let found = crossed
                .iter()
                .find(|(_, group, _)| group.name() == step.group);
            found.is_some_and(|(_, group, _)| {
                let position = group.rollout_position(&self.state.name);
                let admits =
                    |it: RolloutShare| position < it.percent && it.state != RolloutState::Halted;
                match is_in(self.groups, group.name()) {
                    true => admits(step.after) && !admits(step.before),
                    false => (step.after.percent..step.before.percent).contains(&position),
                }
            })
        };
        Ok(steps.into_iter().find(took_it_across).map(|it| it.cause))
    }

    /// The latest of the versions whose predecessor gives the node something else.
    async fn causing_version<'a>(
        &self,
        touched: &'a [(i64, Signature)],
        past: &PastPolicies,
        connection: &mut Connection,
    ) -> Result<Option<&'a (i64, Signature)>> {
        for (tried, candidate) in touched.iter().enumerate() {
            let earlier = match tried {
                MOST_VERSIONS_TRIED => None,
                _ => past.get(connection, candidate.0 - 1).await?,
            };
            let is_as_now = match earlier {
                Some(policy) => self.is_the_same_under(policy, connection).await?,
                None => false,
            };
            if !is_as_now {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    async fn is_the_same_under(
        &self,
        mut policy: Policy,
        connection: &mut Connection,
    ) -> Result<bool> {
        let mut state = self.state.clone();
        let loaded = BTreeSet::from_iter(self.rules.policy.paths());
        if !policy.paths().iter().all(|path| loaded.contains(path)) {
            let projection = Projection::of(policy.paths());
            for tool in Tool::BOTH {
                if let Some(facts) = &mut state.reported[tool] {
                    *facts = connection.facts(&state.name, tool, &projection).await?;
                }
            }
        }
        policy.set_progress(self.rules.policy.progress_by_name());
        let deployed = self.rules.deployed.clone();
        let (earlier, subject) = (Rules { policy, deployed }, state.subject());
        let (then, now) = (earlier.decide(&subject, self.decision.tool), self.decision);
        Ok(match self.is_move {
            true => {
                (&then.winner.environment, then.winner.source)
                    == (&now.winner.environment, now.winner.source)
            }
            false => values::same(&earlier.answer(&subject, &then), self.answer),
        })
    }
}
