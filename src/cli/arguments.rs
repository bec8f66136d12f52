//! Arguments that several commands take: reasons, times, rules and settings.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use super::exit::{Exit, Pointed};
use crate::engine::names::quoted;
use crate::engine::rule::{Rule, RuleError, Symbols, Usage, parse_time};

#[derive(clap::Args)]
pub struct Reason {
    /// Why, for the audit trail
    #[arg(long = "reason", short = 'm', id = "reason", value_name = "TEXT")]
    pub text: Option<String>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct AllowUnknown {
    /// Accept classes, parameters and states that an environment lacks
    #[arg(long = "allow-unknown", id = "allow_unknown")]
    pub given: bool,
}

impl AllowUnknown {
    /// For a query, which leaves it out so that an earlier release accepts the request.
    pub fn parameter(self) -> Option<bool> {
        self.given.then_some(true)
    }
}

/// When a pin, a freeze or a grant ends.
#[derive(clap::Args)]
pub struct Expiry {
    /// End after this long, such as `90m`, `4h` or `30d`
    #[arg(long = "for", value_name = "DURATION", value_parser = seconds)]
    pub seconds: Option<u64>,
    /// End at this time, such as `2026-01-05 18:00` (UTC) or `2026-01-05T18:00:00+01:00`
    #[arg(long, value_name = "TIME", value_parser = deadline, conflicts_with = "seconds")]
    pub until: Option<DateTime<Utc>>,
}

pub fn seconds(text: &str) -> Result<u64, String> {
    match humantime::parse_duration(text).map(|duration| duration.as_secs()) {
        Ok(0) => Err("the duration must be at least a second".to_owned()),
        Ok(seconds) => Ok(seconds),
        Err(_) => Err("write a number and a unit, such as `90m`, `4h` or `30d`".to_owned()),
    }
}

fn deadline(text: &str) -> Result<DateTime<Utc>, String> {
    future_time(text).map_err(|hint| format!("{hint}, or give a duration with `--for`"))
}

pub fn future_time(text: &str) -> Result<DateTime<Utc>, String> {
    // Refuses an age such as `2h`: it is the only kind of time whose value depends on `now`.
    let read = |now| parse_time(without_zone_name(text), now).ok();
    read(Utc::now())
        .filter(|time| read(Utc::now() - TimeDelta::days(1)) == Some(*time))
        .ok_or_else(|| "write a time such as `2026-01-05 18:00` (UTC)".into())
}

/// Checks a time, and keeps it as text so that the database's clock resolves an age.
pub fn past_time(text: &str) -> Result<String, String> {
    let text = without_zone_name(text);
    parse_time(text, Utc::now()).map(|_| text.to_owned())
}

/// A time for another service, so this machine's clock resolves an age.
pub fn resolved_time(text: &str) -> Result<DateTime<Utc>, String> {
    parse_time(without_zone_name(text), Utc::now())
}

/// Lets a time be pasted from a command's output.
fn without_zone_name(text: &str) -> &str {
    text.trim().trim_end_matches("UTC").trim_end()
}

pub fn in_search() -> Usage {
    Usage::Search { now: Utc::now() }
}

/// Checks a rule as it was typed, before it becomes part of a larger one.
pub fn check_rule(text: &str) -> Result<(), Pointed> {
    match Rule::parse(text, in_search(), &mut Symbols::default()) {
        Ok(_) => Ok(()),
        Err(error) => Err(pointed(error)),
    }
}

pub fn pointed(error: RuleError) -> Pointed {
    Pointed {
        message: error.to_string(),
        pointer: Some(error.pointer),
        exit: Exit::Usage,
    }
}

/// `KEY=text`, or `KEY:=json` for any other type.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: String,
    pub value: Value,
}

impl std::str::FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text
            .split_once('=')
            .ok_or("write `KEY=text`, or `KEY:=json` for a number, a boolean, a list or a map")?;
        let (key, value) = match key.strip_suffix(':') {
            None => (key, Value::from(value)),
            Some(key) => match serde_json::from_str(value) {
                Ok(Value::Null) => return Err("to remove a key, use `holdfast unassign`".into()),
                Ok(value) => (key, value),
                Err(_) => return Err(format!("{} is not JSON; for text, use `=`", quoted(value))),
            },
        };
        Ok(Self {
            key: key.to_owned(),
            value,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_setting_is_text_unless_marked_as_json() {
        let value = |text: &str| text.parse::<Setting>().map(|setting| setting.value);
        assert_eq!(value("version=1.10"), Ok(json!("1.10")));
        assert_eq!(value("query=a:=b"), Ok(json!("a:=b")));
        assert_eq!(value("web::ports:=[80]"), Ok(json!([80])));
        for wrong in ["role", "role:=web", "role:=null"] {
            assert!(value(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_deadline_is_a_time_and_never_an_age() {
        assert_eq!(
            deadline("2026-01-05 18:00:00 UTC"),
            deadline("2026-01-05T19:00:00+01:00")
        );
        assert_eq!(
            resolved_time("2026-01-05 00:00:00 UTC"),
            deadline("2026-01-05")
        );
        assert!(deadline("2026-01-05").is_ok());
        assert!(deadline("2h").unwrap_err().contains("--for"));
    }
}
