//! Values as people wrote them: a map keeps its order, and a key its type.
//!
//! JSON has only text keys. So a number, a boolean or null as a key is held as its JSON behind [`TYPED_KEY`].

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Number, Value};

/// No release has accepted text keys that start with `$serde_json::`, so no stored value is mistaken for a typed key.
const TYPED_KEY: &str = "$serde_json::typed::";

fn is_scalar(text: &str) -> bool {
    matches!(text, "true" | "false" | "null") || text.parse::<Number>().is_ok()
}

/// The key for a number, a boolean or null that JSON spells so.
pub(crate) fn typed_key(json: &str) -> Option<String> {
    is_scalar(json).then(|| format!("{TYPED_KEY}{json}"))
}

/// The JSON of a key that is not text.
pub(crate) fn type_of_key(key: &str) -> Option<&str> {
    key.strip_prefix(TYPED_KEY).filter(|json| is_scalar(json))
}

pub(crate) fn key_as_text(key: &str) -> &str {
    type_of_key(key).unwrap_or(key)
}

fn replace_typed_keys<'a>(json: &'a str, with: &str) -> Cow<'a, str> {
    // Inside a string, a backslash would stand before the quote.
    static KEY: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(&format!(
            r#"([{{,]\s*)"{}([\w.+-]+)":"#,
            regex::escape(TYPED_KEY)
        ))
        .ok()
    });
    match KEY.as_ref().filter(|_| json.contains(TYPED_KEY)) {
        Some(key) => key.replace_all(json, with),
        None => json.into(),
    }
}

/// JSON as other programs expect it, in which every key is text.
pub(crate) fn plain_json(json: String) -> String {
    match replace_typed_keys(&json, r#"$1"$2":"#) {
        Cow::Owned(plain) => plain,
        Cow::Borrowed(_) => json,
    }
}

/// For people: JSON, but with no quotes around a key that is not text.
pub(crate) fn shown(value: &Value) -> String {
    replace_typed_keys(&value.to_string(), "$1$2:").into_owned()
}

/// Unlike `==`, this minds the order of maps.
pub(crate) fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| same(a, b))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().eq(theirs.keys())
                && ours.values().zip(theirs.values()).all(|(a, b)| same(a, b))
        }
        _ => one == other,
    }
}

pub(crate) fn both_same(one: Option<&Value>, other: Option<&Value>) -> bool {
    one.zip(other).map_or(one == other, |(a, b)| same(a, b))
}

fn any_map(value: &Value, test: &impl Fn(&Map<String, Value>) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|it| any_map(it, test)),
        Value::Object(map) => test(map) || map.values().any(|it| any_map(it, test)),
        _ => false,
    }
}

fn each_map(value: &mut Value, change: &impl Fn(&mut Map<String, Value>)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| each_map(it, change)),
        Value::Object(map) => {
            change(map);
            map.values_mut().for_each(|it| each_map(it, change));
        }
        _ => {}
    }
}

pub(crate) fn has_typed_keys(value: &Value) -> bool {
    any_map(value, &|map| {
        map.keys().any(|key| type_of_key(key).is_some())
    })
}

pub(crate) fn is_sorted(value: &Value) -> bool {
    !any_map(value, &|map| {
        !map.keys().map(|key| key_as_text(key)).is_sorted()
    })
}

pub(crate) fn sort(value: &mut Value) {
    each_map(value, &|map| {
        let mut entries = Vec::from_iter(std::mem::take(map));
        entries.sort_by(|one, other| key_as_text(&one.0).cmp(key_as_text(&other.0)));
        map.extend(entries);
    });
}

/// Makes text of this map's own keys.
pub(crate) fn name_keys(map: &mut Map<String, Value>) {
    if map.keys().any(|key| type_of_key(key).is_some()) {
        let entries = std::mem::take(map).into_iter();
        map.extend(entries.map(|(key, item)| (key_as_text(&key).to_owned(), item)));
    }
}

/// Makes text of every key, at any depth.
pub(crate) fn untype_keys(value: &mut Value) {
    each_map(value, &name_keys);
}

/// The map's own spelling of a key: `"80"` and `80` name each other, since JSON replies cannot tell them apart.
fn spelling(map: &Map<String, Value>, key: &str) -> String {
    let twin = type_of_key(key)
        .map(str::to_owned)
        .or_else(|| typed_key(key));
    twin.filter(|twin| map.contains_key(twin) && !map.contains_key(key))
        .unwrap_or_else(|| key.to_owned())
}

/// Maps are merged at any depth, and a key keeps its first place. Anything else is replaced.
pub(crate) fn merge_deep(earlier: &mut Value, later: &Value) {
    match (earlier, later) {
        (Value::Object(earlier), Value::Object(later)) => {
            for (key, item) in later {
                let key = spelling(earlier, key);
                merge_deep(earlier.entry(key).or_insert(Value::Null), item);
            }
        }
        (earlier, later) => later.clone_into(earlier),
    }
}

/// A JSON merge patch (RFC 7396) that keeps the order of what stays.
pub(crate) fn merge_patch(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else {
        return patch.clone_into(target);
    };
    let mut map = match target.take() {
        Value::Object(map) => map,
        _ => Map::new(),
    };
    let mut removed = std::collections::HashSet::new();
    for (key, change) in changes {
        match (spelling(&map, key), change) {
            (key, Value::Null) => drop(removed.insert(key)),
            (key, _) => merge_patch(map.entry(key).or_insert(Value::Null), change),
        }
    }
    map.retain(|key, _| !removed.contains(key));
    *target = Value::Object(map);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_keys_lose_their_type_in_plain_json() {
        let key = typed_key("80").unwrap();
        let lookalike = format!(r#"{{"{key}":1}}"#);
        let value =
            json!({&key: [&key, &key], "text": lookalike, "80x": {typed_key("-1.5").unwrap(): 1}});
        let plain = json!({"80": [&key, &key], "text": lookalike, "80x": {"-1.5": 1}});
        assert_eq!(plain_json(value.to_string()), plain.to_string());
        assert_eq!(plain_json(format!("{value:#}")), format!("{plain:#}"));
        assert_eq!(shown(&json!({&key: 1, "81": 2})), r#"{80:1,"81":2}"#);
    }

    #[test]
    fn a_deep_merge_takes_a_number_key_and_its_text_for_one() {
        let mut value = json!({typed_key("80").unwrap(): 1, "443": 1});
        merge_deep(&mut value, &json!({"80": 2, typed_key("443").unwrap(): 2}));
        assert_eq!(shown(&value), r#"{80:2,"443":2}"#);
    }

    #[test]
    fn a_patch_keeps_the_order_and_finds_a_number_key_by_its_text() {
        let port = typed_key("80").unwrap();
        let mut value = json!({"z": 1, "y": 2, &port: {"b": 1}, "a": 3});
        merge_patch(
            &mut value,
            &json!({"new": {"gone": null}, "z": null, "80": {"a": 2}}),
        );
        assert_eq!(shown(&value), r#"{"y":2,80:{"b":1,"a":2},"a":3,"new":{}}"#);
    }
}
