//! Hands the tree to serde. serde-saphyr's own deserializer would round long numbers to 64 bits.

use std::fmt;
use std::rc::Rc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};
use serde_json::Number;

use crate::engine::values;
use crate::formats::json;
use crate::formats::tree::{Content, Error, Node, Style, without_position};

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let expected = match expected.to_string() {
            rust_type if rust_type == "f64" => "a number".to_owned(),
            words => words,
        };
        match found {
            de::Unexpected::Unit => {
                Self::new(format!("expected {expected}, but the value is empty"))
            }
            de::Unexpected::Seq => Self::new(format!("expected {expected}, found a list")),
            de::Unexpected::Map => Self::new(format!("expected {expected}, found a map")),
            _ => Self::new(format!("expected {expected}, found {found}")),
        }
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        // Comparing takes memory in proportion to the key's length times the name's.
        let key = &key[..key.floor_char_boundary(80)];
        let closest = known
            .iter()
            .min_by_key(|name| strsim::damerau_levenshtein(key, name));
        match closest.filter(|name| strsim::damerau_levenshtein(key, name) <= 2) {
            Some(name) => Self::new(format!("unknown field `{key}`; did you mean `{name}`?")),
            None => Self::new(format!(
                "unknown field `{key}`; expected one of `{}`",
                known.join("`, `")
            )),
        }
    }
}

pub fn is_null(node: &Node<'_>) -> bool {
    matches!(&node.content, Content::Scalar(text, Style::Plain | Style::Literal)
        if matches!(text.as_ref(), "" | "~" | "null" | "Null" | "NULL"))
}

fn unquoted<'de, V: Visitor<'de>>(text: &str, visitor: V) -> Result<V::Value, Error> {
    match text {
        "true" | "True" | "TRUE" => return visitor.visit_bool(true),
        "false" | "False" | "FALSE" => return visitor.visit_bool(false),
        _ => {}
    }
    let unsigned = text.trim_start_matches(['+', '-']);
    if unsigned.eq_ignore_ascii_case(".inf") || unsigned.eq_ignore_ascii_case(".nan") {
        return Err(Error::new(format!(
            "`{text}` is not a finite number; quote it if it is text"
        )));
    }
    let Ok(number) = text.parse::<Number>() else {
        return string(text, visitor);
    };
    if json::is_enormous(text) || (text.contains(['.', 'e', 'E']) && number.as_f64().is_none()) {
        return Err(Error::new(format!(
            "the number `{text:.40}` is out of range; quote it if it is text"
        )));
    }
    match (number.as_u64(), number.as_i64()) {
        (Some(natural), _) => visitor.visit_u64(natural),
        (_, Some(negative)) if negative < 0 => visitor.visit_i64(negative),
        // serde_json's own reader keeps the digits in a way that also passes through untagged enums.
        _ => serde_json::Deserializer::from_reader(text.as_bytes())
            .deserialize_any(visitor)
            .map_err(|error| Error::new(without_position(&error))),
    }
}

fn string<'de, V: Visitor<'de>>(text: &str, visitor: V) -> Result<V::Value, Error> {
    if text.contains('\0') {
        return Err(Error::new("text cannot hold the character NUL; remove it"));
    }
    visitor.visit_str(text)
}

/// A copy in which each unquoted key that spells a number or a boolean is marked as one, if there is any such key.
fn with_typed_keys<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    let typed_key = |key: &Node<'a>| match &key.content {
        Content::Scalar(text, Style::Plain) if text != "null" && !json::is_enormous(text) => {
            let content = Content::Scalar(values::typed_key(text)?.into(), Style::Text);
            Some(Node { content, ..*key })
        }
        _ => None,
    };
    let mut content = node.content.clone();
    let mut has_changed = false;
    match (&node.content, &mut content) {
        (Content::List(items), Content::List(copy)) => {
            for (place, item) in items.iter().enumerate() {
                if let Some(typed) = with_typed_keys(item) {
                    (Rc::make_mut(copy)[place], has_changed) = (typed, true);
                }
            }
        }
        (Content::Map(entries), Content::Map(copy)) => {
            for (place, (key, value)) in entries.iter().enumerate() {
                if let Some(typed) = typed_key(key) {
                    (Rc::make_mut(copy)[place].0, has_changed) = (typed, true);
                }
                if let Some(typed) = with_typed_keys(value) {
                    (Rc::make_mut(copy)[place].1, has_changed) = (typed, true);
                }
            }
        }
        _ => {}
    }
    has_changed.then_some(Node { content, ..*node })
}

/// Methods for which serde names a numeric type, so that a mismatch is reported with the number as written.
macro_rules! typed_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let fraction = match &self.content {
                Content::Scalar(text, Style::Plain | Style::Literal) => {
                    text.parse::<Number>().ok().filter(|n| !n.is_i64() && !n.is_u64()).and_then(|n| n.as_f64())
                }
                _ => None,
            };
            match fraction {
                Some(fraction) => visitor.visit_f64(fraction),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for &Node<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            _ if is_null(self) => visitor.visit_unit(),
            Content::Scalar(text, Style::Plain | Style::Literal) => unquoted(text, visitor),
            Content::Scalar(text, _) => string(text, visitor),
            Content::List(items) => {
                let mut items = Items(items.iter());
                let value = visitor.visit_seq(&mut items)?;
                items
                    .0
                    .next()
                    .map_or(Ok(value), |extra| Err(extra.error("the list is too long")))
            }
            Content::Map(entries) => visitor.visit_map(Entries::new(entries)),
        }
    }

    /// Where only text fits, `name: 2026` needs no quotes.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            Content::Scalar(text, Style::Plain) if !is_null(self) => string(text, visitor),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if is_null(self) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    /// A key whose items are all commented out has an empty list.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if is_null(self) {
            visitor.visit_seq(Items([].iter()))
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            _ if is_null(self) => visitor.visit_map(Entries::new(&[])),
            Content::Map(entries) => visitor.visit_map(Entries::new(entries)),
            // serde would fill a struct from a list, by position.
            Content::List(_) => Err(Error::new("expected a map, found a list")),
            Content::Scalar(text, _) => {
                Err(Error::new(format!("expected a map, found `{text:.40}`")))
            }
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let typed = (name == "TypedKeys")
            .then(|| with_typed_keys(self))
            .flatten();
        visitor.visit_newtype_struct(typed.as_ref().unwrap_or(self))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match &self.content {
            Content::Scalar(text, _) => visitor.visit_enum(text.as_ref().into_deserializer()),
            Content::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::new(entries)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    typed_numbers! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_f32 deserialize_f64
    }

    serde::forward_to_deserialize_any! {
        bool char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'t, 'a>(std::slice::Iter<'t, Node<'a>>);

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|item| positioned(seed, item)).transpose()
    }
}

struct Entries<'t, 'a> {
    remaining: std::slice::Iter<'t, (Node<'a>, Node<'a>)>,
    value: Option<&'t Node<'a>>,
}

impl<'t, 'a> Entries<'t, 'a> {
    fn new(entries: &'t [(Node<'a>, Node<'a>)]) -> Self {
        Self {
            remaining: entries.iter(),
            value: None,
        }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.remaining.next() else {
            return Ok(None);
        };
        self.value = Some(value);
        let name = key.text().unwrap_or_default();
        // serde_json takes a map with such a key for a number.
        if name.starts_with("$serde_json::private::") {
            return Err(key.error(format!("the key `{name}` is reserved; rename it")));
        }
        // A key is text, however it is spelled, unless it has been marked above.
        positioned(
            seed,
            &Node {
                position: key.position,
                content: Content::Scalar(name.into(), Style::Text),
            },
        )
        .map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        positioned(
            seed,
            self.value
                .take()
                .ok_or_else(|| Error::new("a value was read before its key"))?,
        )
    }
}

/// Positions errors here, rather than in the deserializer, to catch those that `try_from` raises afterwards.
fn positioned<'de, S: DeserializeSeed<'de>>(seed: S, node: &Node<'_>) -> Result<S::Value, Error> {
    seed.deserialize(node)
        .map_err(|error| error.at(node.position))
}
