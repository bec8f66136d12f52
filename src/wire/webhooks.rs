//! Webhooks.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::names::WebhookName;
use crate::engine::words::words;

words! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
    #[serde(rename_all = "snake_case")]
    pub enum WebhookFormat {
        /// Each event as JSON, signed by the Standard Webhooks convention
        #[default]
        Standard = "standard",
        /// Text for Slack or Mattermost, with one message for a burst
        Slack = "slack",
    }
    pub fn as_str;
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    pub name: WebhookName,
    /// It must start with one of the server's `webhooks.allow` prefixes.
    pub url: String,
    /// Kinds of event such as `pin.set`, or families such as `pin`.
    #[schema(min_items = 1)]
    pub kinds: Vec<String>,
    #[serde(default)]
    pub format: WebhookFormat,
    pub reason: Option<String>,
}

/// What a webhook sends, and where to.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    pub name: WebhookName,
    /// The URL's scheme, host and port. The rest can be a secret, and is never shown.
    pub origin: String,
    pub kinds: Vec<String>,
    pub format: WebhookFormat,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    #[serde(flatten)]
    pub subscription: Subscription,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub delivered_at: Option<DateTime<Utc>>,
    /// The events that are not delivered yet, counted up to 10,000.
    pub waiting: i64,
    /// The failed attempts since the last delivery.
    pub failures: i32,
    pub failing_since: Option<DateTime<Utc>>,
    pub last_error: Option<String>,
    /// Null if the receiver answered 410. A successful test resumes delivery.
    pub next_attempt_at: Option<DateTime<Utc>>,
    /// For the format `standard`, shown only when the webhook is added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WebhookTest {
    /// Null if the receiver took the message.
    pub error: Option<String>,
}
