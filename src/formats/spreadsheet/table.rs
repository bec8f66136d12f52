//! Finds the table in a saved spreadsheet, and what each of its columns holds.

use crate::engine::names::{Title, quoted};
use crate::formats::headings::{OF_NODES, key, spells, spells_any};
use crate::formats::rows::{self, Row, Tail};

/// What the user has said about the columns.
#[derive(Default)]
pub struct Hints {
    pub name: Option<String>,
    pub environment: Option<String>,
    pub ignored: Vec<String>,
}

const ENVIRONMENT_HEADINGS: [&str; 4] = ["environment", "env", "puppetenvironment", "puppetenv"];

pub struct Table {
    /// The rows above the heading.
    pub titles: Vec<Row>,
    pub heading: Row,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

#[derive(PartialEq)]
pub enum Column {
    Name,
    Environment,
    Label(Title),
    Ignored,
    Untitled,
}

impl Table {
    pub fn find(text: &str, hints: &Hints) -> Result<Self, String> {
        let declared = text
            .strip_prefix("sep=")
            .and_then(|rest| rest.chars().next());
        let separators = declared.map_or(rows::SEPARATORS.to_vec(), |only| vec![only]);
        let mut above = Vec::new();
        for tail in rows::tails(text) {
            let mut readings = separators.iter().filter_map(|&separator| {
                let (row, body) = tail.split_row(separator).ok()?;
                let previous = titles(&above, separator).next_back();
                is_heading(&row, previous.as_ref(), hints).then_some((separator, row, body))
            });
            let Some((separator, heading, body)) = readings.next() else {
                if !rows::trimmed(tail.first_line()).is_empty() {
                    above.push(tail);
                }
                continue;
            };
            let here = |complaint: &str| format!("line {}: {complaint}", tail.line);
            if readings.next().is_some() {
                return Err(here("the heading mixes separators; use one throughout"));
            }
            return Ok(Self {
                titles: titles(&above, separator).collect(),
                columns: columns(&heading.cells, hints).map_err(|complaint| here(&complaint))?,
                heading,
                rows: body
                    .rows(separator)
                    .map_err(|error| format!("line {}: {error}", error.line))?,
            });
        }
        Err(match &hints.name {
            _ if above.is_empty() => "the file is empty".to_owned(),
            Some(name) => format!("no row has the heading {} beside another", quoted(name)),
            None => "found no heading; start with a row such as `name,environment,role`, or give `--name-column`".to_owned(),
        })
    }
}

fn titles(above: &[Tail<'_>], separator: char) -> impl DoubleEndedIterator<Item = Row> {
    above
        .iter()
        .filter_map(move |tail| Some(tail.split_row(separator).ok()?.0))
}

fn is_heading(row: &Row, previous: Option<&Row>, hints: &Hints) -> bool {
    if row.filled_cells() < 2 {
        return false;
    }
    let has = |words| row.cells.iter().any(|cell| spells_any(cell, words));
    if let Some(hint) = &hints.name {
        return row.cells.iter().any(|cell| is_called(cell, hint));
    }
    // In the middle of a table, a word such as `server` is a value, not a heading.
    let is_amid_rows = previous.is_some_and(|above| {
        above.line + 1 == row.line && above.cells.len() == row.cells.len() && !above.is_comment()
    });
    has(OF_NODES.sure) || (has(OF_NODES.likely) && (!is_amid_rows || has(&ENVIRONMENT_HEADINGS)))
}

fn is_called(cell: &str, hint: &str) -> bool {
    !key(cell).is_empty() && key(cell) == key(hint)
}

fn columns(cells: &[String], hints: &Hints) -> Result<Vec<Column>, String> {
    for hint in hints.ignored.iter().chain(&hints.environment) {
        if !cells.iter().any(|cell| is_called(cell, hint)) {
            return Err(format!("there is no column {}", quoted(hint)));
        }
    }
    let is_ignored = |cell: &str| hints.ignored.iter().any(|hint| is_called(cell, hint));
    let kept = || cells.iter().filter(|cell| !is_ignored(cell));
    let has_certname = kept().any(|cell| spells(cell, "certname"));
    let names = kept().filter(|cell| match &hints.name {
        Some(hint) => is_called(cell, hint),
        None if has_certname => spells(cell, "certname"),
        None => spells_any(cell, OF_NODES.sure) || spells_any(cell, OF_NODES.likely),
    });
    let name = at_most_one(names, "name")?.ok_or("the column of names cannot be ignored")?;
    let environments = kept().filter(|cell| match &hints.environment {
        Some(hint) => is_called(cell, hint),
        None => spells_any(cell, &ENVIRONMENT_HEADINGS),
    });
    let environment = at_most_one(environments, "environment")?;

    let mut columns = Vec::new();
    for cell in cells {
        let column = match cell {
            _ if cell == name => Column::Name,
            _ if Some(cell) == environment => Column::Environment,
            _ if cell.is_empty() => Column::Untitled,
            _ if is_ignored(cell) => Column::Ignored,
            _ => Column::Label(label(cell)?),
        };
        if matches!(column, Column::Label(_)) && columns.contains(&column) {
            return Err(called_twice(cell));
        }
        columns.push(column);
    }
    Ok(columns)
}

fn at_most_one<'a>(
    mut headings: impl Iterator<Item = &'a String>,
    what: &str,
) -> Result<Option<&'a String>, String> {
    match (headings.next(), headings.next()) {
        (Some(first), Some(second)) if key(first) == key(second) => Err(called_twice(second)),
        (Some(first), Some(second)) => Err(format!(
            "both {} and {} could be the node's {what}; choose with `--{what}-column`",
            quoted(first),
            quoted(second)
        )),
        (only, _) => Ok(only),
    }
}

fn called_twice(heading: &str) -> String {
    format!("two columns are called {}; rename one", quoted(heading))
}

/// `Cost Center` is the label `cost_center`, which a rule can spell without quotes.
fn label(heading: &str) -> Result<Title, String> {
    let lower = heading.to_lowercase();
    let bare = ["labels.", "label.", "label:"]
        .into_iter()
        .find_map(|prefix| lower.strip_prefix(prefix));
    let words: Vec<&str> = bare.unwrap_or(&lower).split_whitespace().collect();
    Title::try_from(words.join("_")).map_err(|error| error.0)
}
