//! Chooses holdfast's own entries from an archive's table of contents. The first release also saved other programs'.

use crate::store::is_ours;

/// The kinds of entry, each with how many of its names must be holdfast's. A trigger's are its table's and its own.
const KINDS: [(&str, usize); 10] = [
    ("TABLE DATA", 1),
    ("TABLE", 1),
    ("SEQUENCE SET", 1),
    ("SEQUENCE", 1),
    ("VIEW", 1),
    ("FUNCTION", 1),
    ("INDEX", 1),
    ("CONSTRAINT", 1),
    ("FK CONSTRAINT", 1),
    ("TRIGGER", 2),
];

/// The output of `pg_restore --list`, whose lines read `ID; OID OID KIND SCHEMA NAME OWNER`.
pub struct Listing<'a> {
    text: &'a str,
    pub schema: &'a str,
}

fn description(line: &str) -> Option<&str> {
    line.splitn(4, ' ')
        .nth(3)
        .filter(|_| !line.starts_with(';'))
}

impl<'a> Listing<'a> {
    /// Gives nothing unless holdfast's tables are in exactly one schema.
    pub fn read(text: &'a str) -> Option<Self> {
        let tables = text
            .lines()
            .filter_map(|line| description(line)?.strip_prefix("TABLE DATA "));
        let schemas = tables.filter_map(|rest| Some(rest.split_once(" stripes ")?.0));
        match Vec::from_iter(schemas).as_slice() {
            [schema] => Some(Self { text, schema }),
            _ => None,
        }
    }

    /// The lines to restore.
    pub fn ours(&self, makes_schema: bool) -> String {
        let schema = self.schema;
        let is_wanted = |entry: &str| {
            let names = KINDS.iter().find_map(|(kind, count)| {
                let names = entry.strip_prefix(&format!("{kind} {schema} "))?;
                Some(names.split(' ').take(*count))
            });
            // A function's name is followed by its arguments.
            let is_own = |name: &str| name.split('(').next().is_some_and(is_ours);
            names.is_some_and(|mut names| names.all(is_own))
                || (makes_schema && entry.starts_with(&format!("SCHEMA - {schema} ")))
        };
        let lines = self
            .text
            .lines()
            .filter(|line| description(line).is_some_and(is_wanted));
        lines.flat_map(|line| [line, "\n"]).collect()
    }
}
