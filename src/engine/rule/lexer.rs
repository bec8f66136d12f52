//! A cursor over a rule's text that reads words, symbols and literals.

use serde_json::Value;

use super::Fault;
use super::path::is_bare_key_character;
use crate::engine::names::quoted;

pub(super) struct Cursor<'a> {
    text: &'a str,
    pub offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    fn rest(&self) -> &'a str {
        self.text.get(self.offset..).unwrap_or_default()
    }

    /// Skips white space, and returns where the next token starts.
    pub fn next_offset(&mut self) -> usize {
        self.take_while(char::is_whitespace);
        self.offset
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().trim_start().is_empty()
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let (taken, _) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
        self.offset += taken.len();
        taken
    }

    /// Takes `symbol` if it comes next, with no white space before it.
    pub fn adjacent(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        if found {
            self.offset += symbol.len();
        }
        found
    }

    pub fn symbol(&mut self, symbol: &str) -> bool {
        self.next_offset();
        self.adjacent(symbol)
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        let start = self.next_offset();
        let found = self
            .take_while(is_bare_key_character)
            .eq_ignore_ascii_case(keyword);
        if !found {
            self.offset = start;
        }
        found
    }

    pub fn expected(&mut self, what: &str) -> Fault {
        let offset = self.next_offset();
        let found = self
            .rest()
            .split_whitespace()
            .next()
            .map_or("the end of the rule".to_owned(), quoted);
        Fault::at(offset, format!("expected {what}, found {found}"))
    }

    /// Reads a quoted string, if one starts here.
    pub fn string(&mut self) -> Result<Option<String>, Fault> {
        let start = self.offset;
        let unclosed = || Fault::at(start, "this string has no closing quote");
        if self.adjacent("'") {
            let text = self.take_while(|c| c != '\'');
            return if self.adjacent("'") {
                Ok(Some(text.to_owned()))
            } else {
                Err(unclosed())
            };
        }
        if !self.rest().starts_with('"') {
            return Ok(None);
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest()).into_iter::<String>();
        match strings.next() {
            Some(Ok(text)) => {
                self.offset += strings.byte_offset();
                Ok(Some(text))
            }
            Some(Err(error)) if !error.is_eof() => Err(Fault::at(
                start,
                r"this string has an escape or a control character that JSON does not allow; put a regex in single quotes, as in '^web\d+'",
            )),
            _ => Err(unclosed()),
        }
    }

    pub fn literal(&mut self) -> Result<Value, Fault> {
        let start = self.next_offset();
        if let Some(text) = self.string()? {
            return Ok(Value::String(text));
        }
        let word = self.take_while(|c| is_bare_key_character(c) || c == '.' || c == '+');
        match word.to_ascii_lowercase().as_str() {
            "" => Err(self.expected("a quoted string, a number, `true` or `false`")),
            "true" => Ok(Value::Bool(true)),
            "false" => Ok(Value::Bool(false)),
            "null" => Err(Fault::at(
                start,
                "nothing compares with null; write `is null` or `is not null`",
            )),
            _ => word.parse().map(Value::Number).map_err(|_| {
                Fault::at(
                    start,
                    format!(
                        "{} is not a value; text needs quotes, as in {}",
                        quoted(word),
                        quoted(&format!("\"{word}\""))
                    ),
                )
            }),
        }
    }
}
