//! What people call their columns, and the rows under a heading that are not data.

use super::rows::Row;
use crate::engine::names::quoted;

/// The headings of one kind of column. Where a table has several, the first in these lists wins.
pub struct Headings {
    /// Words that are always a heading, never a value.
    pub sure: &'static [&'static str],
    /// These could also be a value.
    pub likely: &'static [&'static str],
    /// Words that often head other columns. They count only in a list of names.
    pub vague: &'static [&'static str],
}

pub const OF_NODES: Headings = Headings {
    sure: &["certname", "fqdn", "name", "hostname", "nodename"],
    likely: &["minionid", "node", "host", "server", "servername", "minion"],
    vague: &["machine", "id"],
};

/// A heading without its case, spaces and punctuation.
pub fn key(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

/// Whether the cell is this word, or its plural.
pub fn spells(cell: &str, word: &str) -> bool {
    let key = key(cell);
    key.strip_suffix('s').unwrap_or(&key) == word
}

pub fn spells_any(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| spells(cell, word))
}

/// Whether the row is the heading again, as in files that were joined.
pub fn repeats(row: &Row, heading: &Row) -> Result<bool, String> {
    let keys = |row: &Row| row.cells.iter().map(|cell| key(cell)).collect::<Vec<_>>();
    let (mut found, mut wanted) = (keys(row), keys(heading));
    if found == wanted {
        return Ok(true);
    }
    found.sort();
    wanted.sort();
    if found == wanted {
        return Err(format!(
            "this is the heading of line {} in another order; keep one table in each file",
            heading.line
        ));
    }
    Ok(false)
}

impl Headings {
    /// For a cell that should hold a name.
    pub fn refuse_heading(&self, name: &str) -> Result<(), String> {
        if spells_any(name, self.sure) && !name.contains('.') {
            return Err(format!(
                "{} looks like a heading; keep one table in each file, with its heading on top",
                quoted(name)
            ));
        }
        Ok(())
    }
}

pub fn refuse_totals(name: &str) -> Result<(), String> {
    match name.to_lowercase().as_str() {
        "total" | "totals" | "sum" => Err(format!(
            "{} looks like a row of totals; remove it",
            quoted(name)
        )),
        _ => Ok(()),
    }
}
