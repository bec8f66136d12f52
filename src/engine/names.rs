//! Names that are legal by construction. An illegal one is refused, never stripped into another.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_NAME_LENGTH: usize = 253;

/// Top-scope variables that fail a Puppet compile or are dropped, and pillar keys with a meaning to Salt.
const RESERVED_PARAMETERS: [&str; 9] = [
    "facts",
    "server_facts",
    "trusted",
    "environment",
    "name",
    "title",
    "module_name",
    "holdfast",
    "_errors",
];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NameError(pub String);

/// A user's text for a message: in backticks, on one line, and short.
pub fn quoted(text: &str) -> String {
    let mut shown = String::from("`");
    for character in text.chars().take(80) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    if text.chars().nth(80).is_some() {
        shown.push('…');
    }
    shown + "`"
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > MAX_NAME_LENGTH {
        return None;
    }
    let typed = typed.to_lowercase();
    let distances = candidates.into_iter().map(|candidate| {
        let lower = candidate.to_lowercase();
        let abbreviated = typed.len() >= 3 && lower.starts_with(&typed);
        (
            if abbreviated {
                1
            } else {
                strsim::damerau_levenshtein(&typed, &lower)
            },
            candidate,
        )
    });
    distances
        .filter(|(distance, _)| *distance <= (typed.len() / 3).max(1))
        .min()
        .map(|(_, candidate)| candidate)
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_puppet_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_lowercase()) && text.chars().all(is_word)
}

macro_rules! name_type {
    ($(#[$attribute:meta])* $name:ident, $check:expr) => {
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String")]
        $(#[$attribute])*
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = NameError;

            fn try_from(text: String) -> Result<Self, NameError> {
                $check(text).map(Self).map_err(NameError)
            }
        }

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                text.to_owned().try_into()
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

name_type!(
    /// A certname or minion id, folded to lower case.
    #[schema(pattern = "^[A-Za-z0-9_][A-Za-z0-9._-]{0,252}$", example = "web01.example.com")]
    NodeName,
    check_node
);
name_type!(
    /// The name of an environment.
    #[schema(pattern = "^[A-Za-z0-9_]{1,253}$", example = "production")]
    EnvName,
    check_environment
);
name_type!(
    /// A Puppet class, such as `role::web`.
    #[schema(pattern = "^[a-z][A-Za-z0-9_]*(::[a-z][A-Za-z0-9_]*)*$", max_length = 253)]
    ClassName,
    check_class
);
name_type!(
    /// A parameter of a Puppet class.
    #[schema(pattern = "^[a-z_][A-Za-z0-9_]{0,252}$")]
    ClassParameterName,
    check_class_parameter
);
name_type!(
    /// A top-scope variable or pillar key.
    ParameterName,
    check_parameter
);
name_type!(
    /// A Salt state, such as `role.web`.
    #[schema(pattern = "^[A-Za-z0-9_./*+@-]{1,253}$")]
    StateName,
    check_state
);
name_type!(
    /// The name of a label or a group: any short line of text.
    #[schema(min_length = 1)]
    Title,
    check_title
);

impl EnvName {
    pub fn production() -> Self {
        Self("production".to_owned())
    }

    pub fn base() -> Self {
        Self("base".to_owned())
    }
}

impl ClassName {
    /// A class that does not exist, so that compiling a provisional answer fails.
    pub fn awaiting_facts() -> Self {
        Self("holdfast::awaiting_facts".to_owned())
    }
}

impl StateName {
    /// A state that does not exist, so that applying a provisional answer fails.
    pub fn awaiting_grains() -> Self {
        Self("holdfast-awaiting-grains".to_owned())
    }
}

fn check_length(kind: &str, text: &str) -> Result<(), String> {
    match text.len() {
        0 => Err(format!("the {kind} is empty")),
        1..=MAX_NAME_LENGTH => Ok(()),
        _ => Err(format!(
            "the {kind} {} is longer than the limit of {MAX_NAME_LENGTH} characters",
            quoted(text)
        )),
    }
}

fn check_node(mut text: String) -> Result<String, String> {
    check_length("node name", &text)?;
    if let Some(illegal) = text.chars().find(|&c| !is_word(c) && c != '.' && c != '-') {
        let illegal = quoted(&illegal.to_string());
        return Err(format!(
            "the node name {} contains {illegal}; use only a-z, 0-9, `.`, `_` and `-`",
            quoted(&text)
        ));
    }
    if !text.starts_with(is_word) {
        return Err(format!(
            "the node name {} must start with a letter, a digit or `_`",
            quoted(&text)
        ));
    }
    text.make_ascii_lowercase();
    Ok(text)
}

fn check_environment(text: String) -> Result<String, String> {
    check_length("environment name", &text)?;
    if text.chars().all(is_word) {
        return Ok(text);
    }
    let deployed: String = text
        .chars()
        .map(|c| if is_word(c) { c } else { '_' })
        .collect();
    Err(format!(
        "the environment name {} may hold only letters, digits and `_`; did you mean {}, as r10k would name it?",
        quoted(&text),
        quoted(&deployed)
    ))
}

fn check_class(text: String) -> Result<String, String> {
    check_length("class name", &text)?;
    let is_legal = |name: &str| name.split("::").all(is_puppet_identifier);
    if is_legal(&text) {
        return Ok(text);
    }
    let mended = text.trim().trim_start_matches("::").to_lowercase();
    let advice = if is_legal(&mended) {
        format!("did you mean {}?", quoted(&mended))
    } else {
        "use words that start with a lower-case letter, joined by `::`".to_owned()
    };
    Err(format!(
        "{} is not a class name that Puppet accepts; {advice}",
        quoted(&text)
    ))
}

fn check_class_parameter(text: String) -> Result<String, String> {
    check_length("class parameter name", &text)?;
    if text.chars().all(is_word) && text.starts_with(|c: char| c.is_ascii_lowercase() || c == '_') {
        return Ok(text);
    }
    Err(format!(
        "{} is not a class parameter name; use letters, digits and `_`, starting in lower case",
        quoted(&text)
    ))
}

fn check_parameter(text: String) -> Result<String, String> {
    let text = check_line("parameter name", text)?;
    if RESERVED_PARAMETERS.contains(&text.as_str()) || text == "<<" {
        return Err(format!(
            "the parameter name {} is reserved; choose another",
            quoted(&text)
        ));
    }
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!(
            "the parameter name {} is all digits, which Puppet reserves; choose another",
            quoted(&text)
        ));
    }
    Ok(text)
}

fn check_state(text: String) -> Result<String, String> {
    check_length("state name", &text)?;
    if text.chars().all(|c| is_word(c) || "./-*+@".contains(c)) {
        return Ok(text);
    }
    Err(format!(
        "{} is not a state name; use words joined by dots, such as `role.web`",
        quoted(&text)
    ))
}

fn check_title(text: String) -> Result<String, String> {
    check_line("name", text)
}

fn check_line(kind: &str, text: String) -> Result<String, String> {
    check_length(kind, text.trim())?;
    if text.chars().any(char::is_control) {
        return Err(format!(
            "the {kind} {} contains a control character",
            quoted(&text)
        ));
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn node_names_are_folded_and_never_stripped() {
        assert_eq!(
            "Mill9.Example.Test".parse::<NodeName>().unwrap().as_str(),
            "mill9.example.test"
        );
        assert!("a".repeat(253).parse::<NodeName>().is_ok());
        for illegal in [
            "",
            "../x",
            ".x",
            "-x",
            "web 2",
            "nœud",
            "w*",
            "a\n",
            "\u{212a}",
            &"a".repeat(254),
        ] {
            assert!(illegal.parse::<NodeName>().is_err(), "{illegal:?}");
        }
    }

    #[test]
    fn refusals_suggest_the_legal_spelling() {
        assert!(
            "feature/add-ntp"
                .parse::<EnvName>()
                .unwrap_err()
                .0
                .contains("`feature_add_ntp`")
        );
        assert!(
            "::foo"
                .parse::<ClassName>()
                .unwrap_err()
                .0
                .contains("did you mean `foo`")
        );
        assert!("".parse::<EnvName>().is_err());
    }

    #[test]
    fn reserved_parameters_are_refused() {
        for reserved in [
            "facts",
            "trusted",
            "environment",
            "name",
            "title",
            "server_facts",
            "12",
            "<<",
        ] {
            assert!(
                reserved
                    .parse::<ParameterName>()
                    .unwrap_err()
                    .0
                    .contains("reserve"),
                "{reserved}"
            );
        }
        assert!("a-b".parse::<ParameterName>().is_ok());
    }

    #[test]
    fn messages_show_control_characters_as_text() {
        assert_eq!(quoted("a\u{1b}[2J\n"), r"`a\u{1b}[2J\n`");
    }

    #[test]
    fn suggestions_cover_slips_and_abbreviations() {
        let known = ["development", "production"];
        assert_eq!(closest("prodcution", known), Some("production"));
        assert_eq!(closest("dev", known), Some("development"));
        assert_eq!(closest("canary", known), None);
    }
}
