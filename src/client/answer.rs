//! Asks for a node's classification.

use std::cmp::Reverse;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use super::replica::{Miss, Replica};
use super::settings::CLASSIFY_TIMEOUT;
use super::{Client, Error, Method, Request, Response};
use crate::formats::saved_facts::SavedFacts;
use crate::wire::nodes::classify::{FactReport, REVISION_HEADER, SOURCE_HEADER, STALE_HEADER};

#[derive(Clone, Copy)]
pub enum Ask<'a> {
    /// A check-in, with new facts if there are any.
    Classify(Option<&'a LocalFacts>),
    /// What a check-in would give. Nothing is stored or counted.
    DryRun(Option<&'a LocalFacts>),
    /// The last answer that any replica served.
    Last,
    /// A minion's check-in, answered for Salt's stock adapter.
    ExtNodes,
}

/// Facts that Puppet Server saved on this machine.
pub struct LocalFacts {
    pub facts: SavedFacts,
    pub saved_at: SystemTime,
}

#[derive(Debug)]
pub struct Answer {
    pub yaml: String,
    pub source: String,
    /// The replica has lost its database, so it stored no report.
    pub stale: bool,
}

impl Answer {
    pub fn is_provisional(&self) -> bool {
        self.source == "provisional"
    }

    fn from_response(response: &Response) -> Option<Self> {
        let yaml = str::from_utf8(&response.body)
            .ok()
            .filter(|yaml| !yaml.trim().is_empty())?;
        Some(Self {
            yaml: yaml.to_owned(),
            source: response.header(SOURCE_HEADER)?.to_owned(),
            stale: response.header(STALE_HEADER) == Some("true"),
        })
    }
}

impl Client {
    /// The first fresh answer of any replica, or else the latest stale one.
    ///
    /// A report may reach several replicas: its timestamp marks the later copies as duplicates.
    pub async fn ask(&self, name: &str, ask: Ask<'_>) -> Result<Answer, Error> {
        let mut failures = Vec::new();
        let mut stale = Vec::new();
        for (index, replica) in self.in_order() {
            // Built for each attempt, because the report ages while a replica hangs.
            match self.attempt(replica, &request(name, ask)?).await {
                Ok((answer, revision)) if answer.stale => stale.push((revision, answer)),
                Ok((answer, _)) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok(answer);
                }
                Err(Miss::Refused(problem)) if problem.status < 500 => {
                    return Err(Error::Refused(problem));
                }
                Err(Miss::Refused(problem)) => failures.push(replica.failure_from(&problem)),
                Err(Miss::NotHandled(failure) | Miss::Unconfirmed(failure)) => {
                    failures.push(failure)
                }
            }
        }
        let latest = stale
            .into_iter()
            .min_by_key(|(revision, _)| Reverse(*revision));
        latest
            .map(|(_, answer)| answer)
            .ok_or(Error::Unreachable(failures))
    }

    /// Also gives the revision of a stale answer.
    async fn attempt(
        &self,
        replica: &Replica,
        request: &Request,
    ) -> Result<(Answer, Option<i64>), Miss> {
        let response = replica
            .send(request, self.timeout.unwrap_or(CLASSIFY_TIMEOUT))
            .await?;
        let revision = response
            .header(REVISION_HEADER)
            .and_then(|it| it.parse().ok());
        Answer::from_response(&response)
            .map(|answer| (answer, revision))
            .ok_or_else(|| {
                Miss::Unconfirmed(
                    replica.failure("the reply is not a classification from holdfast"),
                )
            })
    }
}

fn request(name: &str, ask: Ask<'_>) -> Result<Request, Error> {
    let request = match ask {
        Ask::Last => Request::new(Method::GET, &["node", name, "last"])?,
        Ask::ExtNodes => Request::new(Method::GET, &["minion", name])?.query("format", "ext_nodes"),
        Ask::Classify(None) | Ask::DryRun(None) => Request::new(Method::GET, &["node", name])?,
        Ask::Classify(Some(report)) | Ask::DryRun(Some(report)) => {
            Request::new(Method::POST, &["node", name])?.json(&report.as_of_now())?
        }
    };
    Ok(request.optional_query("dry_run", matches!(ask, Ask::DryRun(_)).then_some(true)))
}

impl LocalFacts {
    fn as_of_now(&self) -> FactReport {
        let saved_at = || chrono::DateTime::<chrono::Utc>::from(self.saved_at).to_rfc3339();
        FactReport {
            facts: Some(self.facts.values.clone()),
            age: Some(self.saved_at.elapsed().unwrap_or_default().as_secs_f64()),
            timestamp: Some(self.facts.timestamp.clone().unwrap_or_else(saved_at)),
            ..FactReport::default()
        }
    }
}
