//! From a saved spreadsheet's bytes to its rows of cells.

use std::borrow::Cow;

use crate::formats::text;

pub const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Row {
    pub line: u64,
    pub cells: Vec<String>,
}

/// The text, and whether its encoding had to be guessed.
pub fn decode(bytes: &[u8]) -> Result<(String, bool), String> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        return Err("this is a workbook, not text; save the sheet as CSV".to_owned());
    }
    let marked: Cow<'_, [u8]> = match bytes {
        [1..=0x7F, 0, 1..=0x7F, 0, ..] => [b"\xFF\xFE", bytes].concat().into(),
        [0, 1..=0x7F, 0, 1..=0x7F, ..] => [b"\xFE\xFF", bytes].concat().into(),
        _ => bytes.into(),
    };
    let has_utf8 = || bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    match text::decode(&marked) {
        Ok(text) => Ok((text.into_owned(), false)),
        // What Excel's plain "CSV" is in Western Europe and America. A mix of encodings is not guessed at.
        Err(text::Error::InvalidUtf8 { .. }) if !has_utf8() => {
            let (guessed, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes);
            let text = text::decode(guessed.as_bytes()).map_err(|error| error.to_string())?;
            Ok((text.into_owned(), true))
        }
        Err(error) => Err(error.to_string()),
    }
}

/// The rows that hold something, without empty cells at their ends.
pub fn rows(text: &str, separator: u8) -> Result<Vec<Row>, String> {
    let mut reader = Reader {
        rest: text,
        line: 1,
        separator: char::from(separator),
    };
    let mut rows = Vec::new();
    while !reader.rest.is_empty() {
        let mut row = reader.row()?;
        while row.cells.pop_if(|cell| cell.is_empty()).is_some() {}
        rows.extend((!row.cells.is_empty()).then_some(row));
    }
    Ok(rows)
}

/// The `csv` crate lets an unclosed quote swallow the rows after it, and misreads a space before a quote.
struct Reader<'a> {
    rest: &'a str,
    line: u64,
    separator: char,
}

impl Reader<'_> {
    fn row(&mut self) -> Result<Row, String> {
        let (line, mut cells) = (self.line, Vec::new());
        loop {
            cells.push(crate::formats::names::trimmed(&self.cell()?).to_owned());
            match self.rest.strip_prefix(self.separator) {
                Some(rest) => self.rest = rest,
                None => break,
            }
        }
        self.rest = self.rest.strip_prefix('\n').unwrap_or(self.rest);
        self.line += 1;
        Ok(Row { line, cells })
    }

    fn up_to_the_next_cell(&mut self) -> String {
        let end = self.rest.find([self.separator, '\n']);
        let (taken, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken.to_owned()
    }

    fn cell(&mut self) -> Result<String, String> {
        let start = self.rest.trim_start_matches([' ', '\u{a0}', '\u{feff}']);
        let Some(mut inside) = start.strip_prefix('"') else {
            return Ok(self.up_to_the_next_cell());
        };
        let line = self.line;
        let unclosed = || {
            format!(
                "line {line}: a quote is not closed where its cell ends; inside quotes, write a quote twice"
            )
        };
        let mut cell = String::new();
        loop {
            let (part, after) = inside.split_once('"').ok_or_else(unclosed)?;
            cell += part;
            self.rest = after;
            match after.strip_prefix('"') {
                Some(more) => (cell, inside) = (cell + "\"", more),
                None => break,
            }
        }
        self.line += cell.matches('\n').count() as u64;
        match crate::formats::names::trimmed(&self.up_to_the_next_cell()) {
            "" => Ok(cell),
            _ => Err(unclosed()),
        }
    }
}
