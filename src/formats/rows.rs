//! The rows of a spreadsheet that was saved as text.
//!
//! The `csv` crate lets an unclosed quote swallow the rows after it, and misreads a space before a quote.

pub const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

pub struct Row {
    pub line: u64,
    /// Trimmed, and without the empty ones at the end.
    pub cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn filled_cells(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// `#12` beside other cells is the number of a rack or a ticket.
    pub fn is_comment(&self) -> bool {
        self.cell(0).strip_prefix('#').is_some_and(|rest| {
            self.cells.len() == 1 || !rest.starts_with(|c: char| c.is_ascii_digit())
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a quote is not closed where its cell ends; inside quotes, write a quote twice")]
pub struct UnclosedQuote {
    pub line: u64,
}

/// A text from the start of one of its lines.
#[derive(Clone, Copy)]
pub struct Tail<'a> {
    pub line: u64,
    text: &'a str,
}

/// The tail from each line in turn.
pub fn tails(text: &str) -> impl Iterator<Item = Tail<'_>> {
    std::iter::successors(Some(Tail { line: 1, text }), |tail| {
        let (_, text) = tail.text.split_once('\n')?;
        let line = tail.line + 1;
        Some(Tail { line, text })
    })
}

/// Without the spaces and invisible marks that come with pasted or joined text.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{200b}\u{1a}".contains(c))
}

impl<'a> Tail<'a> {
    pub fn first_line(self) -> &'a str {
        self.text.lines().next().unwrap_or_default()
    }

    /// The first row, and the tail after it. A quoted cell may span lines.
    pub fn split_row(mut self, separator: char) -> Result<(Row, Self), UnclosedQuote> {
        let (line, mut cells) = (self.line, Vec::new());
        loop {
            cells.push(trimmed(&self.take_cell(separator)?).to_owned());
            match self.text.strip_prefix(separator) {
                Some(rest) => self.text = rest,
                None => break,
            }
        }
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Ok((Row { line, cells }, self.after_this_line()))
    }

    /// The rows that hold something.
    pub fn rows(mut self, separator: char) -> Result<Vec<Row>, UnclosedQuote> {
        let mut rows = Vec::new();
        while !self.text.is_empty() {
            self = match self.split_row(separator) {
                Ok((row, rest)) => {
                    rows.extend((!row.cells.is_empty()).then_some(row));
                    rest
                }
                // A comment may hold an unclosed quote, so it is not parsed as CSV.
                Err(_) if trimmed(self.first_line()).starts_with("# ") => self.after_this_line(),
                Err(error) => return Err(error),
            };
        }
        Ok(rows)
    }

    fn after_this_line(self) -> Self {
        Self {
            line: self.line + 1,
            text: self.text.split_once('\n').map_or("", |(_, rest)| rest),
        }
    }

    fn take_unquoted(&mut self, separator: char) -> &'a str {
        let end = self.text.find([separator, '\n']);
        let (taken, rest) = self.text.split_at(end.unwrap_or(self.text.len()));
        self.text = rest;
        taken
    }

    fn take_cell(&mut self, separator: char) -> Result<String, UnclosedQuote> {
        let start = self.text.trim_start_matches([' ', '\u{a0}', '\u{feff}']);
        let Some(mut inside) = start.strip_prefix('"') else {
            return Ok(self.take_unquoted(separator).to_owned());
        };
        let line = self.line;
        let mut cell = String::new();
        loop {
            let (part, after) = inside.split_once('"').ok_or(UnclosedQuote { line })?;
            cell += part;
            self.text = after;
            let Some(more) = after.strip_prefix('"') else {
                break;
            };
            cell.push('"');
            inside = more;
        }
        self.line += cell.matches('\n').count() as u64;
        match trimmed(self.take_unquoted(separator)) {
            "" => Ok(cell),
            _ => Err(UnclosedQuote { line }),
        }
    }
}
