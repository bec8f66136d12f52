//! A file of names: one on each line, or a spreadsheet's export with a column of them.

use std::fmt::Display;
use std::str::FromStr;

use super::headings::{self, Headings};
use super::rows::{self, Row, Tail, trimmed};
use super::text;
use crate::engine::names::{EnvName, quoted};

/// `fqdn` and `host` are fair names for a branch.
const OF_ENVIRONMENTS: Headings = Headings {
    sure: &["name", "environment"],
    likely: &[],
    vague: &[],
};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Text(#[from] text::Error),
    #[error("line {line}: {message}")]
    Line { line: usize, message: String },
    #[error("it holds no names")]
    Empty,
}

/// Reads the names of nodes in order. Blank lines, and comments from `#`, are skipped.
pub fn read<Name: FromStr<Err: Display>>(bytes: &[u8]) -> Result<Vec<Name>, Error> {
    read_under(&headings::OF_NODES, bytes)
}

/// As [`read`], for environments.
pub fn read_environments(bytes: &[u8]) -> Result<Vec<EnvName>, Error> {
    read_under(&OF_ENVIRONMENTS, bytes)
}

fn read_under<Name: FromStr<Err: Display>>(
    usual: &Headings,
    bytes: &[u8],
) -> Result<Vec<Name>, Error> {
    let (text, _) = text::decode_sheet(bytes)?;
    let is_skipped = |line: &str| trimmed(line).starts_with('#') || is_blank(line);
    let mut tails = rows::tails(&text)
        .filter(|tail| !is_skipped(tail.first_line()))
        .peekable();
    // Excel's way of naming the separator.
    tails.next_if(|tail| trimmed(tail.first_line()).starts_with("sep="));
    let first = *tails.peek().ok_or(Error::Empty)?;
    let cells = match Table::starting(first, usual)? {
        Some(table) => table.names()?,
        None => tails
            .map(|tail| (tail.line, tail.first_line().to_owned()))
            .collect(),
    };
    if cells.is_empty() {
        return Err(Error::Empty);
    }
    let parse = |cell: &str| {
        let name = only_name_in(cell)?;
        usual.refuse_heading(name)?;
        name.parse().map_err(|error: Name::Err| error.to_string())
    };
    cells
        .into_iter()
        .map(|(line, cell)| parse(&cell).map_err(|message| at(line, message)))
        .collect()
}

fn at(line: u64, message: impl Display) -> Error {
    Error::Line {
        line: line as usize,
        message: message.to_string(),
    }
}

fn is_blank(text: &str) -> bool {
    trimmed(text).chars().all(|c| ",;\"\t ".contains(c))
}

fn only_name_in(line: &str) -> Result<&str, String> {
    let before_comment = line
        .match_indices('#')
        .find(|(at, _)| line[..*at].ends_with(char::is_whitespace))
        .map_or(line, |(at, _)| &line[..at]);
    let mut cells = before_comment
        .split(rows::SEPARATORS)
        .map(|cell| trimmed(trimmed(cell).trim_matches('"')))
        .filter(|cell| !cell.is_empty());
    match (cells.next(), cells.next()) {
        (name, None) => Ok(name.unwrap_or_default()),
        _ => Err(format!(
            "{} has several columns; put one name on each line, or give the column the heading `name`",
            quoted(trimmed(line))
        )),
    }
}

struct Table<'a> {
    heading: Row,
    column: usize,
    separator: char,
    body: Tail<'a>,
}

impl<'a> Table<'a> {
    /// Nothing, if the first line is a name and no heading.
    fn starting(first: Tail<'a>, usual: &Headings) -> Result<Option<Self>, Error> {
        let line = first.first_line();
        let separator = rows::SEPARATORS
            .into_iter()
            .filter(|separator| line.contains(*separator))
            .max_by_key(|separator| line.matches(*separator).count())
            .unwrap_or(',');
        let Ok((heading, body)) = first.split_row(separator) else {
            return Ok(None);
        };
        let find = |words: &[&str]| {
            words.iter().find_map(|word| {
                // `hostna.me` is a node.
                let is_word = |cell: &String| headings::spells(cell, word) && !cell.contains('.');
                heading.cells.iter().position(is_word)
            })
        };
        let likely = find(usual.likely).or_else(|| find(usual.vague));
        let column = match (find(usual.sure), likely) {
            (None, Some(_)) if heading.filled_cells() == 1 => {
                let line = quoted(trimmed(line));
                let message =
                    format!("{line} could be a heading or a name; make the first line `name`");
                return Err(at(first.line, message));
            }
            (sure, likely) => sure.or(likely),
        };
        Ok(column.map(|column| Self {
            heading,
            column,
            separator,
            body,
        }))
    }

    /// Each row's line, and its cell in the column of names.
    fn names(&self) -> Result<Vec<(u64, String)>, Error> {
        let rows = self.body.rows(self.separator);
        let mut names = Vec::new();
        for row in rows.map_err(|error| at(error.line, error))? {
            let here = |message| at(row.line, message);
            if row.is_comment()
                || row.cells.iter().all(|cell| is_blank(cell))
                || headings::repeats(&row, &self.heading).map_err(here)?
            {
                continue;
            }
            let name = row.cell(self.column);
            headings::refuse_totals(name).map_err(here)?;
            names.push((row.line, name.to_owned()));
        }
        Ok(names)
    }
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
            "name|rack\nweb1|1\n\u{feff}Name|Rack\ndb1|2\n",
            "ticket,name\n#12,web1\n# was, \"old\" once\n#13,db1\n",
            "\"Cost\ncenter\",name\n1,web1\n2,db1\n",
        ] {
            assert_eq!(names(saved).unwrap(), ["web1", "db1"], "{saved:?}");
        }
        let from_excel = read::<String>(b"Name;Site\r\nweb1;Z\xFCrich\r\n");
        assert_eq!(from_excel.unwrap(), ["web1"]);
    }

    #[test]
    fn a_name_that_resembles_a_heading_stays_a_name() {
        assert_eq!(names("hostna.me\nna.me").unwrap(), ["hostna.me", "na.me"]);
        for saved in ["fqdn\nhost\n", "Environment\nfqdn\nhost\n"] {
            let found = read_environments(saved.as_bytes()).unwrap();
            let found: Vec<_> = found.iter().map(EnvName::as_str).collect();
            assert_eq!(found, ["fqdn", "host"]);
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
                "line 2: a quote is not closed",
            ),
            (
                "Canaries\nName\nweb1",
                "line 2: `Name` looks like a heading",
            ),
            (
                "name\nweb1\nfqdn\ndb1",
                "line 3: `fqdn` looks like a heading",
            ),
            (
                "name,role\na,b\nrole,name\nc,d",
                "line 3: this is the heading",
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
