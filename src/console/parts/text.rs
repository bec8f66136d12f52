//! Text and numbers, made fit to read.

use std::fmt::{self, Display};

use serde_json::Value;

use crate::wording::text::one_line;

const LONGEST_TEXT: usize = 1000;

/// Someone else's text, shortened, with control and direction characters escaped.
pub fn printable(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", one_line(&text[..end])),
        None => one_line(text),
    }
}

pub fn printable_value(value: &Value) -> String {
    printable(&crate::engine::values::shown(value))
}

/// `12,345`.
#[derive(Debug, Clone, Copy)]
pub struct Number(pub u64);

impl Number {
    /// `1 node`, `12,345 nodes`.
    pub fn of(self, noun: &str) -> String {
        format!("{self} {noun}{}", if self.0 == 1 { "" } else { "s" })
    }
}

impl Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            small @ ..1000 => write!(formatter, "{small}"),
            large => write!(formatter, "{},{:03}", Self(large / 1000), large % 1000),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped() {
        let shown = [0, 999, 1000, 100_005, 1_020_300].map(|number| Number(number).to_string());
        assert_eq!(shown, ["0", "999", "1,000", "100,005", "1,020,300"]);
    }
}
