//! Finds what of an assignment the policy would give anyway.

use super::classify::Rules;
use super::node::{Assignment, Tool};
use super::transitions::NodeState;

impl Rules {
    /// The node's assignment without each part that changes none of its answers. Labels stay.
    pub fn pruned_assignment(&self, state: &NodeState) -> Assignment {
        let original = state.node.assignment.clone().unwrap_or_default();
        // A pin or a hold would hide what the assigned environment is needed for.
        let mut trial = state.clone();
        (trial.node.pin, trial.node.course) = (None, None);
        let mut results = |assignment: &Assignment| {
            trial.node.assignment = Some(assignment.clone());
            let subject = trial.subject();
            Tool::BOTH.map(|tool| {
                let decision = self.decide(&subject, tool);
                let mut answer = self.answer(&subject, &decision);
                super::answer::respell_floats(&mut answer);
                (decision.winner.environment, answer)
            })
        };
        let places = |assignment: &Assignment, results: &mut dyn FnMut(&Assignment) -> [_; 2]| {
            let all: [(_, _); 2] = results(assignment);
            Tool::BOTH
                .into_iter()
                .zip(all)
                .filter(|(tool, _)| state.node.tools().any(|used| used == *tool))
                .map(|(_, (name, _))| name)
                .collect::<Vec<_>>()
        };
        let placed_by_policy = places(
            &Assignment {
                environment: None,
                ..original.clone()
            },
            &mut results,
        ) == places(&original, &mut results);

        let (wanted, mut kept) = (results(&original), original.clone());
        let mut try_without = |remove: &dyn Fn(&mut Assignment)| {
            let mut smaller = kept.clone();
            remove(&mut smaller);
            if results(&smaller) == wanted {
                kept = smaller;
            }
        };
        for name in original.parameters.keys() {
            try_without(&|assignment| drop(assignment.parameters.remove(name)));
        }
        for (class, parameters) in &original.classes.0 {
            for name in parameters.keys() {
                try_without(&|assignment| {
                    drop(
                        assignment
                            .classes
                            .0
                            .get_mut(class)
                            .and_then(|given| given.remove(name)),
                    )
                });
            }
            try_without(&|assignment| drop(assignment.classes.0.remove(class)));
        }
        for state in &original.states {
            try_without(&|assignment| assignment.states.retain(|other| other != state));
        }
        kept.environment.take_if(|_| placed_by_policy);
        kept
    }
}
