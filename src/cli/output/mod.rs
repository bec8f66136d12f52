//! What commands print. All of it passes through here, so that no user's text can steer a terminal.

pub mod list;
pub mod progress;
pub mod prompt;

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use serde::Serialize;

use crate::wording::text::{one_line, steers_terminal};
pub use crate::wording::{time, words};

pub const DRY_RUN: &str = "This was a dry run, so nothing changed.";

#[derive(Clone, Copy, clap::Args)]
pub struct Json {
    /// Print JSON
    #[arg(long = "json", id = "json")]
    pub wanted: bool,
}

/// Prints exactly one line on standard output.
macro_rules! say {
    () => {
        $crate::cli::output::line("")
    };
    ($($format:tt)*) => {
        $crate::cli::output::line(&format!($($format)*))
    };
}
pub(super) use say;

pub fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", one_line(text))
}

/// A remark for the reader, kept out of the data on standard output.
pub fn note(text: impl Display) {
    // There is nowhere left to report a closed standard error.
    let _ = writeln!(io::stderr(), "{}", one_line(&text.to_string()));
}

/// A closing paragraph with a line for each warning, if there is any.
pub fn warnings(messages: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
    for (index, message) in messages.into_iter().enumerate() {
        if index == 0 {
            say!()?;
        }
        say!("Warning: {message}")?;
    }
    Ok(())
}

/// Prints several lines, such as a diff, keeping their tabs.
pub fn block(indent: &str, text: &str) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout());
    for line in text.lines() {
        let parts: Vec<String> = line.split('\t').map(one_line).collect();
        writeln!(out, "{indent}{}", parts.join("\t"))?;
    }
    out.flush()
}

/// Prints a document byte for byte, except to a terminal.
pub fn document(text: &str) -> io::Result<()> {
    if io::stdout().is_terminal() {
        return block("", text);
    }
    let mut out = io::stdout();
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let text = escape_json(&serde_json::to_string_pretty(value)?);
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn json_line(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(value).map(|json| escape_json(&json))
}

/// A path as one word of a command that the reader is told to run.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
    {
        return text.into_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// JSON lets some controls stand in a string as they are. Escaped, they read back the same.
fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && steers_terminal(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_a_path_back_as_one_word() {
        for path in ["/var/cache/holdfast", "/a b/it's $HOME;*"] {
            let script = format!("printf '%s|' {}", shell_word(Path::new(path)));
            let shell = std::process::Command::new("sh")
                .args(["-c", &script])
                .output();
            assert_eq!(shell.unwrap().stdout, format!("{path}|").as_bytes());
        }
    }

    #[test]
    fn escaped_json_is_plain_and_reads_back_the_same() {
        let fact = "\u{1b}[2J\u{7f}\u{9b}31m\u{202e}\u{2066}\n\\";
        let escaped = escape_json(&serde_json::to_string(fact).unwrap());
        assert!(escaped.bytes().all(|byte| byte.is_ascii_graphic()));
        assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), fact);
    }
}
