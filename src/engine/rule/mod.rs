//! The rule language. One parser and one evaluator serve groups, search, bulk changes and plans.

mod compare;
mod eval;
mod field;
mod guard;
mod lexer;
mod parser;
mod path;
mod path_syntax;
mod patterns;
mod symbols;
#[cfg(test)]
mod tests;
mod version;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use chrono::{DateTime, Utc};
pub use compare::scalar_text;
pub use eval::{Comparison, Operand, Truth};
pub(crate) use field::Field;
pub(crate) use guard::{Guard, Needle};
pub use path::{Path, Root, Step};
use serde_json::Value;
pub use symbols::Symbols;

pub const MAX_RULE_BYTES: usize = 1 << 20;
pub const MAX_RULE_DEPTH: usize = 64;

/// Where a rule is used, which decides the paths it may read.
#[derive(Debug, Clone, Copy)]
pub enum Usage {
    Policy,
    /// `now` anchors relative times such as `last_seen < "2d"`.
    Search {
        now: DateTime<Utc>,
    },
}

/// A parsed rule. Its paths are slots in the [`Symbols`] it was parsed with.
#[derive(Debug, Clone)]
pub struct Rule {
    text: String,
    expression: Expression,
    slots: Vec<usize>,
}

impl Rule {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The slots of the paths that the rule reads.
    pub fn slots(&self) -> &[usize] {
        &self.slots
    }
}

#[derive(Debug, Clone)]
enum Expression {
    Any(Vec<Expression>),
    All(Vec<Expression>),
    Not(Box<Expression>),
    Test {
        slot: usize,
        test: Test,
        multi_valued: bool,
        span: Range<usize>,
    },
    /// Compares two paths' values.
    Paths {
        slots: [usize; 2],
        operator: Operator,
        multi_valued: bool,
    },
}

/// Makes the test that compares with a value.
type Operator = fn(Value) -> Test;

#[derive(Debug, Clone)]
enum Test {
    Equal(Value),
    NotEqual(Value),
    Order {
        accepts: fn(std::cmp::Ordering) -> bool,
        bound: Value,
    },
    /// Holds if the order to any of the bounds is accepted.
    Version {
        accepts: fn(std::cmp::Ordering) -> bool,
        bounds: Vec<String>,
    },
    /// With its prefixes, if they are known.
    Matches(Arc<regex_automata::meta::Regex>, Option<Vec<String>>),
    NotMatches(Arc<regex_automata::meta::Regex>),
    In(Vec<Value>),
    Contains(Value),
    IsNull,
    IsNotNull,
}

/// A parse failure at a byte offset.
struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    fn at(offset: usize, message: impl Into<String>) -> Self {
        Self {
            offset,
            message: message.into(),
        }
    }

    fn locate(self, text: &str) -> RuleError {
        const CONTEXT: usize = 60;
        let (before, after) = text.split_at_checked(self.offset).unwrap_or((text, ""));
        let line_before = before.rsplit('\n').next().unwrap_or_default();
        let width = line_before.chars().count();
        let shown = line_before.chars().skip(width.saturating_sub(CONTEXT));
        let rest = after.chars().take_while(|&c| c != '\n').take(CONTEXT);
        let excerpt: String = shown
            .chain(rest)
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect();
        RuleError {
            message: self.message,
            line: before.matches('\n').count() + 1,
            column: width + 1,
            pointer: format!("{excerpt}\n{}^", " ".repeat(width.min(CONTEXT))),
        }
    }
}

/// What is wrong with a rule, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuleError {
    pub message: String,
    pub line: usize,
    pub column: usize,
    /// Two lines: the rule around the fault, and a caret under the spot.
    pub pointer: String,
}

impl fmt::Display for RuleError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line > 1 {
            write!(formatter, "line {}, ", self.line)?;
        }
        write!(
            formatter,
            "column {} of the rule: {}",
            self.column, self.message
        )
    }
}

impl std::error::Error for RuleError {}

/// Reads `2026-01-05T10:00:00Z`, `2026-01-05 10:00` (UTC), `2026-01-05`, `now`, `2d` and `2d ago`, or `in 2d`.
pub fn parse_time(text: &str, now: DateTime<Utc>) -> Result<DateTime<Utc>, String> {
    use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
    let text = text.trim();
    let relative = || {
        let length =
            |text: &str| TimeDelta::from_std(humantime::parse_duration(text.trim()).ok()?).ok();
        match text.strip_prefix("in ") {
            Some(ahead) => now.checked_add_signed(length(ahead)?),
            None => now.checked_sub_signed(length(text.trim_end_matches("ago"))?),
        }
    };
    let without_zone = || {
        let spaced = text.trim_end_matches('Z').replacen('T', " ", 1);
        let formats = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"];
        let with_time = formats
            .iter()
            .find_map(|format| NaiveDateTime::parse_from_str(&spaced, format).ok());
        with_time.or_else(|| Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN)))
    };
    (text == "now")
        .then_some(now)
        .or_else(|| DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc()))
        .or_else(|| without_zone().map(|time| time.and_utc()))
        .or_else(relative)
        .filter(|time| (1..=9999).contains(&time.year()))
        .ok_or_else(|| {
            let shown = super::names::quoted(text);
            format!("{shown} is not a time; write `2026-01-05T10:00:00Z`, `2026-01-05` or, for two days ago, `2d`")
        })
}

/// A time as rules see it. The fixed width makes byte order the order in time.
pub fn time_value(time: DateTime<Utc>) -> Value {
    Value::String(time.to_rfc3339_opts(chrono::SecondsFormat::Micros, true))
}

// Paths of the first release.
#[doc(hidden)]
pub use Usage as Scope;
