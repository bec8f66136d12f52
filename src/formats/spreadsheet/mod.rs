//! Nodes with their environments and labels, from a spreadsheet as people save it.

mod cells;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::engine::names::{EnvName, NodeName, Title, closest, quoted};
use cells::Row;

/// Headings of the column that names the node. `certname` settles it where there are several.
const NAME_HEADINGS: [&str; 11] = [
    "certname",
    "fqdn",
    "name",
    "hostname",
    "nodename",
    "node",
    "host",
    "server",
    "servername",
    "minion",
    "minionid",
];
const ENVIRONMENT_HEADINGS: [&str; 4] = ["environment", "env", "puppetenvironment", "puppetenv"];

/// What the user has said about the columns.
#[derive(Default)]
pub struct Hints {
    pub name: Option<String>,
    pub environment: Option<String>,
    pub ignored: Vec<String>,
}

#[derive(Debug)]
pub struct Sheet {
    pub nodes: BTreeMap<NodeName, NodeRow>,
    /// What was guessed, for the user to check.
    pub doubts: Vec<String>,
}

#[derive(Debug)]
pub struct NodeRow {
    pub line: u64,
    pub environment: Option<EnvName>,
    pub labels: BTreeMap<Title, String>,
}

#[derive(PartialEq)]
enum Column {
    Name,
    Environment,
    Label(Title),
    Ignored,
    Untitled,
}

/// Fails with a line for each bad row.
pub fn read(bytes: &[u8], hints: &Hints) -> Result<Sheet, Vec<String>> {
    let one = |complaint| vec![complaint];
    let (text, is_guessed) = cells::decode(bytes).map_err(one)?;
    let (heading, rows) = find_table(&text, hints).map_err(one)?;
    let columns = columns(&heading, hints)
        .map_err(|complaint| one(format!("line {}: {complaint}", heading.line)))?;
    let mut doubts = Vec::from_iter(is_guessed.then(|| {
        "the file is not UTF-8, and was read as Windows-1252; check its accented letters".to_owned()
    }));
    if !columns.contains(&Column::Environment) {
        doubts.extend(heading.cells.iter().filter_map(|cell| {
            closest(&key(cell), ["environment"]).or(key(cell).contains("environment").then_some(""))?;
            Some(format!("the column {} is read as a label; if it holds environments, name it with `--environment-column`", quoted(cell)))
        }));
    }
    let (mut nodes, mut complaints) = (BTreeMap::<NodeName, NodeRow>::new(), Vec::new());
    // Joined files repeat their heading.
    for row in rows
        .iter()
        .filter(|row| row.cells != heading.cells && !is_comment(row))
    {
        let added = node(row, &columns).and_then(|(name, node)| match nodes.entry(name) {
            Entry::Vacant(entry) => {
                entry.insert(node);
                Ok(())
            }
            Entry::Occupied(entry) => {
                let first = entry.get();
                let agrees = first.environment == node.environment && first.labels == node.labels;
                agrees.then_some(()).ok_or_else(|| {
                    format!(
                        "`{}` is also on line {}, with other values; keep one",
                        entry.key(),
                        first.line
                    )
                })
            }
        });
        complaints.extend(
            added
                .err()
                .map(|complaint| format!("line {}: {complaint}", row.line)),
        );
    }
    match (complaints.is_empty(), nodes.is_empty()) {
        (false, _) => Err(complaints),
        (true, true) => Err(one("there are no rows under the heading".to_owned())),
        (true, false) => Ok(Sheet { nodes, doubts }),
    }
}

fn is_comment(row: &Row) -> bool {
    row.cells.first().is_some_and(|cell| {
        cell.starts_with('#') && !cell[1..].starts_with(|c: char| c.is_ascii_digit())
    })
}

/// A heading without its case, spaces and punctuation.
fn key(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

fn is_headed(cell: &str, hint: Option<&String>, usual: &[&str]) -> bool {
    let cell = key(cell);
    match hint {
        Some(hint) => !cell.is_empty() && cell == key(hint),
        None => usual.contains(&cell.strip_suffix('s').unwrap_or(&cell)),
    }
}

/// The heading and the rows under it. Rows above it are titles.
fn find_table(text: &str, hints: &Hints) -> Result<(Row, Vec<Row>), String> {
    let is_heading = |row: &Row| {
        let names_nodes = |cell: &String| is_headed(cell, hints.name.as_ref(), &NAME_HEADINGS);
        row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
            && row.cells.iter().any(names_nodes)
    };
    let declared = text
        .strip_prefix("sep=")
        .and_then(|rest| rest.bytes().next());
    let separators = declared
        .filter(u8::is_ascii)
        .map_or(cells::SEPARATORS.to_vec(), |only| vec![only]);
    let mut start = 0;
    for (line, row) in (1..).zip(text.split_inclusive('\n')) {
        let fits = |separator: &&u8| {
            cells::rows(row, **separator).is_ok_and(|rows| rows.iter().any(is_heading))
        };
        match separators.iter().filter(fits).collect::<Vec<_>>()[..] {
            [] => start += row.len(),
            [separator] => {
                // Blank lines in place of the titles keep the line numbers.
                let table = "\n".repeat(line - 1) + &text[start..];
                let mut rows = cells::rows(&table, *separator)?.into_iter();
                let heading = rows.next().ok_or("the file is empty")?;
                return Ok((heading, rows.collect()));
            }
            _ => {
                return Err(format!(
                    "line {line}: the heading mixes separators; use one throughout"
                ));
            }
        }
    }
    Err(match &hints.name {
        _ if text.trim().is_empty() => "the file is empty".to_owned(),
        Some(name) => format!("no row has the heading {} beside another", quoted(name)),
        None => "found no heading; start with a row such as `name,environment,role`, or give `--name-column`".to_owned(),
    })
}

fn columns(heading: &Row, hints: &Hints) -> Result<Vec<Column>, String> {
    let cells = &heading.cells;
    for hint in hints.ignored.iter().chain(&hints.environment) {
        if !cells.iter().any(|cell| is_headed(cell, Some(hint), &[])) {
            return Err(format!("there is no column {}", quoted(hint)));
        }
    }
    let is_ignored = |cell: &str| hints.ignored.iter().any(|hint| key(hint) == key(cell));
    let only = |hint: Option<&String>, usual: &[&str], what: &str| {
        let fitting = cells
            .iter()
            .filter(|cell| is_headed(cell, hint, usual) && !is_ignored(cell));
        match fitting.collect::<Vec<_>>()[..] {
            [first, second, ..] if key(first) == key(second) => Err(format!(
                "two columns are called {}; rename one",
                quoted(second)
            )),
            [first, second, ..] => Err(format!(
                "both {} and {} could be the node's {what}; choose with `--{what}-column`",
                quoted(first),
                quoted(second)
            )),
            ref found => Ok(found.first().copied()),
        }
    };
    let has_certname = cells
        .iter()
        .any(|cell| key(cell) == "certname" && !is_ignored(cell));
    let usual = if has_certname {
        &NAME_HEADINGS[..1]
    } else {
        &NAME_HEADINGS
    };
    let name =
        only(hints.name.as_ref(), usual, "name")?.ok_or("the column of names cannot be ignored")?;
    let environment = only(
        hints.environment.as_ref(),
        &ENVIRONMENT_HEADINGS,
        "environment",
    )?;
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
            return Err(format!(
                "two columns are called {}; rename one",
                quoted(cell)
            ));
        }
        columns.push(column);
    }
    Ok(columns)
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

fn node(row: &Row, columns: &[Column]) -> Result<(NodeName, NodeRow), String> {
    let (mut name, mut environment, mut labels) = ("", None, BTreeMap::new());
    for (index, cell) in row
        .cells
        .iter()
        .enumerate()
        .filter(|(_, cell)| !cell.is_empty())
    {
        match columns.get(index) {
            Some(Column::Name) => name = cell,
            Some(Column::Environment) => environment = Some(cell.clone()),
            Some(Column::Label(label)) => drop(labels.insert(label.clone(), cell.clone())),
            Some(Column::Ignored) => {}
            Some(Column::Untitled) | None => {
                return Err(format!(
                    "{} is in column {}, which has no heading; give it one, or quote a cell that holds the separator",
                    quoted(cell),
                    index + 1
                ));
            }
        }
    }
    super::names::refuse_totals(name)?;
    let name = NodeName::try_from(name.to_owned()).map_err(|error| error.0)?;
    let environment = environment.map(EnvName::try_from).transpose();
    let node = NodeRow {
        line: row.line,
        environment: environment.map_err(|error| error.0)?,
        labels,
    };
    Ok((name, node))
}
