//! The cells of a list, and lists as CSV that is safe to open in a spreadsheet.

use std::fmt::Display;
use std::io;

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::Value;

use super::text::one_line;
use super::{events, runs, time, words};
use crate::engine::runs::Run;
use crate::wire::events::Event;
use crate::wire::nodes::NodeSummary;

pub const NODE_HEADINGS: [&str; 7] = [
    "name",
    "environment",
    "source",
    "served",
    "status",
    "last_seen",
    "warnings",
];
pub const EVENT_HEADINGS: [&str; 9] = [
    "id", "at", "kind", "node", "actor", "from", "to", "reason", "summary",
];

pub fn of_node(node: &NodeSummary) -> [Cell; 7] {
    [
        Cell::text(&node.name),
        Cell::optional(node.environment.as_ref()),
        Cell::text(node.source.as_str()),
        Cell::optional(node.served.as_ref()),
        Cell::text(node.status.as_str()),
        Cell::relative(node.last_seen),
        Cell::Text(words::joined(node.warnings.iter().map(|found| &found.kind))),
    ]
}

pub fn of_event(event: &Event) -> [Cell; 9] {
    [
        Cell::text(event.id),
        Cell::Time(event.at),
        Cell::text(&event.kind),
        Cell::optional(event.node.as_ref()),
        Cell::text(&event.actor),
        Cell::optional(event.detail.from.as_ref()),
        Cell::optional(event.detail.to.as_ref()),
        Cell::optional(event.detail.reason.as_ref()),
        Cell::Text(events::summary(event)),
    ]
}

pub(crate) const RUN_HEADINGS: [&str; 11] = [
    "ended",
    "tool",
    "outcome",
    "served",
    "environment",
    "path",
    "restarts",
    "changes",
    "failures",
    "seconds",
    "error",
];

pub(crate) fn of_run(run: &Run) -> [Cell; 11] {
    [
        Cell::Time(run.at),
        Cell::text(run.tool.as_str()),
        Cell::text(run.outcome.as_str()),
        Cell::optional(run.served.as_ref()),
        Cell::optional(run.ended_in()),
        Cell::Text(runs::path(run)),
        Cell::text(run.restarts),
        Cell::optional(run.changes),
        Cell::optional(run.failures),
        Cell::optional(run.seconds.map(|seconds| format!("{seconds:.1}"))),
        Cell::optional(run.error.as_ref()),
    ]
}

pub fn csv_line(cells: impl IntoIterator<Item = Cell>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(Cell::for_csv))?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// A value that a table shows for people, and CSV in full.
pub enum Cell {
    Empty,
    Text(String),
    /// A fact's value, which may be long.
    Value(Value),
    Time(DateTime<Utc>),
    /// In a table, `2h ago` or `in 2h`.
    Relative(DateTime<Utc>),
}

impl Cell {
    pub fn text(text: impl Display) -> Self {
        Self::Text(text.to_string())
    }

    pub fn optional(text: Option<impl Display>) -> Self {
        text.map_or(Self::Empty, Self::text)
    }

    pub fn relative(time: Option<DateTime<Utc>>) -> Self {
        time.map_or(Self::Empty, Self::Relative)
    }

    pub fn for_table(self) -> String {
        match self {
            Self::Empty | Self::Value(Value::Null) => "-".to_owned(),
            Self::Text(text) if text.is_empty() => "-".to_owned(),
            Self::Text(text) => text,
            Self::Value(Value::String(text)) if !text.is_empty() => words::shortened(&text),
            Self::Value(value) => words::value(&value),
            Self::Time(at) => time::exact(at),
            Self::Relative(at) => time::relative(at, Utc::now()),
        }
    }

    fn for_csv(self) -> String {
        match self {
            Self::Empty | Self::Value(Value::Null) => String::new(),
            Self::Value(Value::Number(number)) => number.to_string(),
            Self::Text(text) | Self::Value(Value::String(text)) => without_formulas(&text),
            Self::Value(value) => without_formulas(&value.to_string()),
            Self::Time(at) | Self::Relative(at) => at.to_rfc3339_opts(SecondsFormat::Secs, true),
        }
    }
}

/// Puts `'` wherever a spreadsheet could start a formula, including one that splits cells at `;`.
fn without_formulas(text: &str) -> String {
    let text = one_line(text);
    let parts = text.split(';').map(|part| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    });
    parts.collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_csv_cell_starts_a_formula() {
        for (value, cell) in [
            (json!("=1+1"), "'=1+1"),
            (json!("  @SUM(A1)"), "'  @SUM(A1)"),
            (json!("-2+3"), "'-2+3"),
            (json!("\t=1"), r"\t=1"),
            (json!("a;+1"), "a;'+1"),
            (json!("a-b"), "a-b"),
            (json!(-5), "-5"),
            (json!(null), ""),
        ] {
            assert_eq!(Cell::Value(value).for_csv(), cell);
        }
    }
}
