//! Puppet Enterprise's rules in holdfast's language.

use serde_json::{Number, Value};

use crate::engine::names::{NodeName, quoted};
use crate::engine::rule::{Path, Root, Rule, Step, Symbols, Usage, scalar_text};

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    Test(String),
    Not(Box<Condition>),
    /// Without parts, it matches every node.
    All(Vec<Condition>),
    /// Without parts, it matches none.
    Any(Vec<Condition>),
}

impl Condition {
    pub const ALWAYS: Self = Self::All(Vec::new());

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::All(inner) => inner,
            other => vec![other],
        });
        <[Self; 1]>::try_from(flat.collect::<Vec<_>>()).map_or_else(Self::All, |[only]| only)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::Any(inner) => inner,
            other => vec![other],
        });
        match flat.collect::<Vec<_>>() {
            parts if parts.contains(&Self::ALWAYS) => Self::ALWAYS,
            parts => <[Self; 1]>::try_from(parts).map_or_else(Self::Any, |[only]| only),
        }
    }

    pub fn text(&self) -> String {
        let joined = |parts: &[Self], word| {
            let parts = parts.iter().map(|part| match part {
                Self::All(_) | Self::Any(_) => format!("({})", part.text()),
                _ => part.text(),
            });
            parts.collect::<Vec<_>>().join(word)
        };
        match self {
            Self::Test(text) => text.clone(),
            Self::Not(inner) => format!("not ({})", inner.text()),
            Self::All(parts) if parts.is_empty() => "name is not null".to_owned(),
            Self::Any(parts) if parts.is_empty() => "name is null".to_owned(),
            Self::All(parts) => joined(parts, " and "),
            Self::Any(parts) => joined(parts, " or "),
        }
    }
}

/// The alternatives of a group's rule. Leaving one out can only make the group smaller.
pub fn clauses(rule: &Value) -> &[Value] {
    match rule.as_array().map(Vec::as_slice) {
        Some([or, clauses @ ..]) if or == "or" => clauses,
        _ if rule.is_null() => &[],
        _ => std::slice::from_ref(rule),
    }
}

pub fn pinned_name(clause: &Value) -> Option<Result<NodeName, String>> {
    match clause.as_array()?.as_slice() {
        [operator, path, Value::String(name)] if operator == "=" && path == "name" => {
            Some(NodeName::try_from(name.clone()).map_err(|error| error.0))
        }
        _ => None,
    }
}

pub fn translate(rule: &Value) -> Result<Condition, String> {
    let unknown = || format!("{} is not a rule", quoted(&rule.to_string()));
    let parts = rule.as_array().and_then(|parts| parts.split_first());
    let (operator, operands) = parts.ok_or_else(unknown)?;
    let each = || {
        operands
            .iter()
            .map(translate)
            .collect::<Result<Vec<_>, _>>()
    };
    match (operator.as_str().unwrap_or_default(), operands) {
        ("and", _) => each().map(Condition::all),
        ("or", _) => each().map(Condition::any),
        ("not", [inner]) => Ok(Condition::Not(Box::new(translate(inner)?))),
        (operator @ ("=" | "~" | ">" | ">=" | "<" | "<="), [field, value]) => {
            let value = scalar_text(value).ok_or_else(unknown)?;
            comparison(&path(field).ok_or_else(unknown)?, operator, value)
        }
        _ => Err(unknown()),
    }
}

fn path(field: &Value) -> Option<Path> {
    // The certname is the node's name, which is known even where trusted data is not.
    let (root, keys) = match field.as_array().map(Vec::as_slice) {
        None if field == "name" => (Root::Name, &[][..]),
        Some([root, key]) if root == "trusted" && key == "certname" => (Root::Name, &[][..]),
        Some([root, keys @ ..]) if root == "trusted" => (Root::Trusted, keys),
        Some([root, keys @ ..]) if root == "fact" || root == "facts" => (Root::Facts, keys),
        _ => return None,
    };
    let step = |key: &Value| match key {
        Value::String(key) => Some(Step::Key(key.clone())),
        index => Some(Step::Index(index.as_u64()?.try_into().ok()?)),
    };
    let steps = keys.iter().map(step).collect::<Option<_>>()?;
    Some(Path { root, steps })
}

fn comparison(path: &Path, operator: &str, value: &str) -> Result<Condition, String> {
    let is_name = path.root == Root::Name;
    let literal = match operator {
        "~" if is_name && matches!(value, ".*" | "^.*$" | ".+" | "") => {
            return Ok(Condition::ALWAYS);
        }
        "~" => match regex(value)? {
            pattern if pattern.contains(|c: char| c == '\'' || c.is_control()) => {
                Value::from(pattern).to_string()
            }
            pattern => format!("'{pattern}'"),
        },
        "=" if is_name => Value::from(value.to_lowercase()).to_string(),
        "=" => Value::from(value).to_string(),
        _ => {
            let integer = value.trim().parse().ok().and_then(Number::from_i128);
            let number = integer.or_else(|| Number::from_f64(value.trim().parse().ok()?));
            let not_a_number = || format!("`{operator}` needs a number, not {}", quoted(value));
            number.ok_or_else(not_a_number)?.to_string()
        }
    };
    let text = format!("{path} {operator} {literal}");
    match Rule::parse(&text, Usage::Policy, &mut Symbols::default()) {
        Ok(_) => Ok(Condition::Test(text)),
        Err(error) => Err(format!("{}: {}", quoted(&text), error.message)),
    }
}

/// Rewrites what Java spells differently, and refuses what would compile here with another meaning.
fn regex(java: &str) -> Result<String, String> {
    let refuse = |what| {
        Err(format!(
            "the regex {} uses {what}, which holdfast lacks",
            quoted(java)
        ))
    };
    let (mut pattern, mut rest) = (String::new(), java);
    let (mut class_depth, mut follows_repetition) = (0_usize, false);
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '\\' => {
                let escaped = rest
                    .chars()
                    .next()
                    .map_or("", |next| &rest[..next.len_utf8()]);
                rest = &rest[escaped.len()..];
                match escaped {
                    "Q" => {
                        let literal;
                        (literal, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
                        pattern += &regex::escape(literal);
                    }
                    "<" | ">" => pattern += escaped,
                    "Z" => pattern += r"\n?\z",
                    "h" => pattern += r"[ \t]",
                    _ => pattern.extend(["\\", escaped]),
                }
            }
            '+' if follows_repetition => return refuse("a possessive quantifier"),
            '[' if class_depth > 0 && rest.starts_with(':') => {
                return refuse("Java's reading of `[:`");
            }
            _ => pattern.push(character),
        }
        match character {
            '[' => class_depth += 1,
            ']' => class_depth = class_depth.saturating_sub(1),
            _ => {}
        }
        follows_repetition = class_depth == 0
            && (matches!(character, '*' | '+' | '?')
                || (character == '}' && ends_in_count(&pattern)));
    }
    Ok(pattern)
}

/// `a{2,5}` does, but not `\x{41}` or `\p{L}`.
fn ends_in_count(pattern: &str) -> bool {
    pattern.rsplit_once('{').is_some_and(|(before, inside)| {
        !before.ends_with(r"\x") && inside.starts_with(|c: char| c.is_ascii_digit())
    })
}
