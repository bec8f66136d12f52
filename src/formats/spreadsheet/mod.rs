//! Nodes with their environments and labels, from a spreadsheet as people save it.

mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use table::Hints;
use table::{Column, Table};

use super::headings::{self, key};
use super::rows::Row;
use super::text;
use crate::engine::names::{EnvName, NodeName, Title, closest, quoted};
use crate::wording::words;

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

/// Fails with a line for each bad row.
pub fn read(bytes: &[u8], hints: &Hints) -> Result<Sheet, Vec<String>> {
    let (text, encoding) = text::decode_sheet(bytes).map_err(|error| vec![error.to_string()])?;
    let table = Table::find(&text, hints).map_err(|complaint| vec![complaint])?;
    let (mut nodes, mut complaints) = (BTreeMap::new(), Vec::new());
    for row in table.rows.iter().filter(|row| !row.is_comment()) {
        if let Err(complaint) = add(row, &table, &mut nodes) {
            complaints.push(format!("line {}: {complaint}", row.line));
        }
    }
    if !complaints.is_empty() {
        return Err(complaints);
    }
    if nodes.is_empty() {
        return Err(vec!["there are no rows under the heading".to_owned()]);
    }
    let encoding = encoding.map(|name| {
        let name = name.replace("windows", "Windows");
        format!("the file is not UTF-8, and was read as {name}; check its accented letters")
    });
    let comments = table.rows.iter().filter(|row| row.is_comment());
    let doubts = encoding
        .into_iter()
        .chain(doubtful_labels(&table))
        .chain(skipped_nodes(&table.titles, &table, "above the heading"))
        .chain(skipped_nodes(comments, &table, "starting with `#`"))
        .collect();
    Ok(Sheet { nodes, doubts })
}

fn add(row: &Row, table: &Table, nodes: &mut BTreeMap<NodeName, NodeRow>) -> Result<(), String> {
    if headings::repeats(row, &table.heading)? {
        return Ok(());
    }
    let (name, node) = node(row, &table.columns)?;
    let Some(first) = nodes.get(&name) else {
        nodes.insert(name, node);
        return Ok(());
    };
    if first.environment == node.environment && first.labels == node.labels {
        return Ok(());
    }
    Err(format!(
        "`{name}` is also on line {}, with other values; keep one",
        first.line
    ))
}

fn node(row: &Row, columns: &[Column]) -> Result<(NodeName, NodeRow), String> {
    let (mut name, mut environment, mut labels) = ("", None, BTreeMap::new());
    for (index, cell) in row.cells.iter().enumerate() {
        match columns.get(index) {
            _ if cell.is_empty() => {}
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
    headings::refuse_totals(name)?;
    headings::OF_NODES.refuse_heading(name)?;
    let name = NodeName::try_from(name.to_owned()).map_err(|error| error.0)?;
    let environment = environment.map(EnvName::try_from).transpose();
    let node = NodeRow {
        line: row.line,
        environment: environment.map_err(|error| error.0)?,
        labels,
    };
    Ok((name, node))
}

/// The labels that may be meant as the environment.
fn doubtful_labels(table: &Table) -> impl Iterator<Item = String> {
    let lacks_environment = !table.columns.contains(&Column::Environment);
    let resembles_environment = |heading: &str| {
        let key = key(heading);
        key.contains("environment") || closest(&key, ["environment"]).is_some()
    };
    let headed = table.heading.cells.iter().zip(&table.columns);
    headed
        .filter(move |(_, column)| lacks_environment && matches!(column, Column::Label(_)))
        .filter(move |(heading, _)| resembles_environment(heading))
        .map(|(heading, _)| {
            format!(
                "the column {} is read as a label; if it holds environments, name it with `--environment-column`",
                quoted(heading)
            )
        })
}

/// Warns of skipped rows that look like nodes, such as rows that were sorted above the heading.
fn skipped_nodes<'a>(
    skipped: impl IntoIterator<Item = &'a Row>,
    table: &Table,
    how: &str,
) -> Option<String> {
    let nodes: Vec<String> = skipped
        .into_iter()
        .filter(|row| row.filled_cells() > 1)
        .filter_map(|row| node(row, &table.columns).ok())
        .map(|(name, node)| format!("`{name}` on line {}", node.line))
        .collect();
    (!nodes.is_empty()).then(|| {
        let nodes = words::first_few(&nodes, 5, nodes.len() as u64);
        format!("rows {how} are skipped, but these could be nodes: {nodes}")
    })
}
