//! Lists as a table, JSON or CSV. JSON and CSV are written as the items arrive.

use std::fmt::Display;
use std::io::{self, Write};

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;
use serde_json::Value;

use super::{Json, escape_json, note, time, words};
use crate::formats::text::one_line;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Layout {
    /// How to print the list
    #[arg(long, value_enum, default_value = "table", conflicts_with = "json")]
    format: Format,
    #[command(flatten)]
    json: Json,
}

impl Layout {
    pub fn format(self) -> Format {
        if self.json.wanted {
            Format::Json
        } else {
            self.format
        }
    }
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

pub struct List {
    format: Format,
    headings: Vec<String>,
    rows: Vec<Vec<String>>,
    count: usize,
}

impl List {
    /// Headings are in lower case with `_`, as CSV prints them, or are paths.
    pub fn new(format: Format, headings: impl IntoIterator<Item = impl Display>) -> Self {
        Self {
            format,
            headings: headings.into_iter().map(|text| text.to_string()).collect(),
            rows: Vec::new(),
            count: 0,
        }
    }

    pub fn push(
        &mut self,
        item: &impl Serialize,
        cells: impl IntoIterator<Item = Cell>,
    ) -> anyhow::Result<()> {
        let cells = cells.into_iter();
        match self.format {
            Format::Table => self.rows.push(cells.map(Cell::for_table).collect()),
            Format::Json => {
                let opening = if self.count == 0 { "[" } else { "," };
                write!(io::stdout(), "{opening}\n  {}", json_line(item)?)?;
            }
            Format::Csv => {
                if self.count == 0 {
                    csv_row(&self.headings)?;
                }
                csv_row(&cells.map(Cell::for_csv).collect::<Vec<_>>())?;
            }
        }
        self.count += 1;
        Ok(())
    }

    /// `if_empty` stands in for a table without rows.
    pub fn finish(self, if_empty: impl Display) -> anyhow::Result<()> {
        match (self.format, self.count) {
            (Format::Table, 0) => note(if_empty),
            (Format::Table, _) => {
                let headings = self.headings.iter().map(|text| table_heading(text));
                table("", std::iter::once(headings.collect()).chain(self.rows))?;
            }
            (Format::Json, 0) => writeln!(io::stdout(), "[]")?,
            (Format::Json, _) => writeln!(io::stdout(), "\n]")?,
            (Format::Csv, 0) => csv_row(&self.headings)?,
            (Format::Csv, _) => {}
        }
        Ok(())
    }
}

/// Paths are case-sensitive, so they stay as they are.
pub fn table_heading(heading: &str) -> String {
    if heading.contains('.') {
        heading.to_owned()
    } else {
        heading.replace('_', " ").to_uppercase()
    }
}

pub fn json_line(item: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(item).map(|json| escape_json(&json))
}

fn csv_row(fields: &[String]) -> anyhow::Result<()> {
    // Through a buffer, because the CSV writer's own error would hide a closed pipe.
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(fields.iter().map(|field| one_line(field)))?;
    Ok(io::stdout().write_all(&writer.into_inner()?)?)
}

/// Prints rows in aligned columns.
pub fn table(indent: &str, rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    for row in rows {
        table.add_row(row.iter().map(|cell| one_line(cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    let mut out = io::BufWriter::new(io::stdout());
    for line in table.lines() {
        writeln!(out, "{indent}{}", line.trim_end())?;
    }
    out.flush()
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
