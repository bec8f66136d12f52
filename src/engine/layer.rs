//! One group's or assignment's part in an answer.

use std::sync::LazyLock;

use serde::Serialize;

use super::content::{ClassParameters, Classes, Data, HieraData, Parameters, Removal, State};
use super::names::{ClassName, EnvName, StateName};
use super::values;

static NO_DATA: LazyLock<HieraData> = LazyLock::new(HieraData::new);

/// A borrowed view of one group's or assignment's content.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Content<'a> {
    pub classes: &'a Classes,
    pub parameters: &'a Parameters,
    pub states: &'a [State],
    pub data: &'a HieraData,
    pub remove: &'a Removal,
    /// Whether its maps are merged into earlier ones, and do not replace them.
    pub merges_deep: bool,
}

/// Order counts.
impl PartialEq for Content<'_> {
    fn eq(&self, other: &Self) -> bool {
        let classes = |it: &Self| it.classes.0.iter().map(|(name, it)| (name, it.as_slice()));
        classes(self).eq(classes(other))
            && self.parameters.as_slice() == other.parameters.as_slice()
            && self.data.as_slice() == other.data.as_slice()
            && self.named_states().eq(other.named_states())
            && (self.remove, self.merges_deep) == (other.remove, other.merges_deep)
    }
}

impl<'a> Content<'a> {
    pub(crate) fn of(
        classes: &'a Classes,
        parameters: &'a Parameters,
        states: &'a [State],
    ) -> Self {
        Self {
            classes,
            parameters,
            states,
            data: &NO_DATA,
            remove: Removal::NONE,
            merges_deep: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
            && self.parameters.is_empty()
            && self.states.is_empty()
            && self.data.is_empty()
            && self.remove.is_empty()
    }

    /// Each state, with the environment that it names, if any.
    pub(crate) fn named_states(self) -> impl Iterator<Item = (Option<&'a EnvName>, &'a StateName)> {
        self.states.iter().flat_map(State::entries)
    }

    pub(crate) fn values(self) -> impl Iterator<Item = &'a Data> {
        let of_classes = self.classes.0.values().flat_map(ClassParameters::values);
        (self.parameters.values().chain(of_classes)).chain(self.data.values())
    }

    /// Whether a replica of the first release could read it.
    pub(crate) fn fits_first_format(self) -> bool {
        let mut environments = self.named_states().filter_map(|(name, _)| name);
        self.data.is_empty() && self.remove.is_empty() && environments.all(EnvName::suits_puppet)
    }

    /// Whether these layers, or any of them, give the same in the order written as they did sorted, with text keys.
    pub(crate) fn are_sorted(layers: impl Iterator<Item = Self> + Clone) -> bool {
        let classes = || layers.clone().flat_map(|it| &it.classes.0);
        let class_parameters =
            classes().flat_map(|(class, it)| it.keys().map(move |it| (class, it)));
        let states = layers.clone().flat_map(Self::named_states);
        let mut saltenvs = Vec::from_iter(states.map(|(environment, _)| environment));
        saltenvs.dedup();
        classes().map(|(name, _)| name).is_sorted()
            && class_parameters.is_sorted()
            && layers.clone().flat_map(|it| it.parameters.keys()).is_sorted()
            // The node's own environment could sort anywhere.
            && (saltenvs.len() < 2 || (saltenvs.is_sorted() && !saltenvs.contains(&None)))
            && (layers.flat_map(Self::values))
                .all(|it| values::is_sorted(&it.0) && !values::has_typed_keys(&it.0))
    }

    /// Whether it has any effect on the tool's answer, once `later` has been merged over it.
    pub(crate) fn outlasts(&self, later: &[Self], is_salt: bool) -> bool {
        let replacing = || later.iter().filter(|it| !it.merges_deep);
        let has_class = |(class, given): (&ClassName, &ClassParameters)| {
            let others = || replacing().filter_map(|it| it.classes.0.get(class));
            let stays = |name| !others().any(|it| it.contains_key(name));
            !later.iter().any(|it| it.remove.classes.contains(class))
                && (given.is_empty() || given.keys().any(stays))
        };
        let has_parameter = |name| {
            !replacing().any(|it| it.parameters.contains_key(name))
                && !later.iter().any(|it| it.remove.parameters.contains(name))
        };
        let has_data = |key| {
            !replacing().any(|it| it.data.contains_key(key))
                && !later.iter().any(|it| it.remove.data.contains(key))
        };
        let remove = self.remove;
        self.parameters.keys().any(has_parameter)
            || !remove.parameters.is_empty()
            || match is_salt {
                true => !self.states.is_empty() || !remove.states.is_empty(),
                false => {
                    self.classes.0.iter().any(has_class)
                        || self.data.keys().any(has_data)
                        || !remove.classes.is_empty()
                        || !remove.data.is_empty()
                }
            }
    }
}
