//! Other people's text, made safe to show.

/// Another program's words, made safe for one line of a terminal or a log.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_terminal(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// Controls, line separators, and the marks that reverse the order in which text is shown.
pub fn steers_terminal(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_escapes_terminal_controls() {
        assert_eq!(one_line("é\n\u{1b}[2J"), r"é\n\u{1b}[2J");
        assert_eq!(one_line("a\u{202e}b\u{2066}"), r"a\u{202e}b\u{2066}");
    }
}
