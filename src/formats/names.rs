//! A file of names: one on each line, or a spreadsheet's export with a column of them.

use std::fmt::Display;
use std::str::FromStr;

use super::text;
use crate::engine::names::quoted;

/// Headings that nobody would call a node. The earlier one wins where a table has several.
const HEADINGS: [&str; 5] = ["certname", "fqdn", "name", "hostname", "nodename"];
/// Headings that, alone on a line, could also be a node.
const DOUBTFUL_HEADINGS: [&str; 7] = [
    "minionid", "node", "host", "server", "minion", "machine", "id",
];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Text(#[from] text::Error),
    #[error("line {line}: {message}")]
    Line { line: usize, message: String },
    #[error("it holds no names")]
    Empty,
}

/// Reads the names in order. Blank lines, and comments from `#`, are skipped.
pub fn read<Name: FromStr<Err: Display>>(bytes: &[u8]) -> Result<Vec<Name>, Error> {
    let text = text::decode(bytes)?;
    let mut lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !is_blank(line))
        .peekable();
    // Excel's way of naming the separator.
    lines.next_if(|(_, line)| trimmed(line).starts_with("sep="));
    let &(first_line, first) = lines.peek().ok_or(Error::Empty)?;
    let cells = match Table::from_heading(first).map_err(|message| at(first_line, message))? {
        Some(table) => table.column_below(first_line, &text)?,
        None => lines.map(|(line, text)| (line, text.to_owned())).collect(),
    };
    let names = cells.into_iter().map(|(line, cell)| {
        let name = only_name_in(&cell).map_err(|message| at(line, message))?;
        name.parse().map_err(|error| at(line, error))
    });
    let names: Vec<Name> = names.collect::<Result<_, _>>()?;
    if names.is_empty() {
        return Err(Error::Empty);
    }
    Ok(names)
}

fn at(line: usize, message: impl Display) -> Error {
    Error::Line {
        line,
        message: message.to_string(),
    }
}

pub(super) fn refuse_totals(name: &str) -> Result<(), String> {
    match name.to_lowercase().as_str() {
        "total" | "totals" | "sum" => Err(format!(
            "{} looks like a row of totals; remove it",
            quoted(name)
        )),
        _ => Ok(()),
    }
}

/// Without the spaces and invisible marks that come with pasted or joined text.
pub(super) fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{200b}\u{1a}".contains(c))
}

fn is_blank(line: &str) -> bool {
    let line = trimmed(line);
    line.starts_with('#') || line.chars().all(|c| ",;\"\t ".contains(c))
}

fn only_name_in(line: &str) -> Result<String, String> {
    let before_comment = line
        .match_indices('#')
        .find(|(at, _)| line[..*at].ends_with(char::is_whitespace))
        .map_or(line, |(at, _)| &line[..at]);
    let mut cells = before_comment
        .split([',', ';', '\t'])
        .map(|cell| trimmed(trimmed(cell).trim_matches('"')))
        .filter(|cell| !cell.is_empty());
    match (cells.next(), cells.next()) {
        (name, None) => Ok(name.unwrap_or_default().to_owned()),
        _ => Err(format!(
            "{} has several columns; put one name on each line, or give the column the heading `name`",
            quoted(trimmed(line))
        )),
    }
}

struct Table {
    separator: u8,
    column: usize,
}

impl Table {
    fn from_heading(line: &str) -> Result<Option<Self>, String> {
        let separator = *b",\t;"
            .iter()
            .max_by_key(|separator| line.bytes().filter(|byte| byte == *separator).count())
            .filter(|separator| line.as_bytes().contains(separator))
            .unwrap_or(&b',');
        let headings: Vec<String> = cells(line, separator)?
            .iter()
            .map(|cell| cell.to_lowercase().replace([' ', '_'], ""))
            .collect();
        let find = |words: &[&str]| {
            words.iter().find_map(|word| {
                let is_word = |cell: &String| cell.strip_suffix('s').unwrap_or(cell) == *word;
                headings.iter().position(is_word)
            })
        };
        let is_alone = headings.iter().filter(|cell| !cell.is_empty()).count() == 1;
        match (find(&HEADINGS), find(&DOUBTFUL_HEADINGS)) {
            (None, Some(_)) if is_alone => Err(format!(
                "{} could be a heading or a name; make the first line `name`",
                quoted(trimmed(line))
            )),
            (sure, likely) => Ok(sure.or(likely).map(|column| Self { separator, column })),
        }
    }

    /// Each row's line and cell. A quoted cell of another column may span lines.
    fn column_below(&self, heading_line: usize, text: &str) -> Result<Vec<(usize, String)>, Error> {
        let mut lines = (1..).zip(text.lines()).skip(heading_line);
        let mut column = Vec::new();
        while let Some((line, start)) = lines.find(|(_, line)| !is_blank(line)) {
            let mut row = start.to_owned();
            while self.ends_within_quotes(&row) {
                let (_, more) = lines
                    .next()
                    .ok_or_else(|| at(line, "a quote is never closed"))?;
                row = format!("{row}\n{more}");
            }
            let cells = cells(&row, self.separator).map_err(|message| at(line, message))?;
            let cell = cells.into_iter().nth(self.column).unwrap_or_default();
            refuse_totals(&cell).map_err(|message| at(line, message))?;
            column.push((line, cell));
        }
        Ok(column)
    }

    /// As in CSV, only a quote at the start of a cell opens one.
    fn ends_within_quotes(&self, row: &str) -> bool {
        let (mut is_open, mut may_open) = (false, true);
        for byte in row.bytes() {
            (is_open, may_open) = match byte {
                b'"' if is_open => (false, true),
                b'"' => (may_open, false),
                _ => (is_open, byte == self.separator),
            };
        }
        is_open
    }
}

fn cells(row: &str, separator: u8) -> Result<Vec<String>, String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator)
        .from_reader(row.as_bytes());
    let record = reader.records().next().transpose();
    let record = record.map_err(|error| error.to_string())?;
    let cells = record.iter().flatten();
    Ok(cells
        .map(|cell| trimmed(trimmed(cell).trim_matches('"')).to_owned())
        .collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::names::NodeName;
    use crate::formats::generated;

    fn names(text: &str) -> Result<Vec<String>, String> {
        let names = read::<NodeName>(text.as_bytes()).map_err(|error| error.to_string())?;
        Ok(names.iter().map(NodeName::to_string).collect())
    }

    #[test]
    fn lists_and_spreadsheets_give_the_same_names() {
        for saved in [
            "web1\ndb1",
            "\u{feff}WEB1 \r\n\r\n\u{a0}db1\t\r\n\u{1a}",
            "# canaries\nweb1  # the first, of two\n\"db1\",\n,,\n",
            "Name\nweb1\ndb1 # old\n",
            "sep=;\nRack;Host name\n\"a;1\";web1\n2;db1\n;\n",
            "id,host,note\n1,web1,\"a, b\"\n2, \"db1\",\n",
            "name,note\nweb1,\"a \"\"b\"\"\nsecond\"\ndb1,19\" rack\n",
            "certname\tenvironment\nweb1\tx\ndb1\ty\n",
        ] {
            assert_eq!(names(saved).unwrap(), ["web1", "db1"], "{saved:?}");
        }
    }

    #[test]
    fn doubtful_lines_are_refused_by_number() {
        for (saved, complaint) in [
            ("web1\n\nweb2,production", "line 3: `web2,production` has"),
            ("host\nweb1", "line 1: `host` could be a heading"),
            ("web1 web2", "line 1: the node name `web1 web2`"),
            ("rack,name\n1,web1\n2,", "line 3: the node name is empty"),
            (
                "name,cpus\nweb1,2\nTotal,2",
                "line 3: `Total` looks like a row",
            ),
            (
                "name,note\nweb1,\"a\ndb1,b",
                "line 2: a quote is never closed",
            ),
            ("name\n# none yet\n", "it holds no names"),
        ] {
            assert!(names(saved).unwrap_err().starts_with(complaint), "{saved}");
        }
        assert_eq!(names("name\nminion").unwrap(), ["minion"]);
    }

    proptest! {
        #![proptest_config(generated::seeded(128))]

        #[test]
        fn no_name_is_made_up(text in "(name|web1|[a-cé#,;\" \t\n]){0,12}") {
            for name in names(&text).unwrap_or_default() {
                prop_assert!(text.contains(&name));
            }
        }
    }
}
