//! Sends a webhook's message to its receiver.

use std::time::Duration;

use chrono::Utc;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{StatusCode, Url};

use super::Result;
use super::outbound::{Outbound, root_cause};
use crate::config::{self, UrlPrefix};
use crate::formats::webhooks::standard;
use crate::store::StoredWebhook;
use crate::wire::webhooks::WebhookFormat;

/// Those that this replica's settings allow.
pub(crate) struct Receivers {
    allowed: Vec<UrlPrefix>,
    http: Outbound,
}

pub(crate) struct Failure {
    /// Has nothing of the URL's path, nor of the reply's body.
    pub cause: String,
    pub retry_after: Option<Duration>,
    pub is_gone: bool,
}

impl Failure {
    pub fn new(cause: String) -> Self {
        Self {
            cause,
            retry_after: None,
            is_gone: false,
        }
    }
}

impl Receivers {
    pub fn new(settings: &config::Webhooks) -> Result<Self> {
        let (allowed, http) = (
            settings.allow.clone(),
            Outbound::new(settings.ca.as_deref())?,
        );
        Ok(Self { allowed, http })
    }

    pub fn allows(&self, url: &Url) -> bool {
        self.allowed.iter().any(|prefix| prefix.allows(url))
    }

    pub async fn send(
        &self,
        hook: &StoredWebhook,
        id: &str,
        body: String,
    ) -> std::result::Result<(), Failure> {
        let request = self.http.client_for(&hook.url).post(hook.url.clone());
        let mut request = request.header(CONTENT_TYPE, "application/json");
        if hook.shown.subscription.format == WebhookFormat::Standard {
            for (name, value) in standard::headers(&hook.secret, id, Utc::now().timestamp(), &body)
            {
                request = request.header(name, value);
            }
        }
        let reply = request.body(body).send().await;
        let reply = reply.map_err(|error| Failure::new(root_cause(&error.without_url())))?;
        let status = reply.status();
        if status.is_success() {
            return Ok(());
        }
        let pause = reply
            .headers()
            .get(RETRY_AFTER)
            .and_then(|it| it.to_str().ok()?.parse().ok());
        let remark = if status.is_redirection() {
            ", and redirects are not followed"
        } else {
            ""
        };
        Err(Failure {
            cause: format!("the receiver answered {status}{remark}"),
            retry_after: pause.map(Duration::from_secs),
            is_gone: status == StatusCode::GONE,
        })
    }
}
