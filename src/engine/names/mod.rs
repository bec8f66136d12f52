//! Names that are legal by construction. An illegal one is refused, never stripped into another.

mod checks;
mod hints;

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;

pub use hints::{closest, quoted};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NameError(pub String);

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
                let check: fn(String) -> Result<String, String> = $check;
                check(text).map(Self).map_err(NameError)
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
    checks::node
);
name_type!(
    /// The name of an environment. Only Salt's may have `-` and `.`.
    #[schema(pattern = "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$", example = "production")]
    EnvName,
    checks::environment
);
name_type!(
    /// A Puppet class, such as `role::web`.
    #[schema(pattern = "^[a-z][A-Za-z0-9_]*(::[a-z][A-Za-z0-9_]*)*$", max_length = 253)]
    ClassName,
    checks::class
);
name_type!(
    /// A parameter of a Puppet class.
    #[schema(pattern = "^[a-z_][A-Za-z0-9_]{0,252}$")]
    ClassParameterName,
    checks::class_parameter
);
name_type!(
    /// A top-scope variable or pillar key.
    ParameterName,
    checks::parameter
);
name_type!(
    /// A Salt state, such as `role.web`.
    #[schema(pattern = "^[A-Za-z0-9_./*+@-]{1,253}$")]
    StateName,
    checks::state
);
name_type!(
    /// The name of a label or a group: any short line of text.
    #[schema(min_length = 1)]
    Title,
    checks::title
);

name_type!(
    /// The name of a delegated part of the policy.
    #[schema(pattern = "^[a-z0-9][a-z0-9_-]{0,62}$", example = "web")]
    PartName,
    |text| checks::slug("part", text)
);
name_type!(
    /// The name of a webhook.
    #[schema(pattern = "^[a-z0-9][a-z0-9_-]{0,62}$", example = "on-call")]
    WebhookName,
    |text| checks::slug("webhook", text)
);

impl EnvName {
    pub(crate) fn suits_puppet(&self) -> bool {
        !self.0.contains(['-', '.'])
    }

    pub(crate) fn for_puppet(self) -> Result<Self, NameError> {
        let checked = checks::puppet_environment(&self.0);
        checked.map(|()| self).map_err(NameError)
    }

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
}
