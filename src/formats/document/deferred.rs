//! Takes the nodes out of a JSON document about a whole fleet, so that they can be parsed one at a time.

use std::fmt;

use bytes::Bytes;
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Error, parse_within};
use crate::engine::node::MAX_ASSIGNMENT_WEIGHT;

const MAX_ENTRIES: usize = 1_000_000;

/// One item of a list, or one value of a map, as JSON text.
pub(crate) struct Deferred {
    /// In a map, its key.
    pub key: String,
    json: Bytes,
}

impl Deferred {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let text = str::from_utf8(&self.json).map_err(Error::new)?;
        parse_within(text, MAX_ASSIGNMENT_WEIGHT).map(|(entry, _)| entry)
    }
}

/// Returns the document with null for its `each` or `nodes`, and the entries that were there.
pub(crate) fn split(json: &Bytes) -> Result<(String, Vec<Deferred>), Error> {
    #[derive(Deserialize)]
    struct Outer<'a> {
        #[serde(borrow, alias = "nodes")]
        each: Option<&'a RawValue>,
    }
    let text = str::from_utf8(json).map_err(Error::new)?;
    let outer: Outer<'_> = serde_json::from_str(text).map_err(Error::new)?;
    let Some(inner) = outer.each else {
        return Ok((text.to_owned(), Vec::new()));
    };
    let entries = inner.deserialize_any(Entries(json)).map_err(Error::new)?;
    let start = inner.get().as_ptr().addr() - text.as_ptr().addr();
    let (before, after) = (&text[..start], &text[start + inner.get().len()..]);
    Ok((format!("{before}null{after}"), entries))
}

struct Entries<'a>(&'a Bytes);

impl Entries<'_> {
    fn collect<'de, E: de::Error>(
        self,
        mut next: impl FnMut() -> Result<Option<(String, &'de RawValue)>, E>,
    ) -> Result<Vec<Deferred>, E> {
        let mut entries = Vec::new();
        while let Some((key, value)) = next()? {
            if entries.len() == MAX_ENTRIES {
                return Err(E::custom(
                    "there are more than the limit of 1,000,000 nodes",
                ));
            }
            let json = self.0.slice_ref(value.get().as_bytes());
            entries.push(Deferred { key, json });
        }
        Ok(entries)
    }
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = Vec<Deferred>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        self.collect(|| Ok(items.next_element()?.map(|item| (String::new(), item))))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        self.collect(|| map.next_entry())
    }
}
