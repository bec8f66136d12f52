//! Lays one content over another. Whatever is named again keeps its first place.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use crate::engine::content::{Data, Removal, State};
use crate::engine::layer::Content;
use crate::engine::names::{ClassName, EnvName, StateName};
use crate::engine::node::Tool;
use crate::engine::values;

/// Hiera data travels as `data` in this parameter, whose name is reserved: Puppet passes on nothing else from an ENC.
pub(crate) const OWN_PARAMETER: &str = "holdfast";

pub(crate) type Values<'a> = IndexMap<&'a str, Cow<'a, Value>>;

#[derive(Clone)]
pub(crate) struct Merged<'a> {
    tool: Tool,
    /// By the tool's name for it.
    environment: Option<&'a EnvName>,
    pub classes: IndexMap<&'a ClassName, Values<'a>>,
    pub parameters: Values<'a>,
    data: Values<'a>,
    pub states: IndexSet<(&'a EnvName, &'a StateName)>,
}

fn lay_over<'a>(
    earlier: &mut Values<'a>,
    later: impl Iterator<Item = (&'a str, &'a Data)>,
    merges_deep: bool,
) {
    for (name, Data(value)) in later {
        match earlier.get_mut(name).filter(|_| merges_deep) {
            Some(present) => values::merge_deep(present.to_mut(), value),
            None => drop(earlier.insert(name, Cow::Borrowed(value))),
        }
    }
}

fn sort(all: &mut Values<'_>) {
    all.sort_unstable_keys();
    let unsorted = all.values_mut().filter(|it| !values::is_sorted(it));
    unsorted.for_each(|it| values::sort(it.to_mut()));
}

fn object(all: Values<'_>) -> Value {
    let entries = all.into_iter();
    entries.map(|(name, it)| (name, it.into_owned())).collect()
}

impl<'a> Merged<'a> {
    pub fn new(tool: Tool, environment: Option<&'a EnvName>) -> Self {
        Self {
            tool,
            environment,
            classes: IndexMap::new(),
            parameters: Values::new(),
            data: Values::new(),
            states: IndexSet::new(),
        }
    }

    /// Its removals come first, so that it can give a thing anew, in another place.
    pub fn add_parameters(&mut self, content: &Content<'a>) {
        if !content.remove.is_empty() {
            self.remove(content.remove);
        }
        let given = content.parameters.iter();
        let given = given.map(|(name, it)| (name.as_str(), it));
        lay_over(&mut self.parameters, given, content.merges_deep);
    }

    pub fn add(&mut self, content: Content<'a>) {
        self.add_parameters(&content);
        let is_deep = content.merges_deep;
        if self.tool == Tool::Salt {
            let own = self.environment;
            let states = content.named_states();
            (self.states).extend(states.filter_map(|(from, it)| Some((from.or(own)?, it))));
            return;
        }
        for (class, given) in &content.classes.0 {
            let given = given.iter().map(|(name, it)| (name.as_str(), it));
            lay_over(self.classes.entry(class).or_default(), given, is_deep);
        }
        let given = content.data.iter().map(|(key, it)| (key.as_str(), it));
        lay_over(&mut self.data, given, is_deep);
    }

    fn remove(&mut self, removal: &Removal) {
        let classes = HashSet::<_>::from_iter(&removal.classes);
        self.classes.retain(|it, _| !classes.contains(it));
        let names = HashSet::<_>::from_iter(removal.parameters.iter().map(|it| it.as_str()));
        self.parameters.retain(|it, _| !names.contains(it));
        let keys = HashSet::<_>::from_iter(removal.data.iter().map(|it| it.as_str()));
        self.data.retain(|it, _| !keys.contains(it));
        let states = HashSet::<_>::from_iter(removal.states.iter().flat_map(State::entries));
        self.states.retain(|&(from, state)| {
            !states.contains(&(Some(from), state)) && !states.contains(&(None, state))
        });
    }

    /// Sorts all but the states of one environment, which have always come in the order written.
    pub fn sort(&mut self) {
        self.classes.sort_unstable_keys();
        let of_classes = self.classes.values_mut();
        (of_classes.chain([&mut self.parameters, &mut self.data])).for_each(sort);
        self.states.sort_by(|one, other| one.0.cmp(other.0));
    }

    /// The top level is sorted, as an answer's id is the hash of its text.
    pub fn into_answer(self) -> Value {
        let (environment, mut parameters) = (json!(self.environment), object(self.parameters));
        if self.tool == Tool::Salt {
            let mut states = IndexMap::<_, Vec<_>>::new();
            for (from, state) in self.states {
                states.entry(from).or_default().push(state);
            }
            let parts = [("environment", environment), ("pillar", parameters)];
            return parts
                .into_iter()
                .chain([("states", json!(states))])
                .collect();
        }
        if !self.data.is_empty() {
            parameters[OWN_PARAMETER]["data"] = object(self.data);
        }
        let classes = self.classes.into_iter();
        let classes = classes.map(|(class, given)| (class.as_str(), object(given)));
        let mut answer = Map::from_iter([("classes".to_owned(), classes.collect())]);
        answer.extend(
            self.environment
                .map(|_| ("environment".to_owned(), environment)),
        );
        answer.insert("parameters".to_owned(), parameters);
        Value::Object(answer)
    }
}
