//! How reports and people's changes alter a node's record.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::cause::FactChange;
use super::classify::{Rules, Selection, Subject};
use super::holds::{Course, Hold, Sighting};
use super::names::{EnvName, NodeName};
use super::node::{Node, Pin, Reported, Tool};
use super::rule::{Path, Root};
use super::status::Source;
use super::weight;

/// A larger value is described, not copied, so that one huge fact cannot swell events and records.
const MAX_EVIDENCE_BYTES: usize = 1024;

/// A node with its facts, owned, so that a change can be compared with what came before.
#[derive(Debug, Clone, PartialEq)]
pub struct NodeState {
    pub name: NodeName,
    pub node: Node,
    pub reported: Reported,
}

impl NodeState {
    pub fn subject(&self) -> Subject<'_> {
        Subject::new(&self.name, &self.node, &self.reported)
    }
}

/// Where and when a Puppet agent gathered a report.
pub struct Gathering {
    pub collected_in: Option<EnvName>,
    pub run: Option<String>,
    pub at: DateTime<Utc>,
}

fn evidence(value: Option<&Value>) -> Value {
    value.map_or(Value::Null, |value| {
        weight::abridged(value, MAX_EVIDENCE_BYTES)
    })
}

fn differing_values(
    paths: BTreeSet<&Path>,
    old: &Subject<'_>,
    new: &Subject<'_>,
) -> Vec<FactChange> {
    paths
        .into_iter()
        .filter(|path| old.value(path) != new.value(path))
        .map(|path| FactChange {
            path: path.to_string(),
            old: evidence(old.value(path)),
            new: evidence(new.value(path)),
        })
        .collect()
}

impl Rules {
    /// Settles a node that has facts in what they select, dropping its trail and any hold.
    pub fn settle(&self, state: &mut NodeState) {
        if state.reported.puppet.is_some() {
            state.node.course = Some(Course::settled_in(
                self.selected(&self.select(&state.subject())).clone(),
            ));
        }
    }

    /// Settles the node if something other than a Puppet report has moved it. The end of a person's choice settles
    /// nothing, and keeps a hold: the cached facts were gathered under that choice.
    pub fn follow_change(
        &self,
        was_overridden: bool,
        state: &mut NodeState,
        selection: &Selection,
    ) {
        let selected = self.selected(selection);
        let override_ended = was_overridden && !state.node.is_overridden();
        match &mut state.node.course {
            _ if state.reported.puppet.is_none() => {}
            Some(course) if course.selected == *selected && override_ended => course.begin_anew(),
            Some(course) if course.selected == *selected => {}
            course => *course = Some(Course::settled_in(selected.clone())),
        }
    }

    /// Removes the pin if its time is up.
    pub fn expire_pin(&self, state: &mut NodeState, now: DateTime<Utc>) -> Option<Pin> {
        let has_expired = state.node.has_expired_pin(now);
        let pin = state.node.pin.take_if(|_| has_expired)?;
        self.follow_change(true, state, &self.select(&state.subject()));
        Some(pin)
    }

    /// Applies the hold rule to `state`, which has the new Puppet facts. `before` is the node without them.
    pub fn follow_report(
        &self,
        before: (&NodeState, &Selection),
        state: &mut NodeState,
        selection: &Selection,
        gathering: Gathering,
    ) {
        let selects = self.selected(selection).clone();
        if self.oversized(&state.reported).is_some() && state.node.course.is_some() {
            // What such a report selects is a guess, and is not served.
            return;
        }
        let (_, earlier_selection) = before;
        let selected_before = self.selected(earlier_selection);
        let default = &self.policy.default_environment;
        let was_guess = self.oversized(&before.0.reported).is_some();
        let mut course = match state.node.course.take() {
            Some(course) if course.selected == *selected_before || was_guess => course,
            // The rules have moved the node since its last report.
            Some(_) => Course::settled_in(selected_before.clone()),
            None => {
                // A hold must not keep the node where only a person's choice had put it.
                let chosen = state.node.chosen_environment();
                let start = gathering
                    .collected_in
                    .as_ref()
                    .filter(|it| Some(*it) != chosen);
                Course::settled_in(start.unwrap_or(default).clone())
            }
        };
        if state.node.is_overridden() {
            course.selected = selects;
            state.node.course = Some(course);
            return;
        }
        course.observe(Sighting {
            here: gathering
                .collected_in
                .unwrap_or_else(|| self.presumed_environment(before)),
            selects,
            run: gathering.run,
            at: gathering.at,
            changed: self.changed_values(before, (state, selection), true),
            groups: self.environment_groups(selection),
        });
        state.node.course = Some(course);
    }

    /// Where the agent is taken to be, when its report does not say.
    fn presumed_environment(&self, (state, selection): (&NodeState, &Selection)) -> EnvName {
        let selected = self.selected(selection);
        match &state.node.course {
            // The agent stays where it was held or pinned until its next answer.
            Some(course) if course.released => {
                let served = state.node.served_environment(Tool::Puppet);
                served.unwrap_or(&course.settled).clone()
            }
            Some(course)
                if course.selected == *selected || self.oversized(&state.reported).is_some() =>
            {
                course.current().clone()
            }
            Some(_) => selected.clone(),
            None => {
                let decision = self.decide_with(&state.subject(), Tool::Puppet, selection.clone());
                let default = || self.policy.default_environment.clone();
                decision.winner.environment.unwrap_or_else(default)
            }
        }
    }

    fn environment_groups(&self, selection: &Selection) -> BTreeSet<String> {
        self.matched_groups(selection)
            .filter(|group| group.sets_environment())
            .map(|group| group.name().to_owned())
            .collect()
    }

    /// The values that differ between two states of a node, among those behind the groups whose result differs.
    pub fn changed_values(
        &self,
        before: (&NodeState, &Selection),
        after: (&NodeState, &Selection),
        environment_only: bool,
    ) -> Vec<FactChange> {
        let results = |selection: &Selection| -> BTreeSet<(usize, Option<EnvName>)> {
            let environments = selection
                .environments
                .iter()
                .map(|(index, name)| (*index, Some(name.clone())));
            environments
                .chain(
                    selection
                        .matched
                        .iter()
                        .filter(|_| !environment_only)
                        .map(|index| (*index, None)),
                )
                .collect()
        };
        if before.1 == after.1 {
            return Vec::new();
        }
        let (old_results, new_results) = (results(before.1), results(after.1));
        let differing = old_results.symmetric_difference(&new_results);
        let paths: BTreeSet<&Path> = differing
            .flat_map(|(index, _)| self.policy.paths_behind(*index))
            .collect();
        differing_values(paths, &before.0.subject(), &after.0.subject())
    }

    /// The values whose change made the groups select another environment.
    pub(crate) fn moving_values(
        &self,
        before: (&NodeState, &Selection),
        after: (&NodeState, &Selection),
    ) -> Vec<FactChange> {
        let (old, new) = (before.1.environments.last(), after.1.environments.last());
        // A later group wins whatever has become of an earlier one.
        let lost = old.filter(|(old, _)| new.is_none_or(|(new, _)| new < old));
        let won = new.filter(|new| !before.1.environments.contains(new));
        let subject = after.0.subject();
        let groups = lost.into_iter().chain(won);
        let paths = groups.flat_map(|(index, _)| self.deciding_paths(&subject, *index));
        differing_values(paths.collect(), &before.0.subject(), &subject)
    }

    /// The values that decide for the group that names the environment, with equal old and new values.
    pub fn deciding_values(
        &self,
        subject: &Subject<'_>,
        source: Source,
        selection: &Selection,
    ) -> Vec<FactChange> {
        let winner = selection
            .environments
            .last()
            .filter(|_| source == Source::Rule);
        let paths: BTreeSet<&Path> = winner
            .into_iter()
            .flat_map(|(index, _)| self.deciding_paths(subject, *index))
            .collect();
        let unchanged = |path: &Path| {
            let value = evidence(subject.value(path));
            FactChange {
                path: path.to_string(),
                old: value.clone(),
                new: value,
            }
        };
        paths
            .into_iter()
            .filter(|path| path.root != Root::Name)
            .map(unchanged)
            .collect()
    }

    /// Ends the node's hold if replacing `previous` with these rules changes a group behind it.
    pub fn review_hold(&self, previous: &Rules, state: &mut NodeState) -> Option<Hold> {
        let hold = state.node.hold()?.clone();
        let subject = state.subject();
        let (old, new) = (previous.select(&subject), self.select(&subject));
        let involved = hold
            .groups
            .iter()
            .cloned()
            .chain(previous.environment_groups(&old))
            .chain(self.environment_groups(&new))
            .collect();
        if previous.selected(&old) != self.selected(&new) {
            self.settle(state);
            Some(hold)
        } else if previous.policy.environment_logic(&involved)
            != self.policy.environment_logic(&involved)
        {
            state.node.course.as_mut()?.release()
        } else {
            None
        }
    }
}
