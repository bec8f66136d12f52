//! Guesses which parameters hold secrets, so that an import can say so.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::answer::{Item, ItemKind};
use super::redact::Sensitive;

static SIGNS: LazyLock<Option<[Regex; 2]>> = LazyLock::new(|| {
    let in_name = r"(?i)passw|passphrase|secret|token|credential|(api|private|access|auth|license|encryption)[-_]?key|(^|[-_:])(pass|pwd?|psk)$";
    let in_value = r"PRIVATE KEY-----|://[^/\s:@]+:[^/\s@]+@|^\$(2[aby]|[156y])\$";
    Some([Regex::new(in_name).ok()?, Regex::new(in_value).ok()?])
});

/// Whether the item looks like a secret that the policy's `sensitive` patterns leave in view.
pub fn is_exposed(item: &Item, value: &Value, sensitive: &Sensitive) -> bool {
    let mut shown = value.clone();
    item.redact(sensitive, &mut shown);
    let name = item.name.rsplit("::").next().unwrap_or_default();
    !matches!(item.kind, ItemKind::Class | ItemKind::State) && looks_secret(name, &shown)
}

fn looks_secret(name: &str, value: &Value) -> bool {
    match (value, &*SIGNS) {
        (Value::String(text), _) if text.is_empty() || text == super::redact::REDACTED => false,
        (Value::String(text), Some([in_name, in_value])) => {
            in_name.is_match(name) || in_value.is_match(text)
        }
        (Value::Array(items), _) => items.iter().any(|item| looks_secret(name, item)),
        (Value::Object(map), _) => map
            .iter()
            .any(|(key, item)| looks_secret(key, item) || looks_secret(name, item)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_show_by_name_or_by_value_unless_they_are_marked() {
        let sensitive = Sensitive::new(["*token".to_owned()]);
        for (name, value, wanted) in [
            ("db_password", json!("x"), true),
            ("db", json!({"pass": "x"}), true),
            ("url", json!("postgres://app:x@db/app"), true),
            ("api_token", json!("x"), false),
            ("password_logins", json!(false), false),
            ("bypass", json!("x"), false),
        ] {
            let item = Item {
                kind: ItemKind::Parameter,
                name: name.to_owned(),
            };
            assert_eq!(is_exposed(&item, &value, &sensitive), wanted, "{name}");
        }
    }
}
