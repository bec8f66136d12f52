//! Fact reports: which count, and which are ignored.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Error, ErrorKind, Result};
use crate::engine::content::Data;
use crate::engine::names::EnvName;
use crate::engine::node::{Node, ReportStamp, Tool};
use crate::store::StoredNode;
use crate::wire::reports::{FactReport, GrainReport, ReportOutcome};

const MAX_TRUSTED_BYTES: usize = 64 << 10;
const MAX_LABEL_BYTES: usize = 256;
/// Any greater age orders a report just the same, and this one cannot overflow a date.
const MAX_AGE_SECONDS: f64 = 3e9;

/// A checked report of facts or grains.
#[derive(Debug)]
pub struct Report {
    /// A JSON object that is not empty.
    pub(super) values: Option<Box<RawValue>>,
    pub(super) trusted: Option<Value>,
    age: TimeDelta,
    timestamp: Option<String>,
    pub(super) collected_in: Option<EnvName>,
    pub(super) run: Option<String>,
}

impl TryFrom<FactReport> for Report {
    type Error = Error;

    fn try_from(report: FactReport) -> Result<Self> {
        for (field, text) in [("timestamp", &report.timestamp), ("run", &report.run)] {
            if text
                .as_ref()
                .is_some_and(|text| text.len() > MAX_LABEL_BYTES)
            {
                return Err(Error::invalid(format!(
                    "`{field}` is longer than the limit of {MAX_LABEL_BYTES} bytes"
                )));
            }
        }
        Ok(Self {
            values: object("facts", report.facts)?,
            trusted: trusted(report.trusted)?,
            age: age(report.age)?,
            timestamp: report.timestamp.filter(|text| !text.is_empty()),
            collected_in: report.collected_in,
            run: report.run.filter(|text| !text.is_empty()),
        })
    }
}

impl TryFrom<GrainReport> for Report {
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
        Some(value) if value.to_string().len() > MAX_TRUSTED_BYTES => Err(Error::new(
            ErrorKind::TooLarge,
            "`trusted` is larger than the limit of 64 KiB",
        )),
        Some(value @ Value::Object(_)) => Ok(Some(
            Data::try_from(value)
                .map_err(|message| Error::invalid(format!("`trusted`: {message}")))?
                .0,
        )),
        Some(_) => Err(Error::invalid("`trusted` must be a JSON object")),
    }
}

fn age(seconds: Option<f64>) -> Result<TimeDelta> {
    match seconds.unwrap_or_default() {
        seconds if seconds >= 0.0 => Ok(TimeDelta::microseconds(
            (seconds.min(MAX_AGE_SECONDS) * 1e6) as i64,
        )),
        _ => Err(Error::invalid("`age` must be zero or more seconds")),
    }
}

impl Report {
    pub(super) fn stamp(&self, arrived: DateTime<Utc>) -> ReportStamp {
        ReportStamp {
            gathered_at: arrived - self.age,
            timestamp: self.timestamp.clone(),
        }
    }

    /// Whether the report was gathered before `time`. It counts from its arrival, so that no wait makes it look newer.
    pub(super) fn predates(&self, time: DateTime<Utc>, clock: Clock) -> bool {
        // After a failover the clock may be behind what it stamped, which must not shut out fresh reports.
        time <= clock.now && clock.arrived - self.age < time
    }

    pub(super) fn judge(&self, stored: &StoredNode, tool: Tool, clock: Clock) -> ReportOutcome {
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

    /// The trusted data to store. A duplicate may add what its first copy lacked, but replaces nothing.
    pub(super) fn trusted_for(&self, node: &Node, outcome: ReportOutcome) -> Option<Value> {
        self.trusted.clone().filter(|_| match outcome {
            ReportOutcome::Stored | ReportOutcome::Empty => true,
            ReportOutcome::Duplicate => node.trusted.is_none(),
            ReportOutcome::Older | ReportOutcome::Forgotten => false,
        })
    }
}

/// The database's time when a report arrived, and once its node was locked.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub arrived: DateTime<Utc>,
    pub now: DateTime<Utc>,
}
