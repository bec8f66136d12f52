//! What a group or an assignment gives a node: classes, parameters and states.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::names::{ClassName, ClassParameterName, EnvName, ParameterName, StateName, Title};
use super::values;

const MAX_VALUE_DEPTH: usize = 32;

/// A parameter's or label's value: any JSON that Puppet and Salt read back unchanged.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "TypedKeys")]
pub struct Data(pub Value);

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        values::same(&self.0, &other.0)
    }
}

/// A value whose keys keep their types. The reader of documents knows this struct by its name.
#[derive(Deserialize)]
pub(crate) struct TypedKeys(pub Value);

impl TryFrom<TypedKeys> for Data {
    type Error = String;

    fn try_from(written: TypedKeys) -> Result<Self, String> {
        written.0.try_into()
    }
}

impl TryFrom<Value> for Data {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        check_value(&value, 0)?;
        Ok(Self(value))
    }
}

fn check_value(value: &Value, depth: usize) -> Result<(), String> {
    if depth > MAX_VALUE_DEPTH {
        return Err(format!(
            "the value is nested deeper than the limit of {MAX_VALUE_DEPTH} levels"
        ));
    }
    match value {
        Value::Number(number) if number.as_f64().is_none() => {
            Err("the number is too large for Puppet".to_owned())
        }
        Value::Array(items) => items
            .iter()
            .try_for_each(|item| check_value(item, depth + 1)),
        Value::Object(map) => map.iter().try_for_each(|(key, item)| match key.as_str() {
            "<<" => Err("the key `<<` means a merge to YAML readers; choose another".to_owned()),
            _ if key.starts_with("$serde_json::") && values::type_of_key(key).is_none() => {
                Err("keys that start with `$serde_json::` are reserved".to_owned())
            }
            _ => check_value(item, depth + 1),
        }),
        _ => Ok(()),
    }
}

pub type ClassParameters = IndexMap<ClassParameterName, Data>;
pub type Parameters = IndexMap<ParameterName, Data>;
/// By Hiera's key, such as `ntp::servers`.
pub(crate) type HieraData = IndexMap<Title, Data>;

/// Classes with their parameters. Written as a map, or as a list of names and maps.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Classes(pub IndexMap<ClassName, ClassParameters>);

impl Classes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Later wins, per class parameter.
    pub fn merge(&mut self, later: Self) {
        for (class, parameters) in later.0 {
            self.0.entry(class).or_default().extend(parameters);
        }
    }
}

impl utoipa::PartialSchema for Classes {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        use utoipa::openapi::schema::{
            ArrayBuilder, ObjectBuilder, OneOfBuilder, SchemaType, Type,
        };
        let parameters =
            ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::Object, Type::Null]));
        let item =
            ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::String, Type::Object]));
        OneOfBuilder::new()
            .description(Some("A map of class to parameters, or a list of classes."))
            .item(ObjectBuilder::new().additional_properties(Some(parameters)))
            .item(ArrayBuilder::new().items(item))
            .item(ObjectBuilder::new().schema_type(Type::Null))
            .into()
    }
}

impl ToSchema for Classes {}

impl<'de> Deserialize<'de> for Classes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ClassesVisitor { in_list: false })
    }
}

struct ClassesVisitor {
    in_list: bool,
}

impl<'de> de::DeserializeSeed<'de> for ClassesVisitor {
    type Value = Classes;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Classes, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ClassesVisitor {
    type Value = Classes;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.in_list {
            "a class name"
        } else {
            "a list of classes, or a map of class to parameters"
        })
    }

    fn visit_unit<E: de::Error>(self) -> Result<Classes, E> {
        if self.in_list {
            Err(E::invalid_type(de::Unexpected::Unit, &self))
        } else {
            Ok(Classes::default())
        }
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Classes, E> {
        if !self.in_list {
            return Err(E::invalid_type(de::Unexpected::Str(name), &self));
        }
        Ok(Classes(IndexMap::from([(
            name.parse().map_err(E::custom)?,
            ClassParameters::new(),
        )])))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Classes, A::Error> {
        let mut classes = Classes::default();
        while let Some(item) = items.next_element_seed(Self { in_list: true })? {
            classes.merge(item);
        }
        Ok(classes)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Classes, A::Error> {
        let mut classes = Classes::default();
        while let Some((class, parameters)) =
            entries.next_entry::<ClassName, Option<ClassParameters>>()?
        {
            classes.0.insert(class, parameters.unwrap_or_default());
        }
        Ok(classes)
    }
}

/// A Salt state from the node's own environment, or states from named ones.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum State {
    Own(StateName),
    From(IndexMap<EnvName, StateNames>),
}

/// One state, or several.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum StateNames {
    One(StateName),
    Several(Vec<StateName>),
}

impl State {
    /// Each state with the environment it names, if any.
    pub fn entries(&self) -> Vec<(Option<&EnvName>, &StateName)> {
        match self {
            Self::Own(name) => vec![(None, name)],
            Self::From(by_environment) => by_environment
                .iter()
                .flat_map(|(environment, names)| {
                    let names = match names {
                        StateNames::One(name) => std::slice::from_ref(name),
                        StateNames::Several(names) => names,
                    };
                    names.iter().map(move |name| (Some(environment), name))
                })
                .collect(),
        }
    }
}

// `untagged` would replace the message about an illegal name with "did not match any variant".
impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(name) => name.parse().map(Self::Own).map_err(de::Error::custom),
            map @ Value::Object(_) => IndexMap::deserialize(map)
                .map(Self::From)
                .map_err(de::Error::custom),
            _ => Err(de::Error::custom(
                "a state is a name such as `role.web`, or a map such as `{base: common}`",
            )),
        }
    }
}

impl<'de> Deserialize<'de> for StateNames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            list @ Value::Array(_) => Vec::deserialize(list).map(Self::Several),
            other => StateName::deserialize(other).map(Self::One),
        }
        .map_err(de::Error::custom)
    }
}

/// What to take away from that which earlier groups gave.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Removal {
    /// Each goes with its parameters.
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schema(nullable)]
    pub classes: Vec<ClassName>,
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schema(nullable)]
    pub parameters: Vec<ParameterName>,
    /// A bare name goes from every environment.
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schema(nullable)]
    pub states: Vec<State>,
    /// Keys of Hiera data.
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schema(nullable)]
    pub data: Vec<Title>,
}

impl Removal {
    pub(crate) const NONE: &Self = &Self {
        classes: Vec::new(),
        parameters: Vec::new(),
        states: Vec::new(),
        data: Vec::new(),
    };

    pub(crate) fn is_empty(&self) -> bool {
        self == Self::NONE
    }
}

/// Reads null as the empty value, since `parameters:` with nothing under it is how people write "none".
pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::<T>::deserialize(deserializer)?.unwrap_or_default())
}

/// Refuses a key without a value, where reading it as absent would silently widen its effect.
pub fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    match Option::<T>::deserialize(deserializer)? {
        None => Err(de::Error::custom(
            "this key has no value; give it one, or remove it",
        )),
        value => Ok(value),
    }
}

// Paths of the first release.
#[doc(hidden)]
pub use super::layer::Content;
