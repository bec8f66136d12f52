//! The exported groups as a tree, with all that holdfast cannot hold set aside by name.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::NodeName;
use super::rule::{self, Condition};
use crate::engine::content::{Data, null_as_default};
use crate::engine::names::{
    ClassName, ClassParameterName, EnvName, NameError, ParameterName, Title, quoted,
};
use crate::engine::policy::MAX_GROUP_DEPTH;
use crate::formats::enc_output::class_name;

/// The label that lists the groups a node is pinned to, where they pin too many nodes to name in a rule.
pub const PIN_LABEL: &str = "pe_pins";

#[derive(Debug, Default)]
pub struct Conversion {
    pub policy: String,
    pub groups: usize,
    /// The value of [`PIN_LABEL`] for each node that needs it.
    pub pins: BTreeMap<NodeName, Vec<String>>,
    /// What could not be carried over, each with its group's name.
    pub losses: Vec<String>,
    /// What was carried over, but deserves a look.
    pub remarks: Vec<String>,
}

/// More pinned names than this make a rule hard to read.
const MAX_PINS_IN_A_RULE: usize = 20;
const LONGEST_NAME: usize = 200;
const KEYS_WITHOUT_EFFECT: [&str; 2] = ["serial_number", "last_edited"];

type ByClass = IndexMap<String, Option<Map<String, Value>>>;

#[derive(Deserialize)]
pub struct Exported {
    id: String,
    parent: String,
    name: String,
    description: Option<String>,
    environment: Option<String>,
    environment_trumps: Option<bool>,
    #[serde(default)]
    rule: Value,
    #[serde(default, deserialize_with = "null_as_default")]
    classes: ByClass,
    #[serde(default, deserialize_with = "null_as_default")]
    config_data: ByClass,
    #[serde(default, deserialize_with = "null_as_default")]
    variables: Map<String, Value>,
}

#[derive(Clone, PartialEq)]
pub enum Environment {
    Named(String),
    AgentSpecified,
}

pub struct Group {
    pub name: String,
    pub description: Option<String>,
    pub rule: Condition,
    pub environment: Environment,
    pub trumps: bool,
    pub classes: Map<String, Value>,
    pub variables: Map<String, Value>,
    pub data: Map<String, Value>,
    /// Branches that hold a group with `environment_trumps` come last.
    pub children: Vec<Group>,
}

impl Group {
    fn has_trump(&self) -> bool {
        self.trumps || self.children.iter().any(Self::has_trump)
    }
}

/// The group names given out so far.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn unique(&mut self, wanted: &str) -> String {
        let wanted = wanted.replace(char::is_control, " ");
        let wanted = match wanted[..wanted.floor_char_boundary(LONGEST_NAME)].trim() {
            "" => "unnamed",
            name => name,
        };
        let numbered = (2_u32..).map(|number| format!("{wanted} {number}"));
        let mut candidates = std::iter::once(wanted.to_owned()).chain(numbered);
        candidates
            .find(|name| self.0.insert(name.clone()))
            .unwrap_or_default()
    }
}

/// A group with the keys that [`Exported`] does not read.
type Entry = (Exported, Map<String, Value>);

struct Reader<'a> {
    by_parent: HashMap<String, Vec<Entry>>,
    /// Names are unique only within an environment.
    shared_names: HashSet<String>,
    names: Names,
    conversion: &'a mut Conversion,
}

pub fn read(
    exported: Vec<Map<String, Value>>,
    conversion: &mut Conversion,
) -> Result<(Group, Names), String> {
    let mut reader = Reader {
        by_parent: HashMap::new(),
        shared_names: HashSet::new(),
        names: Names::default(),
        conversion,
    };
    let (mut ids, mut names, mut roots) = (HashSet::new(), HashSet::new(), Vec::new());
    for (position, keys) in (1..).zip(exported) {
        let entry = entry(keys).map_err(|error| format!("group number {position}: {error}"))?;
        let group = &entry.0;
        if !ids.insert(group.id.clone()) {
            return Err(format!("two groups have the id {}", quoted(&group.id)));
        }
        if !names.insert(group.name.clone()) {
            reader.shared_names.insert(group.name.clone());
        }
        match group.id == group.parent {
            true => roots.push(entry),
            false => reader
                .by_parent
                .entry(group.parent.clone())
                .or_default()
                .push(entry),
        }
    }
    let [root] = <[Entry; 1]>::try_from(roots).map_err(|roots| {
        format!(
            "there must be one root group, which is its own parent, but there are {}",
            roots.len()
        )
    })?;
    let root = reader.group(root, &Environment::Named("production".to_owned()), 1)?;
    let strays: BTreeSet<_> = reader
        .by_parent
        .values()
        .flatten()
        .map(|(group, _)| quoted(&group.name))
        .collect();
    if !strays.is_empty() {
        return Err(format!(
            "no line of parents leads from {} to the root",
            Vec::from_iter(strays).join(", ")
        ));
    }
    Ok((root, reader.names))
}

fn entry(mut keys: Map<String, Value>) -> serde_json::Result<Entry> {
    const READ: [&str; 10] = [
        "id",
        "parent",
        "name",
        "description",
        "environment",
        "environment_trumps",
        "rule",
        "classes",
        "config_data",
        "variables",
    ];
    let known: Value = READ
        .into_iter()
        .filter_map(|key| keys.shift_remove_entry(key))
        .collect();
    keys.retain(|key, value| {
        !KEYS_WITHOUT_EFFECT.contains(&key.as_str()) && !value.is_null() && *value != json!({})
    });
    Ok((Exported::deserialize(known)?, keys))
}

impl Reader<'_> {
    fn lose(&mut self, group: &str, what: impl std::fmt::Display) {
        self.conversion
            .losses
            .push(format!("group {}: {what}", quoted(group)));
    }

    fn remark(&mut self, group: &str, what: impl std::fmt::Display) {
        self.conversion
            .remarks
            .push(format!("group {}: {what}", quoted(group)));
    }

    fn group(
        &mut self,
        entry: Entry,
        inherited: &Environment,
        depth: usize,
    ) -> Result<Group, String> {
        let (exported, other_keys) = entry;
        if depth > MAX_GROUP_DEPTH {
            return Err(format!(
                "the group {} is nested deeper than the limit of {MAX_GROUP_DEPTH} levels",
                quoted(&exported.name)
            ));
        }
        let written_environment = exported.environment.as_deref().unwrap_or("production");
        let name = self
            .names
            .unique(&match self.shared_names.contains(&exported.name) {
                true => format!("{} ({written_environment})", exported.name),
                false => exported.name.clone(),
            });
        self.conversion.groups += 1;
        self.other_keys(&name, &other_keys);
        let environment = match written_environment.parse().and_then(EnvName::for_puppet) {
            _ if written_environment == "agent-specified" => Some(Environment::AgentSpecified),
            Ok(legal) => Some(Environment::Named(legal.to_string())),
            Err(error) => {
                self.lose(&name, error);
                None
            }
        };
        let is_root = depth == 1;
        let mut group = Group {
            description: exported.description,
            rule: if is_root && exported.rule.is_null() {
                Condition::ALWAYS
            } else {
                self.rule(&name, &exported.rule)
            },
            trumps: exported.environment_trumps == Some(true) && environment.is_some(),
            environment: environment.unwrap_or_else(|| inherited.clone()),
            classes: self.classes(&name, exported.classes),
            variables: self.values::<ParameterName>(&name, "", exported.variables),
            data: self.data(&name, exported.config_data),
            children: Vec::new(),
            name,
        };
        // By name, so that two exports of the same groups give the same policy.
        let mut children = self.by_parent.remove(&exported.id).unwrap_or_default();
        children
            .sort_by(|(left, _), (right, _)| (&left.name, &left.id).cmp(&(&right.name, &right.id)));
        for child in children {
            group
                .children
                .push(self.group(child, &group.environment, depth + 1)?);
        }
        group.children.sort_by_cached_key(Group::has_trump);
        Ok(group)
    }

    fn other_keys(&mut self, group: &str, keys: &Map<String, Value>) {
        for (key, value) in keys {
            let classes = value.as_object().into_iter().flatten();
            match key.as_str() {
                "deleted" => {
                    let names: Vec<_> = classes.map(|(class, _)| quoted(class)).collect();
                    let names = names.join(", ");
                    self.remark(group, format!("it gives classes or parameters that are marked as `deleted` from the code: {names}"));
                }
                _ => self.lose(group, format!("the unknown key {}", quoted(key))),
            }
        }
    }

    fn rule(&mut self, group: &str, written: &Value) -> Condition {
        let (mut alternatives, mut pinned) = (Vec::new(), BTreeSet::new());
        let clauses = rule::clauses(written);
        if clauses.is_empty() {
            self.remark(
                group,
                "it has no rule, so it matches no node, and nor do its children",
            );
        }
        for clause in clauses {
            let carried = match rule::pinned_name(clause) {
                Some(name) => name.map(|name| pinned.extend([name])),
                None => rule::translate(clause).map(|condition| alternatives.push(condition)),
            };
            if let Err(error) = carried {
                self.lose(group, format!("a rule, which now matches no node: {error}"));
            }
        }
        let names: Vec<String> = pinned.iter().map(|name| format!("\"{name}\"")).collect();
        let pins = match &names[..] {
            [] => None,
            [only] => Some(format!("name = {only}")),
            few if few.len() <= MAX_PINS_IN_A_RULE => Some(format!("name in [{}]", few.join(", "))),
            _ => {
                for name in pinned {
                    self.conversion
                        .pins
                        .entry(name)
                        .or_default()
                        .push(group.to_owned());
                }
                Some(format!(
                    "labels.{PIN_LABEL} contains {}",
                    Value::from(group)
                ))
            }
        };
        Condition::any(alternatives.into_iter().chain(pins.map(Condition::Test)))
    }

    fn classes(&mut self, group: &str, written: ByClass) -> Map<String, Value> {
        let mut classes = Map::new();
        for (class, given) in written {
            match ClassName::try_from(class_name(&class)) {
                Ok(class) => {
                    let place = format!("in the class `{class}`, ");
                    let given =
                        self.values::<ClassParameterName>(group, &place, given.unwrap_or_default());
                    classes.insert(class.to_string(), given.into());
                }
                Err(error) => self.lose(group, error),
            }
        }
        classes
    }

    fn data(&mut self, group: &str, written: ByClass) -> Map<String, Value> {
        let entries = written.into_iter().flat_map(|(class, given)| {
            let (class, given) = (class_name(&class), given.unwrap_or_default());
            (given.into_iter()).map(move |(name, value)| (format!("{class}::{name}"), value))
        });
        let data = self.values::<Title>(group, "in `config_data`, ", entries.collect());
        if !data.is_empty() {
            self.remark(group, "its `config_data` is now `data`, which needs the level `holdfast_data` in `hiera.yaml`");
        }
        if data.values().any(|it| it.to_string().contains("%{")) {
            self.remark(
                group,
                "`%{…}` in its `config_data` stays text, where Hiera filled it in",
            );
        }
        data
    }

    fn values<Name: TryFrom<String, Error = NameError>>(
        &mut self,
        group: &str,
        place: &str,
        mut values: Map<String, Value>,
    ) -> Map<String, Value> {
        values.retain(|name, value| {
            let complaint = match (Name::try_from(name.clone()), Data::try_from(value.clone())) {
                (Ok(_), Ok(_)) => return true,
                (Err(error), _) => error.0,
                (_, Err(error)) => format!("{}: {error}", quoted(name)),
            };
            self.lose(group, format!("{place}{complaint}"));
            false
        });
        values
    }
}
