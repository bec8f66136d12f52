//! The HTTP client: settings, failover between replicas, and the last-answer cache.

mod answer;
mod cache;
mod error;
mod logins;
mod options;
mod puppet_server;
mod puppetdb;
mod replica;
mod request;
mod settings;
mod tls_config;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

pub(crate) use answer::LocalFacts;
pub use answer::{Answer, Ask};
pub use cache::{Cache, Entry};
pub use error::{Error, Failure};
pub(crate) use logins::Logins;
pub use options::Options;
pub(crate) use puppet_server::PuppetServer;
pub use puppetdb::{Fetched, PuppetDb, PuppetDbError};
use replica::{Miss, Replica};
pub use request::{Request, Response};
pub use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
pub use settings::Settings;

use crate::wire::Page;

/// Long enough to plan a large policy. Classification has its own, much shorter, default.
const API_TIMEOUT: Duration = Duration::from_secs(120);

/// Talks to whichever replica answers, and then stays with that one.
pub struct Client {
    replicas: Vec<Replica>,
    preferred: AtomicUsize,
    timeout: Option<Duration>,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            replicas: Replica::all(settings)?,
            preferred: AtomicUsize::new(0),
            timeout: settings.timeout,
        })
    }

    /// Returns only a success. A write moves on to the next replica only if it cannot have been applied.
    pub async fn send(&self, request: Request) -> Result<Response, Error> {
        let mut failures = Vec::new();
        for (index, replica) in self.in_order() {
            match replica
                .send(&request, self.timeout.unwrap_or(API_TIMEOUT))
                .await
            {
                Ok(response) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok(response);
                }
                Err(Miss::Refused(problem)) => return Err(Error::Refused(problem)),
                Err(Miss::Unconfirmed(failure)) if !request.is_repeatable() => {
                    return Err(Error::Unconfirmed(failure));
                }
                Err(Miss::NotHandled(failure) | Miss::Unconfirmed(failure)) => {
                    failures.push(failure)
                }
            }
        }
        Err(Error::Unreachable(failures))
    }

    /// Sends the request and decodes the JSON reply.
    pub async fn json<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        self.send(request.header("accept", "application/json"))
            .await?
            .json()
    }

    /// One page of a list, and the cursor of the next.
    pub async fn page<T: DeserializeOwned>(
        &self,
        request: &Request,
        cursor: Option<&str>,
    ) -> Result<(Vec<T>, Option<String>), Error> {
        let page: Page<T> = self
            .json(request.clone().optional_query("cursor", cursor))
            .await?;
        Ok((page.items, page.next))
    }

    /// Every item of a list.
    pub async fn list<T: DeserializeOwned>(&self, request: Request) -> Result<Vec<T>, Error> {
        let (mut items, mut next) = self.page(&request, None).await?;
        while let Some(cursor) = next {
            let (more, after) = self.page(&request, Some(&cursor)).await?;
            items.extend(more);
            next = after;
        }
        Ok(items)
    }

    /// The replica that is asked first.
    pub fn preferred_url(&self) -> &str {
        self.in_order()
            .next()
            .map_or("", |(_, replica)| replica.url.as_str())
    }

    /// Starts with this replica, if it is one of ours.
    pub fn prefer(&self, url: &str) {
        if let Some(index) = self
            .replicas
            .iter()
            .position(|replica| replica.url.as_str() == url)
        {
            self.preferred.store(index, Ordering::Relaxed);
        }
    }

    fn in_order(&self) -> impl Iterator<Item = (usize, &Replica)> {
        let first = self.preferred.load(Ordering::Relaxed);
        self.replicas
            .iter()
            .enumerate()
            .cycle()
            .skip(first)
            .take(self.replicas.len())
    }
}

// Paths of the first release.
#[doc(hidden)]
pub use answer::LocalFacts as Report;
