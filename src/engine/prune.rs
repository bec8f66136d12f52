//! Finds what of an assignment the policy would give anyway.

use serde_json::Value;

use super::answer::respell_floats;
use super::classify::Rules;
use super::content::Data;
use super::names::EnvName;
use super::node::{Assignment, Tool};
use super::transitions::NodeState;

impl Rules {
    /// The node's assignment without each part that changes none of its answers. Labels stay.
    pub fn pruned_assignment(&self, state: &NodeState) -> Assignment {
        let original = state.node.assignment.clone().unwrap_or_default();
        // A freeze, a pin or a hold would hide what the assignment is needed for.
        let mut trial = state.clone();
        trial.node.thaw();
        (trial.node.pin, trial.node.course) = (None, None);
        let mut with = |assignment: &Assignment, tool| {
            trial.node.assignment = Some(assignment.clone());
            self.outcome(&trial, tool)
        };

        // The assignment is the last layer, so a value can go exactly if the policy alone gives the same.
        let without_values = Assignment {
            classes: Default::default(),
            parameters: Default::default(),
            ..original.clone()
        };
        let mut kept = original.clone();
        drop_values_given_by(&with(&without_values, Tool::Puppet).answer, &mut kept);

        for state in &original.states {
            let mut smaller = kept.clone();
            smaller.states.retain(|other| other != state);
            if with(&smaller, Tool::Salt) == with(&kept, Tool::Salt) {
                kept = smaller;
            }
        }

        let unplaced = Assignment {
            environment: None,
            ..original.clone()
        };
        let stays = |tool| with(&unplaced, tool) == with(&original, tool);
        if state.node.tools().all(stays) {
            kept.environment = None;
        }
        kept
    }

    fn outcome(&self, state: &NodeState, tool: Tool) -> Outcome {
        let subject = state.subject();
        let decision = self.decide(&subject, tool);
        let mut answer = self.answer(&subject, &decision);
        respell_floats(&mut answer);
        Outcome {
            environment: decision.winner.environment,
            answer,
        }
    }
}

#[derive(PartialEq)]
struct Outcome {
    environment: Option<EnvName>,
    answer: Value,
}

fn drop_values_given_by(answer: &Value, assignment: &mut Assignment) {
    assignment
        .parameters
        .retain(|name, data| differs(data, answer["parameters"].get(name.as_str())));
    assignment.classes.0.retain(|class, parameters| {
        let Some(given) = answer["classes"].get(class.as_str()) else {
            return true;
        };
        parameters.retain(|name, data| differs(data, given.get(name.as_str())));
        !parameters.is_empty()
    });
}

fn differs(own: &Data, by_policy: Option<&Value>) -> bool {
    let mut own = own.0.clone();
    respell_floats(&mut own);
    Some(&own) != by_policy
}
