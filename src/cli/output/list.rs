//! Lists as a table, JSON or CSV. JSON and CSV are written as the items arrive.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

use super::{Json, escape_json, note};
use crate::wording::cells;
pub use crate::wording::cells::Cell;
use crate::wording::text::one_line;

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
                    csv_row(self.headings.iter().map(Cell::text))?;
                }
                csv_row(cells)?;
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
            (Format::Csv, 0) => csv_row(self.headings.iter().map(Cell::text))?,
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

fn csv_row(cells: impl IntoIterator<Item = Cell>) -> io::Result<()> {
    io::stdout().write_all(&cells::csv_line(cells)?)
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
