//! Hides the parameters and facts that the policy calls sensitive.

use serde_json::Value;
use wildmatch::WildMatch;

use super::cause::FactChange;
use super::rule::{Path, Root, Rule, Symbols, Usage};
use super::values::key_as_text;

pub const REDACTED: &str = "[redacted]";

pub const REDACTED_COPY: &str = "a value is `[redacted]`, so this comes from a copy without the secrets; start from the original";

/// Whether a document has the mark of redaction as a value. Saving it would overwrite the secret.
pub fn has_redactions(document: &Value) -> bool {
    match document {
        Value::String(text) => text == REDACTED,
        Value::Array(items) => items.iter().any(has_redactions),
        Value::Object(map) => map.values().any(has_redactions),
        _ => false,
    }
}

/// As [`has_redactions`], and also finds the mark without its quotes, which YAML reads as a list.
pub(crate) fn has_pasted_redactions(document: &Value) -> bool {
    match document {
        Value::Array(items) if items[..] == ["redacted"] => true,
        Value::Array(items) => items.iter().any(has_pasted_redactions),
        Value::Object(map) => map.values().any(has_pasted_redactions),
        other => has_redactions(other),
    }
}

/// A pattern matches a key at any depth, or the dotted path to it, ignoring case.
#[derive(Debug, Clone, Default)]
pub struct Sensitive {
    patterns: Vec<String>,
    matchers: Vec<WildMatch>,
}

impl Sensitive {
    pub fn new(patterns: impl IntoIterator<Item = String>) -> Self {
        let mut patterns: Vec<String> = patterns.into_iter().collect();
        patterns.sort();
        patterns.dedup();
        let matchers = patterns
            .iter()
            .map(|pattern| WildMatch::new_case_insensitive(pattern))
            .collect();
        Self { patterns, matchers }
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn with(&self, more: &[String]) -> Self {
        Self::new(self.patterns.iter().chain(more).cloned())
    }

    /// Whether these patterns hide all that the other one does.
    pub(crate) fn includes(&self, other: &str) -> bool {
        // Only a `*` can stand in for a `*`.
        let mut all = self.patterns.iter().zip(&self.matchers);
        all.any(|(pattern, matcher)| {
            pattern == other
                || (matcher.matches(other) && !(pattern.contains('?') && other.contains('*')))
        })
    }

    fn matches(&self, name: &str) -> bool {
        self.matchers.iter().any(|matcher| matcher.matches(name))
    }

    /// `dotted` starts with a root such as `facts`, which a pattern may leave out.
    pub(crate) fn covers_key(&self, dotted: &str, key: &str) -> bool {
        self.matches(key)
            || self.matches(dotted)
            || dotted
                .split_once('.')
                .is_some_and(|(_, rest)| self.matches(rest))
    }

    /// Whether the path's whole value is hidden.
    pub fn covers(&self, path: &Path) -> bool {
        let mut dotted = path.root.word().to_owned();
        !self.is_empty()
            && path.root.is_tree()
            && path.keys().any(|key| {
                dotted = format!("{dotted}.{key}");
                self.covers_key(&dotted, key)
            })
    }

    /// Whether a rule reads a hidden path, so that its literals may be secrets too.
    pub fn covers_rule(&self, text: &str) -> bool {
        let mut symbols = Symbols::default();
        !self.is_empty()
            && (Rule::parse(text, Usage::Policy, &mut symbols).is_err()
                || symbols.paths().iter().any(|path| self.covers(path)))
    }

    fn hide_below(&self, dotted: &str, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.hide_below(dotted, item)),
            Value::Object(map) => map
                .iter_mut()
                .for_each(|(key, item)| self.hide_entry(dotted, key, item)),
            _ => {}
        }
    }

    fn hide_entry(&self, parent: &str, key: &str, value: &mut Value) {
        let key = key_as_text(key);
        let dotted = format!("{parent}.{key}");
        if self.covers_key(&dotted, key) {
            *value = REDACTED.into();
        } else {
            self.hide_below(&dotted, value);
        }
    }

    /// Redacts a whole tree of facts, grains, labels or trusted data.
    pub fn hide_tree(&self, root: Root, tree: &mut Value) {
        self.hide_below(root.word(), tree);
    }

    /// Redacts the value found at a path.
    pub fn hide_at(&self, path: &Path, value: &mut Value) {
        if self.covers(path) {
            *value = REDACTED.into();
        } else if !self.is_empty() {
            let dotted: Vec<&str> = std::iter::once(path.root.word())
                .chain(path.keys())
                .collect();
            self.hide_below(&dotted.join("."), value);
        }
    }

    /// As [`Self::hide_at`], for a path that was stored as text.
    pub fn hide_at_text(&self, path: &str, value: &mut Value) {
        match Path::parse(path, Usage::Policy) {
            Ok(path) => self.hide_at(&path, value),
            Err(_) => *value = REDACTED.into(),
        }
    }

    pub fn hide_changes(&self, changes: &mut [FactChange]) {
        for change in changes {
            self.hide_at_text(&change.path, &mut change.old);
            self.hide_at_text(&change.path, &mut change.new);
        }
    }

    pub fn hide_label(&self, name: &str, value: &mut Value) {
        self.hide_entry(Root::Labels.word(), name, value);
    }

    pub fn hide_parameter(&self, name: &str, value: &mut Value) {
        self.hide_entry("parameters", name, value);
    }

    /// A class parameter also goes by its Hiera name, `class::parameter`.
    pub fn hide_class_parameter(&self, class: &str, name: &str, value: &mut Value) {
        let hiera_name = format!("{class}::{name}");
        if self.matches(&hiera_name) {
            *value = REDACTED.into();
        } else {
            self.hide_below(&format!("parameters.{hiera_name}"), value);
            self.hide_parameter(name, value);
        }
    }

    /// A key of Hiera data is hidden as the class parameter of that name would be.
    pub(crate) fn hide_data(&self, key: &str, value: &mut Value) {
        match key.rsplit_once("::") {
            Some((class, name)) => self.hide_class_parameter(class, name, value),
            None => self.hide_parameter(key, value),
        }
    }

    /// Redacts the JSON form of an answer, an assignment, a hold, a group or a whole policy.
    pub fn hide_content(&self, content: &mut Value) {
        let Some(fields) = content.as_object_mut().filter(|_| !self.is_empty()) else {
            return;
        };
        for (field, value) in fields {
            match (field.as_str(), value) {
                ("parameters" | "pillar", value) => {
                    // An answer has its Hiera data there.
                    (value.get_mut("holdfast").into_iter()).for_each(|it| self.hide_content(it));
                    self.hide_below("parameters", value);
                }
                ("data", Value::Object(data)) => data
                    .iter_mut()
                    .for_each(|(key, it)| self.hide_data(key, it)),
                ("assignment", value) => self.hide_content(value),
                ("facts", Value::Object(differing)) => {
                    for (path, values) in differing {
                        values
                            .as_object_mut()
                            .into_iter()
                            .flatten()
                            .for_each(|(_, value)| self.hide_at_text(path, value));
                    }
                }
                ("labels", value) => self.hide_tree(Root::Labels, value),
                ("groups", Value::Array(groups)) => {
                    groups.iter_mut().for_each(|group| self.hide_content(group))
                }
                ("rule", Value::String(rule)) if self.covers_rule(rule) => {
                    *rule = REDACTED.to_owned()
                }
                ("classes", Value::Object(classes)) => {
                    for (class, parameters) in classes {
                        for (name, value) in parameters.as_object_mut().into_iter().flatten() {
                            self.hide_class_parameter(class, name, value);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sensitive(patterns: &[&str]) -> Sensitive {
        Sensitive::new(patterns.iter().map(|pattern| (*pattern).to_owned()))
    }

    #[test]
    fn keys_are_hidden_at_any_depth_and_in_any_case() {
        let mut facts = json!({"db": [{"Admin_PASSWORD": "x", "port": 1}], "ssh": {"key": {"rsa": "y"}}, "key": 2});
        sensitive(&["*password*", "ssh.key"]).hide_tree(Root::Facts, &mut facts);
        assert_eq!(
            facts,
            json!({"db": [{"Admin_PASSWORD": REDACTED, "port": 1}], "ssh": {"key": REDACTED}, "key": 2})
        );
    }

    #[test]
    fn a_path_below_a_hidden_key_is_hidden() {
        let covers = |pattern, path| {
            sensitive(&[pattern]).covers(&Path::parse(path, Usage::Policy).unwrap())
        };
        assert!(covers("secrets", "facts.app.secrets[0].value"));
        assert!(covers("facts.app.secrets", "facts.app.secrets.value"));
        assert!(!covers("secrets", "facts.app"));
    }

    #[test]
    fn a_path_below_a_hiera_name_is_hidden() {
        let conf = json!({"token": "t", "port": 1});
        let mut group = json!({"classes": {"db": {"conf": conf}}, "data": {"db::conf": conf}});
        sensitive(&["db::conf.token"]).hide_content(&mut group);
        let conf = json!({"token": REDACTED, "port": 1});
        assert_eq!(
            group,
            json!({"classes": {"db": {"conf": conf}}, "data": {"db::conf": conf}})
        );
    }

    #[test]
    fn policies_lose_secret_values_and_rules_but_keep_class_names() {
        let mut policy = json!({"groups": [{"groups": [{
            "rule": "facts.password = 'x'",
            "classes": {"password_policy": {"length": 9}, "db": {"key": "k", "port": 1}},
        }]}]});
        sensitive(&["password", "db::key"]).hide_content(&mut policy);
        let classes = json!({"password_policy": {"length": 9}, "db": {"key": REDACTED, "port": 1}});
        assert_eq!(
            policy["groups"][0]["groups"][0],
            json!({"rule": REDACTED, "classes": classes})
        );
    }
}
