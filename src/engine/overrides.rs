//! Pins and freezes: what people put above the policy for a while. This is also the stored format.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::content::{Classes, HieraData, Parameters, State};
use super::layer::Content;
use super::names::EnvName;

/// An override of the environment, with an owner.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub environment: EnvName,
    pub owner: String,
    pub reason: Option<String>,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
}

/// A pin that has not begun.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ScheduledPin {
    pub environment: EnvName,
    pub owner: String,
    pub reason: Option<String>,
    pub starts_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub until_deleted: bool,
}

impl ScheduledPin {
    pub(crate) fn begun(&self) -> Pin {
        Pin {
            environment: self.environment.clone(),
            owner: self.owner.clone(),
            reason: self.reason.clone(),
            created_at: self.starts_at,
            expires_at: self.expires_at,
        }
    }
}

/// Who keeps a node on its last answers, and for how long.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Freeze {
    pub owner: String,
    pub reason: Option<String>,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
}

/// A node's overrides, besides its pin.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Overrides {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub freeze: Option<Freeze>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduled_pin: Option<ScheduledPin>,
    /// The pin ends when its environment leaves the list.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub until_deleted: bool,
}

impl Overrides {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// One tool's answer, as a freeze keeps it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FrozenAnswer {
    pub environment: EnvName,
    /// The tool's name for that environment.
    pub sent_as: EnvName,
    #[serde(default)]
    pub classes: Classes,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub parameters: Parameters,
    #[serde(default)]
    pub states: Vec<State>,
    #[serde(default, skip_serializing_if = "HieraData::is_empty")]
    #[schema(value_type = Object)]
    pub data: HieraData,
}

impl FrozenAnswer {
    /// `answer` is the document that the tool was sent.
    pub(crate) fn of(environment: EnvName, answer: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Sent {
            environment: EnvName,
            #[serde(default)]
            classes: Classes,
            #[serde(alias = "pillar")]
            parameters: Parameters,
            states: Option<State>,
        }
        let mut answer: Value = serde_json::from_str(answer)?;
        let parameters = answer.get_mut("parameters").and_then(Value::as_object_mut);
        let own = parameters.and_then(|it| it.shift_remove("holdfast"));
        let data = own.map(|it| serde_json::from_str(&it["data"].to_string()));
        // From text, which alone keeps a number's spelling.
        let sent: Sent = serde_json::from_str(&answer.to_string())?;
        Ok(Self {
            environment,
            sent_as: sent.environment,
            classes: sent.classes,
            parameters: sent.parameters,
            states: sent.states.into_iter().collect(),
            data: data.transpose()?.unwrap_or_default(),
        })
    }

    pub(crate) fn content(&self) -> Content<'_> {
        Content {
            data: &self.data,
            ..Content::of(&self.classes, &self.parameters, &self.states)
        }
    }
}
