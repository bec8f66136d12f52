//! Finds the assignment that turns what the policy gives into another classifier's answer.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::classify::Rules;
use super::content::{Classes, Parameters, State, StateNames};
use super::names::{EnvName, ParameterName, StateName};
use super::node::{Assignment, Tool};
use super::policy::Order;
use super::transitions::NodeState;

/// Which of the policy's items may stay, given the place among them of each wanted one. The assignment's come after
/// the policy's, so from the first that is new or out of order, all must be given anew.
fn in_order(places: impl Iterator<Item = Option<usize>>) -> HashSet<usize> {
    let mut last = None;
    let rising =
        places.map_while(|place| place.filter(|_| std::mem::replace(&mut last, place) < place));
    rising.collect()
}

impl Rules {
    /// The node with none of its own choices but its labels, and so with what the policy alone gives.
    fn unassigned(state: &NodeState) -> NodeState {
        let mut bare = state.clone();
        bare.node.thaw();
        (bare.node.pin, bare.node.course, bare.node.keeps_order) = (None, None, true);
        let labels = bare.node.assignment.take().unwrap_or_default().labels;
        bare.node.assignment = Some(Assignment {
            labels,
            ..Assignment::default()
        });
        bare
    }

    fn adopt_parameters(&self, bare: &NodeState, own: &mut Assignment, wanted: &Parameters) {
        // Both tools get the parameters, and the other tool's classifier may have given some.
        if bare.node.tools().count() > 1 {
            own.parameters.extend(wanted.clone());
            return;
        }
        let subject = bare.subject();
        let decision = self.decide(&subject, bare.node.main_tool());
        let given = self.parameter_names(&subject, &decision).into_iter();
        let surplus = given.filter(|it| !wanted.contains_key(*it));
        own.remove.parameters = surplus.flat_map(str::parse::<ParameterName>).collect();
        own.parameters.clone_from(wanted);
    }

    pub(crate) fn adopt_for_puppet(
        &self,
        state: &NodeState,
        environment: Option<&EnvName>,
        (classes, parameters): (&Classes, &Parameters),
    ) -> Assignment {
        let (mut trial, mut own) = (
            Self::unassigned(state),
            state.node.assignment.clone().unwrap_or_default(),
        );
        let subject = trial.subject();
        let decision = self.decide(&subject, Tool::Puppet);
        let given = self.merged(&subject, &decision).classes;
        let places = classes.0.iter().map(|(class, wanted)| {
            let (place, _, given) = given.get_full(class)?;
            given
                .keys()
                .all(|it| wanted.contains_key(*it))
                .then_some(place)
        });
        let staying = match self.policy.order {
            Order::Sorted => places.flatten().collect(),
            Order::Written => in_order(places),
        };
        let surplus = (0..)
            .zip(given.keys())
            .filter(|(place, _)| !staying.contains(place));
        own.remove.classes = surplus.map(|(_, class)| (*class).clone()).collect();
        (own.environment, own.classes) = (environment.cloned(), classes.clone());
        self.adopt_parameters(&trial, &mut own, parameters);
        trial.node.assignment = Some(own.clone());
        let pruned = self.without_given_values(&trial);
        Assignment {
            data: own.data,
            ..pruned
        }
    }

    /// `saltenv` is Salt's name. Fails if no assignment can give it, or only one that moves the host's Puppet agent.
    pub(crate) fn adopt_for_salt(
        &self,
        state: &NodeState,
        saltenv: &EnvName,
        (states, pillar): (&[StateName], &Parameters),
    ) -> Result<Assignment, String> {
        let (mut trial, mut own) = (
            Self::unassigned(state),
            state.node.assignment.clone().unwrap_or_default(),
        );
        let sent = |trial: &mut NodeState, environment: &Option<EnvName>| {
            trial
                .node
                .assignment
                .get_or_insert_default()
                .environment
                .clone_from(environment);
            self.tools_environment(&self.decide(&trial.subject(), Tool::Salt))
                .cloned()
        };
        let candidates = match state.node.contact.puppet.exists() {
            true => vec![own.environment.clone()],
            false => {
                let names =
                    std::iter::once(saltenv.clone()).chain(self.policy.names_of_saltenv(saltenv));
                std::iter::once(None).chain(names.map(Some)).collect()
            }
        };
        let mut candidates = candidates.into_iter();
        own.environment = candidates
            .find(|it| sent(&mut trial, it).as_ref() == Some(saltenv))
            .ok_or_else(|| format!("Salt cannot be sent to `{saltenv}` by this host's assignment, or not without moving Puppet too; map its environment to that name under `saltenvs`"))?;
        let subject = trial.subject();
        let decision = self.decide(&subject, Tool::Salt);
        let given = self.merged(&subject, &decision).states;
        let staying = in_order(
            states
                .iter()
                .map(|state| given.get_index_of(&(saltenv, state))),
        );
        let surplus = (0..)
            .zip(&given)
            .filter(|(place, _)| !staying.contains(place));
        let named = |(_, (from, state)): (usize, &(&EnvName, &StateName))| match *from == saltenv {
            // So that the removal follows the minion to another environment.
            true if given.iter().filter(|it| it.1 == *state).count() == 1 => {
                State::Own((*state).clone())
            }
            _ => State::From(IndexMap::from([(
                (*from).clone(),
                StateNames::One((*state).clone()),
            )])),
        };
        own.remove.states = surplus.map(named).collect();
        own.states = states[staying.len()..]
            .iter()
            .cloned()
            .map(State::Own)
            .collect();
        self.adopt_parameters(&trial, &mut own, pillar);
        trial.node.assignment = Some(own.clone());
        let parameters = self.without_given_values(&trial).parameters;
        Ok(Assignment { parameters, ..own })
    }
}
