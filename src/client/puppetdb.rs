//! Reads facts from PuppetDB.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::replica::{Miss, Replica};
use super::{Error, Method, Options, Request};
use crate::engine::names::NodeName;
use crate::formats::json;
use crate::formats::puppetdb::FactSet;
use crate::wire::transfer::ImportedReport;

const QUERY_PATH: [&str; 3] = ["pdb", "query", "v4"];

pub struct PuppetDb {
    server: Replica,
    timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read from PuppetDB at `{url}`: {cause}")]
pub struct PuppetDbError {
    url: String,
    cause: String,
    status: Option<u16>,
}

impl PuppetDbError {
    /// Whether the same request could succeed later. A refusal would only be repeated.
    pub fn may_pass(&self) -> bool {
        self.status.is_none() && !self.cause.to_lowercase().contains("certificate")
    }
}

/// One node's facts, or why they cannot be used.
pub struct Fetched {
    pub certname: String,
    pub report: Result<ImportedReport, String>,
}

impl PuppetDb {
    /// Takes only the certificates from `options`.
    pub fn new(url: &str, options: Options, timeout: Duration) -> Result<Self, Error> {
        let url = url.trim_end_matches('/');
        let base = url.strip_suffix("/pdb/query/v4").unwrap_or(url);
        let server = Replica::foreign(base, options, "PuppetDB")?;
        Ok(Self { server, timeout })
    }

    /// Nothing for a node that is deactivated or has expired: its name may now be another machine's.
    pub async fn node(&self, name: &NodeName) -> Result<Option<Fetched>, PuppetDbError> {
        #[derive(Deserialize)]
        struct State {
            deactivated: Option<String>,
            expired: Option<String>,
        }
        let (set, now) = match self.get(&["factsets", name.as_str()], &[]).await {
            Err(error) if error.status == Some(404) => return Ok(None),
            found => found?,
        };
        let is_inactive = match self.get::<State>(&["nodes", name.as_str()], &[]).await {
            Ok((state, _)) => state.deactivated.or(state.expired).is_some(),
            Err(error) if error.status == Some(404) => false,
            Err(error) => return Err(error),
        };
        Ok((!is_inactive).then(|| fetched(set, now)))
    }

    /// Active nodes in order of name.
    pub async fn page(
        &self,
        offset: usize,
        limit: usize,
        since: Option<DateTime<Utc>>,
    ) -> Result<Vec<Fetched>, PuppetDbError> {
        let mut query = vec![
            ("order_by", json!([{"field": "certname"}]).to_string()),
            ("limit", limit.to_string()),
            ("offset", offset.to_string()),
        ];
        query.extend(since.map(|time| {
            let time = time.to_rfc3339_opts(SecondsFormat::Millis, true);
            ("query", json!([">", "timestamp", time]).to_string())
        }));
        let (sets, now): (Vec<FactSet>, _) = self.get(&["factsets"], &query).await?;
        Ok(sets.into_iter().map(|set| fetched(set, now)).collect())
    }

    /// The reply, and the time by PuppetDB's own clock.
    async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&'static str, String)],
    ) -> Result<(T, DateTime<Utc>), PuppetDbError> {
        let request = Request::new(Method::GET, &[&QUERY_PATH, path].concat())
            .map_err(|error| self.error(error, None))?
            .header("accept", "application/json");
        let request =
            (query.iter()).fold(request, |request, (name, value)| request.query(name, value));
        let started = std::time::Instant::now();
        let sent = self.server.send(&request, self.timeout).await;
        let response = sent.map_err(|miss| match miss {
            Miss::NotHandled(failure) | Miss::Unconfirmed(failure) => {
                self.error(failure.cause, None)
            }
            Miss::Refused(problem) => {
                let advice = match problem.status {
                    401 | 403 => "; add this host's certname to PuppetDB's `certificate-allowlist`",
                    404 => "; give PuppetDB's own address, such as `https://HOST:8081`",
                    _ => "",
                };
                self.error(problem.title + advice, Some(problem.status))
            }
        })?;
        // `Date` is cut to seconds and written before the body. Rounding up makes facts look older, never newer.
        let slack =
            TimeDelta::seconds(1) + TimeDelta::from_std(started.elapsed()).unwrap_or_default();
        let date = response.header("date").map(DateTime::parse_from_rfc2822);
        let now = match date {
            Some(Ok(date)) => date.to_utc() + slack,
            _ => Utc::now(),
        };
        let text =
            json::repair(&response.body, usize::MAX).map_err(|error| self.error(error, None))?;
        let reply = serde_json::from_str(&text).map_err(|error| match error.is_data() {
            true => self.error(format!("the reply is not PuppetDB's: {error}"), Some(200)),
            false => self.error("the reply was cut short, as a query time-out does", None),
        })?;
        Ok((reply, now))
    }

    fn error(&self, cause: impl ToString, status: Option<u16>) -> PuppetDbError {
        let failure = self.server.failure(cause);
        PuppetDbError {
            url: failure.url,
            cause: failure.cause,
            status,
        }
    }
}

fn fetched(set: FactSet, now: DateTime<Utc>) -> Fetched {
    let report = || -> Result<_, Box<dyn std::error::Error>> {
        Ok(ImportedReport {
            name: set.certname.parse()?,
            facts: set.values()?,
            trusted: set.trusted()?,
            age: (now - set.timestamp).as_seconds_f64().max(0.0),
            timestamp: Some(format!("puppetdb {}", set.timestamp.to_rfc3339())),
        })
    };
    Fetched {
        report: report().map_err(|error| error.to_string()),
        certname: set.certname,
    }
}
