//! Requests to the identity provider and to webhooks' receivers.

use std::path::Path;
use std::time::Duration;

use reqwest::{Client, Url};

use super::{Error, Result};
use crate::config::is_loopback;
use crate::tls::{self, ServerVerifier};
use crate::wire::USER_AGENT;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Follows no redirect, which could lead anywhere.
pub(crate) struct Outbound {
    direct: Client,
    /// Through the proxy that the environment names, if any.
    proxied: Client,
}

impl Outbound {
    /// Without `ca`, it trusts the system's authorities.
    pub fn new(ca: Option<&Path>) -> Result<Self> {
        let trust = ServerVerifier::new(ca, None).and_then(|it| tls::client_config(it, None));
        let trust = trust.map_err(Error::invalid)?;
        let builder = || {
            Client::builder()
                .user_agent(USER_AGENT)
                .redirect(reqwest::redirect::Policy::none())
                .timeout(TIMEOUT)
                .tls_backend_preconfigured(trust.clone())
        };
        Ok(Self {
            direct: builder().no_proxy().build().map_err(Error::invalid)?,
            proxied: builder().build().map_err(Error::invalid)?,
        })
    }

    pub fn client_for(&self, url: &Url) -> &Client {
        match is_loopback(url) {
            true => &self.direct,
            false => &self.proxied,
        }
    }
}

/// The innermost cause, which leaves out the URL: that can be a secret.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.last().unwrap_or(error).to_string()
}
