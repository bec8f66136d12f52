//! Facts and grains as they arrive: which are well formed, and which are new enough to store.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Error, Result};
use crate::engine::content::Data;
use crate::engine::names::EnvName;
use crate::engine::node::{ReportStamp, Tool};
use crate::engine::weight;
use crate::store::StoredNode;
use crate::wire::nodes::classify::{FactReport, GrainReport, ReportOutcome, TRUSTED_TOO_LARGE};
use crate::wire::transfer::ImportedReport;

const MAX_TRUSTED_BYTES: usize = 64 << 10;
const MAX_LABEL_BYTES: usize = 256;
/// Ages are capped here, so that they cannot overflow a date.
pub(super) const MAX_AGE_SECONDS: f64 = 3e9;

/// A checked report of facts or grains.
#[derive(Debug)]
pub struct IncomingFacts {
    /// A JSON object that is not empty.
    pub(crate) values: Option<Box<RawValue>>,
    /// As JSON, since a batch of a thousand trees could be large.
    trusted: Option<String>,
    age: TimeDelta,
    timestamp: Option<String>,
    pub(crate) collected_in: Option<EnvName>,
    pub(crate) run: Option<String>,
}

impl TryFrom<FactReport> for IncomingFacts {
    type Error = Error;

    fn try_from(report: FactReport) -> Result<Self> {
        Ok(Self {
            values: object("facts", report.facts)?,
            trusted: trusted(report.trusted)?.map(|mut tree| {
                tree.sort_all_objects();
                tree.to_string()
            }),
            age: age(report.age)?,
            timestamp: label("timestamp", report.timestamp)?,
            collected_in: report.collected_in,
            run: label("run", report.run)?,
        })
    }
}

impl TryFrom<GrainReport> for IncomingFacts {
    type Error = Error;

    fn try_from(report: GrainReport) -> Result<Self> {
        Ok(Self {
            values: object("grains", report.grains)?,
            trusted: None,
            age: age(report.age)?,
            timestamp: None,
            collected_in: None,
            run: None,
        })
    }
}

pub(super) fn label(field: &str, text: Option<String>) -> Result<Option<String>> {
    match text.filter(|text| !text.is_empty()) {
        Some(text) if text.len() > MAX_LABEL_BYTES => Err(Error::invalid(format!(
            "`{field}` is longer than the limit of {MAX_LABEL_BYTES} bytes"
        ))),
        text => Ok(text),
    }
}

fn object(field: &str, values: Option<Box<RawValue>>) -> Result<Option<Box<RawValue>>> {
    let Some(values) = values else {
        return Ok(None);
    };
    match values.get().strip_prefix('{') {
        Some(rest) => Ok((!rest.trim_start().starts_with('}')).then_some(values)),
        None => Err(Error::invalid(format!("`{field}` must be a JSON object"))),
    }
}

fn trusted(trusted: Option<Value>) -> Result<Option<Value>> {
    match trusted {
        None => Ok(None),
        Some(Value::Object(map)) if map.is_empty() => Ok(None),
        Some(value) if value.to_string().len() > MAX_TRUSTED_BYTES => {
            Err(Error::too_large(TRUSTED_TOO_LARGE))
        }
        Some(value @ Value::Object(_)) => Ok(Some(
            Data::try_from(value)
                .map_err(|message| Error::invalid(format!("`trusted`: {message}")))?
                .0,
        )),
        Some(_) => Err(Error::invalid("`trusted` must be a JSON object")),
    }
}

pub(super) fn age(seconds: Option<f64>) -> Result<TimeDelta> {
    match seconds.unwrap_or_default() {
        seconds if seconds >= 0.0 => Ok(TimeDelta::microseconds(
            (seconds.min(MAX_AGE_SECONDS) * 1e6) as i64,
        )),
        _ => Err(Error::invalid("`age` must be zero or more seconds")),
    }
}

impl IncomingFacts {
    pub(crate) fn imported(line: ImportedReport) -> Result<Self> {
        Self::try_from(FactReport {
            facts: Some(line.facts),
            trusted: line.trusted,
            age: Some(line.age),
            timestamp: line.timestamp,
            ..FactReport::default()
        })
    }

    pub(super) fn trusted(&self) -> Option<Value> {
        serde_json::from_str(self.trusted.as_ref()?).ok()
    }

    /// The memory that it could take, if rules read all of it.
    pub(super) fn weight(&self) -> usize {
        let values = self.values.as_deref().map(RawValue::get);
        values
            .into_iter()
            .chain(self.trusted.as_deref())
            .map(weight::of_text)
            .sum()
    }

    pub(crate) fn stamp(&self, arrived: DateTime<Utc>) -> ReportStamp {
        ReportStamp {
            gathered_at: arrived - self.age,
            timestamp: self.timestamp.clone(),
        }
    }

    /// Whether the facts were gathered before `time`, counting their age back from their arrival.
    pub(crate) fn predates(&self, time: DateTime<Utc>, clock: Clock) -> bool {
        // After a failover, stored times can lie in the future. They must not make new facts look old.
        time <= clock.now && clock.arrived - self.age < time
    }

    pub(crate) fn judge(&self, stored: &StoredNode, tool: Tool, clock: Clock) -> ReportOutcome {
        let cached = stored.state.node.contact[tool].report.as_ref();
        if stored
            .forgotten_at
            .is_some_and(|time| self.predates(time, clock))
        {
            ReportOutcome::Forgotten
        } else if self.timestamp.is_some()
            && cached.is_some_and(|cached| cached.timestamp == self.timestamp)
        {
            ReportOutcome::Duplicate
        } else if cached.is_some_and(|cached| self.predates(cached.gathered_at, clock)) {
            ReportOutcome::Older
        } else if self.values.is_none() {
            ReportOutcome::Empty
        } else {
            ReportOutcome::Stored
        }
    }
}

/// The database's time when a report arrived, and once its node was locked.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub arrived: DateTime<Utc>,
    pub now: DateTime<Utc>,
}
