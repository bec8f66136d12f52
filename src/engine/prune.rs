//! Finds what of an assignment the policy would give anyway.

use serde_json::Value;

use super::answer::{OWN_PARAMETER, respell_floats};
use super::classify::Rules;
use super::content::Data;
use super::names::EnvName;
use super::node::{Assignment, Tool};
use super::transitions::NodeState;
use super::values;

impl Rules {
    /// The node's assignment without each part that changes none of its answers. Labels stay.
    pub fn pruned_assignment(&self, state: &NodeState) -> Assignment {
        let original = state.node.assignment.clone().unwrap_or_default();
        let (mut kept, mut with) = (original.clone(), self.trials(state));
        let mut try_without = |tool, drop: &dyn Fn(&mut Assignment)| {
            let mut smaller = kept.clone();
            drop(&mut smaller);
            if with(&smaller, tool) == with(&kept, tool) {
                kept = smaller;
            }
        };
        let removal = &original.remove;
        for class in &removal.classes {
            try_without(Tool::Puppet, &|it| {
                it.remove.classes.retain(|it| it != class)
            });
        }
        for name in &removal.parameters {
            try_without(Tool::Puppet, &|it| {
                it.remove.parameters.retain(|it| it != name)
            });
        }
        for key in &removal.data {
            try_without(Tool::Puppet, &|it| it.remove.data.retain(|it| it != key));
        }
        for state in &removal.states {
            try_without(Tool::Salt, &|it| it.remove.states.retain(|it| it != state));
        }
        for state in &original.states {
            try_without(Tool::Salt, &|it| it.states.retain(|it| it != state));
        }
        let mut trial = state.clone();
        trial.node.assignment = Some(kept);
        self.without_given_values(&trial)
    }

    /// The node's assignment without the environment, classes and values that the policy gives too.
    pub(super) fn without_given_values(&self, state: &NodeState) -> Assignment {
        let original = state.node.assignment.clone().unwrap_or_default();
        let (mut kept, mut with) = (original.clone(), self.trials(state));
        // The assignment is the last layer, so a value can go exactly if the policy alone gives the same.
        let without_values = Assignment {
            classes: Default::default(),
            parameters: Default::default(),
            data: Default::default(),
            ..original.clone()
        };
        drop_values_given_by(&with(&without_values, Tool::Puppet).answer, &mut kept);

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

    /// Gives what the node would get with another assignment.
    fn trials(&self, state: &NodeState) -> impl FnMut(&Assignment, Tool) -> Outcome {
        // A freeze, a pin or a hold would hide what the assignment is needed for.
        let mut trial = state.clone();
        trial.node.thaw();
        (trial.node.pin, trial.node.course) = (None, None);
        move |assignment, tool| {
            trial.node.assignment = Some(assignment.clone());
            self.outcome(&trial, tool)
        }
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

struct Outcome {
    environment: Option<EnvName>,
    answer: Value,
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Self) -> bool {
        self.environment == other.environment && values::same(&self.answer, &other.answer)
    }
}

fn drop_values_given_by(answer: &Value, assignment: &mut Assignment) {
    assignment
        .parameters
        .retain(|name, data| differs(data, answer["parameters"].get(name.as_str())));
    let data = &answer["parameters"][OWN_PARAMETER]["data"];
    (assignment.data).retain(|key, own| differs(own, data.get(key.as_str())));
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
    !values::both_same(Some(&own), by_policy)
}
