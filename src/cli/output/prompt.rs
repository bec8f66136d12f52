//! Asks a person before a far-reaching change.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, bail};

use crate::wording::text::one_line;

/// Whether someone can see a question and answer it.
pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Fails unless the answer is yes.
pub fn confirm(question: &str) -> anyhow::Result<()> {
    write!(io::stderr(), "{} [y/N] ", one_line(question))?;
    let mut answer = String::new();
    io::stdin()
        .read_line(&mut answer)
        .context("cannot read the answer")?;
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("cancelled, so nothing changed");
    }
    Ok(())
}
