//! Finds what of an assignment the policy would give anyway.

use serde_json::Value;

use super::answer::respell_floats;
use super::classify::Rules;
use super::content::Data;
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
                respell_floats(&mut answer);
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

        // The assignment is the last layer, so a value can go exactly if the policy alone gives the same.
        let [(_, by_policy), _] = results(&Assignment {
            classes: Default::default(),
            parameters: Default::default(),
            ..original.clone()
        });
        let mut kept = original.clone();
        kept.parameters
            .retain(|name, data| differs(data, by_policy["parameters"].get(name.as_str())));
        kept.classes.0.retain(|class, parameters| {
            let Some(given) = by_policy["classes"].get(class.as_str()) else {
                return true;
            };
            parameters.retain(|name, data| differs(data, given.get(name.as_str())));
            !parameters.is_empty()
        });
        for state in &original.states {
            let mut smaller = kept.clone();
            smaller.states.retain(|other| other != state);
            if results(&smaller) == results(&kept) {
                kept = smaller;
            }
        }
        kept.environment.take_if(|_| placed_by_policy);
        kept
    }
}

fn differs(own: &Data, by_policy: Option<&Value>) -> bool {
    let mut own = own.0.clone();
    respell_floats(&mut own);
    Some(&own) != by_policy
}
