//! Reads Puppet Server's environments and their classes.

use std::time::Duration;

use serde::de::DeserializeOwned;

use super::replica::{Miss, Replica};
use super::{Error, Method, Options, Request};
use crate::engine::names::EnvName;
use crate::formats::puppet_server::{EnvironmentClasses, Environments};

pub(crate) struct PuppetServer {
    server: Replica,
    timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read from Puppet Server at `{url}`: {cause}")]
pub(crate) struct PuppetServerError {
    url: String,
    cause: String,
    /// The server refused this client, and would do so for any environment.
    pub is_denied: bool,
}

impl PuppetServer {
    pub fn new(url: &str, certificates: Options, timeout: Duration) -> Result<Self, Error> {
        let server = Replica::foreign(url, certificates, "Puppet Server")?;
        Ok(Self { server, timeout })
    }

    pub async fn environments(&self) -> Result<Environments, PuppetServerError> {
        let if_denied = "show it a certificate from Puppet's CA, with `--server-ssldir`";
        self.get("environments", None, if_denied).await
    }

    /// No ETag is sent: Puppet Server would call its cached list current even after a deployment.
    pub async fn classes(&self, name: &EnvName) -> Result<EnvironmentClasses, PuppetServerError> {
        let if_denied = "its `auth.conf` must let this certificate read `/puppet/v3/environment_classes`, which the class `holdfast::compiler` sees to";
        self.get("environment_classes", Some(name), if_denied).await
    }

    async fn get<T: DeserializeOwned>(
        &self,
        route: &str,
        environment: Option<&EnvName>,
        if_denied: &str,
    ) -> Result<T, PuppetServerError> {
        let fail = |cause: String, is_denied| {
            let failure = self.server.failure(cause);
            PuppetServerError {
                url: failure.url,
                cause: failure.cause,
                is_denied,
            }
        };
        let request = Request::new(Method::GET, &["puppet", "v3", route])
            .map_err(|error| fail(error.to_string(), false))?
            .optional_query("environment", environment)
            .header("accept", "application/json");
        let sent = self.server.send(&request, self.timeout).await;
        let response = sent.map_err(|miss| match miss {
            Miss::NotHandled(failure) | Miss::Unconfirmed(failure) => fail(failure.cause, false),
            Miss::Refused(problem) if matches!(problem.status, 401 | 403) => {
                fail(format!("{}; {if_denied}", problem.title), true)
            }
            Miss::Refused(problem) => fail(problem.title, false),
        })?;
        serde_json::from_slice(&response.body)
            .map_err(|error| fail(format!("the reply is not Puppet Server's: {error}"), false))
    }
}
